"""The runner from its built bundle, started by the commands of the stack's buildspec and task definition."""

import re
from zipfile import ZipFile

import pytest

from like_aws import containers
from like_aws.platforms import platform_with
from support.api import ECHO, Api, unique
from support.failures import sweep_until

pytestmark = pytest.mark.long

# The provisioner's shell is a child of tofu. A path from the plan must hold in the apply's container too.
MODULE = """
resource "terraform_data" "this" {
  input = abspath("${path.module}/note")
  provisioner "local-exec" {
    command = "echo run by $(readlink /proc/$PPID/exe) as $(id -un); cat ${self.input}"
  }
}
"""


@pytest.fixture(scope="module", params=["codebuild", "fargate"])
def platform(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    bundle = folder / "runner.zip"
    with platform_with(
        containers, folder / "data", "--runner", request.param, RUNNER_BUNDLE=str(bundle)
    ) as running:
        running.bundle = bundle
        yield running


@pytest.fixture
def api(platform):
    yield Api(platform)
    platform.bundle.unlink()


def test_a_run_is_planned_judged_and_applied_with_the_bundles_own_programs(api, built):
    api.platform.bundle.symlink_to(built / "runner.zip")
    policy = api.post(
        "policies", {"name": unique(), "rego": 'package groundplan\nwarn contains "Seen." if true\n'}
    )
    template = api.template({"main.tf": MODULE, "note": "a file of the module"})
    sweep_until(api.platform, lambda: api.get(f"policies/{policy['name']}")["status"] == "ready")
    run = api.run(api.create(template))
    assert [each["outcome"] for each in run["plan"]["policies"]] == ["warn"]
    log = api.logs(run)
    assert re.search(r"run by \S+/groundplan-containers-\S+/bin/tofu as nobody", log)
    assert "a file of the module" in log
    # A runner that misses a program would get it from conda-forge, and say so.
    assert "from conda-forge" not in (api.platform.data / "platform.log").read_text()


def test_a_bundle_that_lacks_a_library_cannot_borrow_it_from_this_machine(api, built):
    with ZipFile(built / "runner.zip") as whole, ZipFile(api.platform.bundle, "w") as lacking:
        for name in whole.namelist():
            if name.startswith("bin/"):
                lacking.writestr(name, b"")  # They are large, and the runner never gets as far.
            elif name == "start" or name.startswith("python/groundplan"):
                lacking.writestr(name, whole.read(name))
    versions = f"templates/{api.post('templates', {'name': unique()})['name']}/versions"
    api.post(versions, {"version": "1", "source": {"upload": api.upload(ECHO)}})
    assert sweep_until(api.platform, lambda: api.get(f"{versions}/1")["error"])
    assert "No module named 'pydantic" in (api.platform.data / "platform.log").read_text()
