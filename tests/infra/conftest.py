import json
import os
import socket
import subprocess
import sys
import time

import boto3
import pytest

from groundplan_infra import local_template
from groundplan_infra.node import use_node
from groundplan_infra.settings import Settings

VPC = {"id": "vpc-0a1b2c3d4e5f60718", "subnets": ["subnet-0a1b2c3d4e5f60718", "subnet-1a1b2c3d4e5f60718"]}
VARIANTS = {
    "plain": {},
    "in-vpc": {"vpc": VPC},
    "everything": {
        "runner": "fargate",
        "vpc": VPC | {"public_ip": True},
        "max_jobs": 3,
        "domain": {
            "name": "infra.example.com",
            "certificate_arn": "arn:aws:acm:eu-west-1:123456789012:certificate/0a1b2c3d",
        },
        "sign_in": {
            "issuer": "https://id.example.com",
            "client_id": 'a "quoted" id',
            "client_secret_arn": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:oidc-AbCdEf",
        },
        "mail_from": "infra@example.com",
        "alarm_email": "on-call@example.com",
        "audit_days": 400,
        "log_days": 30,
        "plan_and_log_days": 180,
        "share_providers": False,
        "opentofu": {"url": "https://example.com/tofu.zip", "sha256": "a" * 64},
    },
}


@pytest.fixture(scope="session")
def cdk():
    use_node()
    from groundplan_infra import app

    return app


@pytest.fixture(scope="session")
def templates(cdk, tmp_path_factory):
    made = {}
    for variant, settings in VARIANTS.items():
        folder = tmp_path_factory.mktemp(variant)
        stack = cdk.configured_stack("groundplan", Settings(**settings), folder, bundling=False)
        made[variant] = cdk.synthesize(stack).template
    return made


@pytest.fixture
def variants():
    return VARIANTS


@pytest.fixture
def shipped():
    return {runner: json.loads(path.read_text()) for runner, path in local_template.FILES.items()}


@pytest.fixture(scope="module")
def plain_moto():
    """The environment of a process that reaches a moto of its own, free of local mode's patches."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "eu-west-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    server = subprocess.Popen(
        [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        while True:
            assert server.poll() is None
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield environment
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def session(plain_moto, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in plain_moto.items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)
    return boto3.Session()
