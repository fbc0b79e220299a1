"""How long things take to start: the API function, the platform and the command line."""

import json
import os
import resource
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

import psutil

from bench.estate import Estate
from bench.figures import Figure, alternating, seconds
from bench.runs import VPC, VPC_VARIABLES, as_users_run_it, provision
from groundplan.adapters.tools import toolchain
from groundplan.domain.base.limits import MB
from groundplan_infra import bundles
from support.api import Api, unique
from support.failures import runners
from support.platform import LocalPlatform, eventually

GROUNDPLAN = Path(sys.executable).with_name("groundplan")
QUICK_ROUNDS = 9

ONE_ROUTE = """
import os
import boto3
from aws_lambda_powertools import Logger
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from pydantic import BaseModel

logger, app, table = Logger(), APIGatewayHttpResolver(enable_validation=True), boto3.client("dynamodb")

class Thing(BaseModel):
    body: str

@app.get("/v1/resources/<id>")
def read(id: str) -> Thing:
    key = {"pk": {"S": f"resource#{id}"}, "sk": {"S": "-"}}
    return Thing(body=table.get_item(TableName=os.environ["GROUNDPLAN_TABLE"], Key=key)["Item"]["body"]["S"])

handler = app.resolve
"""
# Lambda never waits for a function's process to end.
FIRST_REQUEST = """
import importlib, json, os, sys
reply = importlib.import_module(sys.argv[1]).handler(json.loads(sys.argv[2]), None)
assert reply["statusCode"] == 200, reply
os._exit(0)
"""


def _processor_seconds(argv: list[str | Path], environment: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(argv, env=environment, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cold_start(folder: Path) -> Iterator[Figure]:
    for name in ("layer", "functions"):
        with ZipFile(bundles.build(name, folder)) as bundle:
            bundle.extractall(folder / name)
    (folder / "functions/one_route.py").write_text(ONE_ROUTE)
    with as_users_run_it(folder) as platform, socket.socket(type=socket.SOCK_DGRAM) as traces:
        traces.bind(("127.0.0.1", 0))
        api = Api(platform)
        path = f"/v1/resources/{api.create(api.template(None))['id']}"
        event = {
            "version": "2.0",
            "rawPath": path,
            "rawQueryString": "",
            "headers": {"authorization": f"Bearer {api.token}"},
            "requestContext": {"http": {"method": "GET", "path": path}, "stage": "$default"},
        }
        environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
        environment |= platform.environment | {
            "AWS_ENDPOINT_URL": platform.aws_url,
            "PYTHONPATH": os.pathsep.join(str(folder / part) for part in ("functions", "layer/python")),
            # These turn tracing on, as it is on AWS.
            "LAMBDA_TASK_ROOT": str(folder / "functions"),
            "_X_AMZN_TRACE_ID": f"Root=1-{'1' * 8}-{'1' * 24};Parent={'1' * 16};Sampled=1",
            "AWS_XRAY_DAEMON_ADDRESS": f"127.0.0.1:{traces.getsockname()[1]}",
        }
        python = [toolchain.executable("python"), "-S", "-P", "-c", FIRST_REQUEST]

        def start(module: str) -> float:
            return _processor_seconds([*python, module, json.dumps(event)], environment)

        yield alternating(
            "The API function's cold start and first request, from the built bundle",
            lambda: start("groundplan_functions.api.handler"),
            "one route with Powertools, pydantic and boto3",
            lambda: start("one_route"),
            target=1.2,
            unit="s of CPU",
            rounds=QUICK_ROUNDS,
        )


def up(folder: Path) -> Iterator[Figure]:
    with as_users_run_it(folder) as platform:
        Estate(Api(platform)).grow(1000, history=True)

    def until_ready(snapshot: Path | None) -> float:
        data = folder / unique("data")
        if snapshot:
            shutil.copytree(snapshot, data)
        environment = {**os.environ, "XDG_DATA_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
        started = time.perf_counter()
        argv = [GROUNDPLAN, "up", "--data", data]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(argv, env=environment, **quiet) as process:
            try:
                while not (data / "connection.json").exists():
                    assert process.poll() is None, "The platform did not start."
                    time.sleep(0.01)
                return time.perf_counter() - started
            finally:
                process.terminate()

    yield alternating(
        "`groundplan up` with 1,000 resources and their history",
        lambda: until_ready(platform.data),
        "an empty folder",
        lambda: until_ready(None),
        target=2,
    )
    with platform:
        fresh, api = _resident(platform), Api(platform)
        provision(api, api.template(VPC), 0.5, variables=VPC_VARIABLES, integrations=["sandbox"])
        eventually(lambda: not runners(platform), "the job to end")
        note = f"Before any run it is {fresh:.0f} MB."
        measure = "Its memory when idle after a VPC, with the simulated cloud"
        yield Figure(measure=measure, unit="MB", measured=_resident(platform), target=500, note=note)


def _resident(platform: LocalPlatform) -> float:
    family = [parent := psutil.Process(platform.process.pid), *parent.children(recursive=True)]
    return round(sum(each.memory_info().rss for each in family) / MB, 1)


def command_line(_: Path) -> Iterator[Figure]:
    yield alternating(
        "`groundplan --help`",
        seconds(lambda: subprocess.check_output([GROUNDPLAN, "--help"])),
        '`python -c "import typer"`',
        seconds(lambda: subprocess.check_output([sys.executable, "-c", "import typer"])),
        target=2,
        rounds=QUICK_ROUNDS,
    )
