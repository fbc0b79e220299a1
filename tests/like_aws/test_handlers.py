"""The built handlers under Lambda's own runtime client, on the Python that the stack deploys."""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from groundplan_local.services.functions import FunctionFailed
from like_aws import lambda_runtime
from like_aws.lambda_runtime import ExecutionEnvironment
from like_aws.platforms import platform_with
from like_aws.tour import tour
from support.api import Api
from support.privileges import stack

pytestmark = pytest.mark.long

ELF_MACHINES = {"x86_64": 62, "arm64": 183}
PROBE = """
import importlib, sys

def describe(event, context):
    return {"path": sys.path, "runtime": "python%d.%d" % sys.version_info[:2]}

def load(event, context):
    importlib.import_module(event)

def unserializable(event, context):
    return {1, 2}
"""


@pytest.fixture(scope="module")
def unpacked(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lambda")
    for name in ("functions", "layer"):
        with ZipFile(built / f"{name}.zip") as archive:
            archive.extractall(folder / name)
    return folder


@pytest.fixture
def invoke(unpacked, tmp_path):
    """Runs a handler once, with the API function's settings."""
    (tmp_path / "probe.py").write_text(PROBE)
    name = stack("codebuild").function("Api")

    def invoke(handler, event=None, task=tmp_path, opt=unpacked / "layer"):
        function = stack("codebuild").functions[name] | {"Handler": handler}
        with closing(ExecutionEnvironment(name, function, {}, task, opt, tmp_path / "log")) as environment:
            return environment.invoke(event)

    return invoke


def test_every_handler_answers_the_events_of_a_working_platform(unpacked, tmp_path):
    with platform_with(lambda_runtime, tmp_path / "data", UNPACKED_BUNDLES=str(unpacked)) as platform:
        tour(Api(platform), tmp_path)
    outcomes = {path.stem: set(path.read_text().splitlines()) for path in unpacked.glob("*.outcomes")}
    assert outcomes == {name: {"answered"} for name in stack("codebuild").functions}
    # A handler that catches a failure still answers, and only logs it.
    lines = [line for path in unpacked.glob("*.log") for line in path.read_text().splitlines()]
    assert lines
    assert [
        line for line in lines if not line.startswith("{") or json.loads(line).get("level") == "ERROR"
    ] == []


def test_the_layers_native_code_is_for_the_functions_architecture(unpacked):
    wanted = {
        ELF_MACHINES[architecture]
        for function in stack("codebuild").functions.values()
        for architecture in function.get("Architectures", ["x86_64"])
    }
    libraries = list((unpacked / "layer").rglob("*.so"))
    assert {int.from_bytes(path.read_bytes()[18:20], "little") for path in libraries} == wanted


def test_a_handler_has_the_stacks_python_and_nothing_of_the_development_environment(invoke):
    found = invoke("probe.describe")
    assert {function["Runtime"] for function in stack("codebuild").functions.values()} == {found["runtime"]}
    development = (sys.prefix + os.sep, str(Path(__file__).parents[2]) + os.sep)
    assert [each for each in found["path"] if each.startswith(development) or "site-packages" in each] == []
    invoke("probe.load", "groundplan.services.wiring")
    with pytest.raises(FunctionFailed, match="No module named 'moto'"):
        invoke("probe.load", "moto")


def test_the_runtime_client_fails_a_handler_without_its_layer_or_with_a_reply_that_is_not_json(
    invoke, unpacked, tmp_path
):
    api = stack("codebuild").functions[stack("codebuild").function("Api")]["Handler"]
    with pytest.raises(FunctionFailed) as failure:
        invoke(api, task=unpacked / "functions", opt=tmp_path)
    assert failure.value.kind == "Runtime.ImportModuleError"
    with pytest.raises(FunctionFailed) as failure:
        invoke("probe.unserializable")
    assert failure.value.kind == "Runtime.MarshalError"
