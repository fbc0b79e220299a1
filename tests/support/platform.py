"""A local platform in a process of its own, as a user would run it."""

import json
import os
import signal
import ssl
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import boto3
import httpx2

from support.privileges import refusals

# The platform speaks plain HTTP, and loading the machine's certificates for each client adds up.
_NO_TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def http_client(**options):
    return httpx2.Client(timeout=120, trust_env=False, verify=_NO_TRUST, **options)


def eventually(look, what="the condition", seconds=180):
    """The limit only ends a test that would hang; nothing asserts how long something took."""
    give_up, pause = time.monotonic() + seconds, 0.1
    while not (found := look()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.6)
    return found


@cache
def _client(service, endpoint, region):
    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
    return boto3.Session(region_name=region, **keys).client(service, endpoint_url=endpoint)


class LocalPlatform:
    module = "groundplan_local"

    def __init__(self, data: Path, *arguments, **environment):
        self.data, self._arguments, self._environment = data, arguments, environment
        self.process = None

    def start(self):
        connection = self.data / "connection.json"
        connection.unlink(missing_ok=True)
        self.output = self.data.with_suffix(".out")
        with self.output.open("a") as output:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    self.module,
                    "--data",
                    str(self.data),
                    "--port",
                    "0",
                    *self._arguments,
                ],
                env={**os.environ, "GROUNDPLAN_RECORD_CALLS": "1", **self._environment},
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        eventually(lambda: connection.exists() or self.process.poll() is not None, "the platform", 600)
        assert connection.exists(), self.output.read_text()
        found = json.loads(connection.read_text())
        self.url, self.token, self.cloud_url = found["url"], found["token"], found["cloud_url"]
        inside = json.loads((self.data / "platform.json").read_text())
        self.aws_url, self.region, self.environment = (
            inside["aws_url"],
            inside["region"],
            inside["environment"],
        )
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(120)
        runner = "fargate" if "fargate" in self._arguments else "codebuild"
        refused = refusals(
            self.data / "calls.jsonl", runner, self._environment.get("GROUNDPLAN_AUDIT_BUCKET")
        )
        assert not refused, "IAM would refuse these calls:\n" + "\n".join(refused[:20])

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    def aws(self, service):
        """A client of the AWS that the platform itself runs on."""
        return _client(service, self.aws_url, self.region)

    def cloud(self, service, region="us-east-1"):
        """A client of the simulated cloud that templates provision into."""
        return _client(service, self.cloud_url, region)

    def items(self):
        pages = (
            self.aws("dynamodb")
            .get_paginator("scan")
            .paginate(TableName=self.environment["GROUNDPLAN_TABLE"])
        )
        return [item for page in pages for item in page["Items"]]

    def keys(self, bucket, prefix=""):
        """Every version's key in the platform's `state` or `artifact` bucket."""
        name = self.environment[f"GROUNDPLAN_{bucket.upper()}_BUCKET"]
        pages = self.aws("s3").get_paginator("list_object_versions").paginate(Bucket=name, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Versions", [])]

    def object(self, bucket, key):
        name = self.environment[f"GROUNDPLAN_{bucket.upper()}_BUCKET"]
        return self.aws("s3").get_object(Bucket=name, Key=key)["Body"].read()
