"""A module sees the same paths at every run, and at apply the files that its plan left."""

import io
import json
import os
import tarfile
from hashlib import sha256

import pytest

from groundplan.wire import jobs
from groundplan_runner import archives
from runner.stand_in import Platform

PATHS = """
variable "key_file" {}
resource "terraform_data" "paths" {
  input = [pathexpand("~/x"), path.cwd, abspath(path.module), var.key_file]
}
"""
BUILD = """
python3 -m venv --without-pip build/env
echo private > build/key; chmod 600 build/key; ln build/key build/twin
echo shared > build/shared; chmod 664 build/shared; touch -t 200102030405 build/shared
mkdir build/empty build/sealed; echo kept > build/sealed/file; chmod 555 build/sealed
ln -s /nowhere build/dangling; ln -s "$PWD/build/key" build/absolute
mkdir "$HOME/.cache"; echo cached > "$HOME/.cache/tool"
sh list.sh
"""
LIST = r"""
find build "$HOME/.cache" -printf '%p %y %m %n %l\n' | sort
find build -type f -printf '%p %Ts\n' | sort
"""
BUILDING = """
data "local_command" "build" {
  command   = "sh"
  arguments = ["-e", "build.sh"]
}
resource "terraform_data" "use" {
  provisioner "local-exec" {
    command     = "build/env/bin/python -c pass && test \\"$(sh list.sh)\\" = \\"$PLANNED\\""
    environment = { PLANNED = trimspace(data.local_command.build.stdout) }
  }
}
"""
HELD = """
variable "gate" {}
resource "terraform_data" "paths" {
  input = [pathexpand("~/x"), path.cwd]
  provisioner "local-exec" {
    command = "touch ${var.gate}/reached; until [ -e ${var.gate}/open ]; do sleep 0.1; done"
  }
}
"""


@pytest.fixture(autouse=True)
def one_machine(stand_in):
    stand_in.env = {"GROUNDPLAN_WORK_FOLDER": str(stand_in.folder / "work")}


@pytest.fixture(params=["at once", "later"])
def approve(request, stand_in):
    """Applies the last plan, in its own job or in the next."""

    def apply():
        if request.param == "later":
            stand_in.end_job()
        return stand_in.apply()

    return apply


@pytest.fixture
def beside(stand_in):
    """Makes a second job of the same resource, on the same machine."""
    with Platform(stand_in.cloud, stand_in.folder) as other:

        def second_job():
            other.env = stand_in.env
            other.shared = dict(stand_in.shared)
            other.artifacts["source"] = stand_in.artifacts["source"]
            return other

        yield second_job


def test_every_run_of_a_resource_sees_the_same_paths(stand_in, approve):
    stand_in.module(PATHS)
    stand_in.plan(access=jobs.Access(secret_files={"TF_VAR_key_file": "a-private-key"}))
    assert approve().error is None
    stand_in.end_job()
    more = jobs.Access(secret_files={"OTHER": "another-key", "TF_VAR_key_file": "a-private-key"})
    for mode in ("normal", "drift"):
        stand_in.plan(mode=mode, will_apply=False, access=more)
        assert [change["change"]["actions"] for change in stand_in.read("plan.json")["resource_changes"]] == [
            ["no-op"]
        ]
    assert list((stand_in.folder / "work").iterdir()) == []


def test_an_apply_finds_the_files_modes_times_and_links_that_its_plan_left(stand_in, approve):
    stand_in.module(BUILDING, {"build.sh": BUILD, "list.sh": LIST})
    assert stand_in.plan().error is None
    assert approve().error is None


def test_a_bundle_holds_none_of_the_plans_credentials(stand_in):
    stand_in.module('resource "terraform_data" "a" {}')
    git = jobs.GitCredential(host="git.example.com", token="git-token", ssh_key="ssh-key")
    stand_in.plan(
        access=jobs.Access(
            secret_files={"KEY_FILE": "a-key"}, git=[git], aws_region="eu-west-1", kubeconfig="kind: Config"
        )
    )
    with tarfile.open(fileobj=io.BytesIO(stand_in.artifacts["bundle"])) as bundle:
        assert [one.name for one in bundle if one.name.startswith("./home") and not one.isdir()] == []
        assert "./home" in bundle.getnames()


