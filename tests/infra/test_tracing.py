"""Local mode turns the tracer off, so here a function runs as on Lambda, with a socket for X-Ray's daemon."""

import json
import os
import secrets
import socket
import subprocess
import sys

from support.api import unique

INVOKE = """
import json, sys, types
from groundplan_functions.api.handler import handler
print(json.dumps(handler(json.load(sys.stdin), types.SimpleNamespace(function_name="api"))))
"""


def test_a_traced_request_is_answered_and_its_trace_holds_no_secret(platform, api, tmp_path):
    secret = f"planted{secrets.token_hex(10)}"
    template = api.template(variables={"text": {"sensitive": True}})
    event = {
        "version": "2.0",
        "rawPath": "/v1/resources",
        "rawQueryString": "",
        "headers": {"authorization": f"Bearer {api.token}"},
        "requestContext": {"stage": "$default", "http": {"method": "POST", "path": "/v1/resources"}},
        "body": json.dumps({"name": unique(), "template": template, "variables": {"text": secret}}),
    }
    with socket.socket(type=socket.SOCK_DGRAM) as daemon:
        daemon.bind(("127.0.0.1", 0))
        lambda_sets = {
            "LAMBDA_TASK_ROOT": str(tmp_path),
            "AWS_XRAY_DAEMON_ADDRESS": f"127.0.0.1:{daemon.getsockname()[1]}",
            "_X_AMZN_TRACE_ID": f"Root=1-5759e988-{'a' * 24};Parent={'b' * 16};Sampled=1",
            "AWS_ENDPOINT_URL": platform.aws_url,
            "NO_PROXY": "127.0.0.1",
        }
        environment = {**os.environ, **platform.environment, **lambda_sets}
        environment.pop("POWERTOOLS_TRACE_DISABLED", None)
        command = [sys.executable, "-c", INVOKE]
        done = subprocess.run(
            command, input=json.dumps(event), env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout.splitlines()[-1])["statusCode"] == 201, done.stdout
        daemon.settimeout(60)
        trace = ""
        while "## handler" not in trace:
            trace += daemon.recv(65_536).decode()
    assert "TransactWriteItems" in trace and "GenerateDataKey" in trace
    assert secret not in trace and api.token not in trace
