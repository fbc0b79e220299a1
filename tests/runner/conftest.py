import subprocess
import sys

import boto3
import pytest

from groundplan.adapters.tools import toolchain
from runner.stand_in import Platform

MOTO = """
import sys
from moto.server import ThreadedMotoServer
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
"""


class Cloud:
    def __init__(self, url):
        self.url = url
        self.s3 = self.client("s3")
        self.s3.create_bucket(Bucket="state")

    def client(self, service):
        keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
        return boto3.client(service, endpoint_url=self.url, region_name="us-east-1", **keys)


@pytest.fixture(scope="session")
def moto_cloud():
    toolchain.provider_mirror("random", "local")
    env = {"AWS_EC2_METADATA_DISABLED": "true", "MOTO_EC2_LOAD_DEFAULT_AMIS": "false"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", MOTO], env=env, **pipes) as process:
        yield Cloud(f"http://127.0.0.1:{int(process.stdout.readline())}")


@pytest.fixture
def stand_in(moto_cloud, tmp_path):
    with Platform(moto_cloud, tmp_path) as platform:
        yield platform