def test_a_dry_run_beside_a_plan_that_awaits_approval_has_the_same_paths(stand_in, beside):
    stand_in.module(PATHS)
    stand_in.provision(variables={"key_file": "a"})
    stand_in.plan(variables={"key_file": "b"})
    dry_run = beside().plan(will_apply=False, variables={"key_file": "a"})
    assert dry_run.planned.summary.changes_nothing
    assert stand_in.apply().error is None


def test_a_dry_run_waits_for_a_running_apply_and_can_be_cancelled_meanwhile(stand_in, beside, gate):
    stand_in.module(HELD)
    stand_in.plan(variables=gate.variables)
    stand_in.start_apply()
    stand_in.wait_until(lambda: (gate.folder / "reached").exists() or not stand_in.reports.empty())
    assert stand_in.reports.empty(), stand_in.log
    other = beside()

    def start_dry_run(id):
        other.start(jobs.PlanTask(id=id, will_apply=False, **other.shared))
        other.wait_until(lambda: "Waiting for it" in other.log or not other.reports.empty())

    start_dry_run("cancelled")
    other.cancel = True
    assert other.report().cancelled
    other.cancel = False
    start_dry_run("patient")
    gate.open()
    assert stand_in.report().error is None
    assert other.report().planned.summary.changes_nothing


def test_a_failed_init_gives_opentofus_own_error(stand_in):
    stand_in.module('resource "terraform_data" "a" {}')
    stand_in.cloud.s3.put_object(Bucket="state", Key=stand_in.key, Body=b"not a state")
    error = stand_in.plan().error
    assert "could not be parsed as JSON" in error and "ended with status" not in error
    stand_in.shared["backend"].config["bucket"] = "missing"
    error = stand_in.plan().error
    assert "NoSuchBucket" in error and "ended with status" not in error


def test_a_bundle_without_times_or_a_home_still_applies_under_its_digest(stand_in, tmp_path):
    """Release 07d5938 packed bundles as it packs sources, and plans of that release may still be waiting."""
    stand_in.module("""
resource "terraform_data" "zip" {
  input = path.cwd
  provisioner "local-exec" { command = "python3 -m zipfile -c $HOME/code.zip main.tf" }
}""")
    stand_in.plan(tags={"team": "a"})
    assert stand_in.read("plan.json")["resource_changes"][0]["change"]["after"]["input"] == str(
        stand_in.folder.resolve()
        / "work"
        / f"groundplan-run-{sha256(f'{os.getuid()} {stand_in.key}'.encode()).hexdigest()[:16]}"
        / "work/source"
    )
    stand_in.end_job()
    with tarfile.open(fileobj=io.BytesIO(stand_in.artifacts["bundle"])) as bundle:
        bundle.extractall(tmp_path / "unpacked", filter="data")
    packed = archives.pack(tmp_path / "unpacked", tmp_path / "bundle", ["home", "tmp"])
    stand_in.artifacts["bundle"] = (tmp_path / "bundle").read_bytes()
    facts = [packed, stand_in.key, stand_in.shared["source_sha256"], {"team": "a"}, []]
    assert stand_in.apply(digest="sha256:" + sha256(json.dumps(facts).encode()).hexdigest()).error is None


def test_a_file_in_the_working_folder_is_neither_drift_nor_in_the_way_of_a_destroy(stand_in):
    stand_in.module("""
resource "local_file" "beside" {
  filename = "${path.module}/rendered/a.txt"
  content  = "a"
}
resource "local_sensitive_file" "home" {
  filename = pathexpand("~/.kube/config")
  content  = "not-for-the-log"
}
resource "terraform_data" "reader" { input = local_file.beside.content_md5 }
""")
    stand_in.provision()
    planned = stand_in.plan(mode="drift", will_apply=False).planned
    assert (planned.drifted, planned.object_count, stand_in.changes) == (0, 3, {})
    stand_in.plan()
    assert "does not last" in stand_in.changes["local_file.beside"]["reason"]
    assert stand_in.apply().error is None
    assert stand_in.provision(mode="destroy").object_count == 0
