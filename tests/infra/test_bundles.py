import json
import os
import re
import socket
import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

from groundplan.adapters.tools import toolchain
from groundplan_infra import bundles, local_template

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
LAMBDA_UNZIPPED_BYTES = 250 * 1024 * 1024
TEMPLATE = json.loads(local_template.FILES["codebuild"].read_text())
FUNCTIONS = [r["Properties"] for r in TEMPLATE["Resources"].values() if r["Type"] == "AWS::Lambda::Function"]
# Bound, and not listening.
DEAF = socket.socket()
DEAF.bind(("127.0.0.1", 0))
NO_AWS = {
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{DEAF.getsockname()[1]}",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "eu-west-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "POWERTOOLS_TRACE_DISABLED": "1",
}
# A module imported only inside a function would otherwise first fail on AWS.
IMPORT_ALL = """
import importlib, pkgutil, sys
for name in sys.argv[1:]:
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        if not module.name.endswith(("__main__", "conda_forge")):
            importlib.import_module(module.name)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    for name in bundles.RECIPES:
        with ZipFile(bundles.build(name, folder)) as archive:
            archive.extractall(folder / name)
    return folder


def python(path, code, *arguments):
    done = subprocess.run(
        [toolchain.executable("python"), "-S", "-P", "-B", "-c", code, *arguments],
        env=NO_AWS | {"PYTHONPATH": os.pathsep.join(map(str, path))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("handler", [function["Handler"] for function in FUNCTIONS])
def test_each_handler_imports_with_only_its_bundle_and_the_layer(built, handler):
    module, name = handler.rsplit(".", 1)
    code = f"import sys, {module}; print(callable({module}.{name}), 'python%d.%d' % sys.version_info[:2])"
    printed = python([built / "functions", built / "layer/python"], code)
    assert printed.split() == ["True", FUNCTIONS[0]["Runtime"]]


def test_the_layer_holds_all_that_any_module_imports(built):
    python([built / "functions", built / "layer/python"], IMPORT_ALL, "groundplan", "groundplan_functions")


def test_the_runners_bundle_holds_all_that_it_imports(built):
    python(
        [built / "runner/python"],
        IMPORT_ALL + "import groundplan.adapters.tools.conda_forge",
        "groundplan_runner",
    )


def test_the_runner_starts_from_its_bundle_with_its_own_programs(built):
    path = f"{toolchain.executable('python').parent}:/usr/bin:/bin"
    done = subprocess.run(
        ["sh", "start"], cwd=built / "runner", env=NO_AWS | {"PATH": path}, capture_output=True
    )
    assert done.returncode != 0
    assert b"GROUNDPLAN_" in done.stderr + done.stdout
    for name in ("tofu", "opa"):
        program = built / "runner/bin" / name
        printed = subprocess.check_output([program, "version"], env={"CHECKPOINT_DISABLE": "1"}, text=True)
        assert toolchain.TOOLS[name].version in printed


def test_the_functions_fit_lambda_and_need_no_compiling(built):
    files = [path for name in ("layer", "functions") for path in (built / name).rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < LAMBDA_UNZIPPED_BYTES
    for source in (path for path in files if path.suffix == ".py"):
        (compiled,) = (source.parent / "__pycache__").glob(f"{source.stem}.cpython-*.pyc")
        assert compiled.read_bytes()[4] == 1, "not marked as an unchecked hash"


def test_the_same_code_gives_the_same_bytes(tmp_path):
    first = bundles.build("layer", tmp_path).read_bytes()
    assert hash(bundles.build("layer", tmp_path).read_bytes()) == hash(first)


@pytest.mark.parametrize("name", ["lambda", "runner"])
def test_what_is_deployed_is_pinned_to_what_is_tested(name):
    def pins(path):
        return dict(re.findall(r"^([\w.-]+)==(\S+)", path.read_text(), re.M))

    deployed = pins(bundles.REQUIREMENTS / f"{name}.txt")
    assert deployed.items() <= pins(ROOT / "requirements/dev.txt").items()
    assert deployed.keys() >= set(
        re.findall(r"^[\w.-]+", (bundles.REQUIREMENTS / f"{name}.in").read_text(), re.M)
    )
