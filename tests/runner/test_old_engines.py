"""OpenTofu before 1.10, which has no `use_lockfile` and takes no variables beside a saved plan."""

import hashlib
import json

import pytest

from groundplan.adapters.tools import toolchain
from groundplan.domain.runs.repairs import Repairs
from groundplan.wire import jobs

OLD = jobs.Engine(version="1.9.1")
MODULE = """
variable "key" {}
variable "gate" {}
resource "terraform_data" "a" {
  input = var.key
  provisioner "local-exec" {
    command = "touch ${var.gate}.reached; while [ -e ${var.gate} ]; do sleep 0.05; done"
  }
}
output "key" { value = var.key }
"""
ENCRYPTED = """
variable "passphrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "main" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
    state { method = method.aes_gcm.main }
    plan { method = method.aes_gcm.main }
  }
}
output "a" { value = 1 }
"""


def stored(stand_in, suffix=""):
    return json.load(stand_in.cloud.s3.get_object(Bucket="state", Key=stand_in.key + suffix)["Body"])


@pytest.fixture
def gate(stand_in, tmp_path):
    stand_in.module(MODULE, {"terraform.tfvars": 'key = "own"'})
    stand_in.shared |= {"variables": {"key": "planted", "gate": str(tmp_path / "gate")}, "sensitive": ["key"]}
    return tmp_path / "gate"


def test_the_runner_holds_the_lock_file_while_an_old_engine_applies(stand_in, gate):
    gate.touch()
    assert stand_in.plan(engine=OLD).error is None
    stand_in.start_apply()
    stand_in.wait_until(gate.with_suffix(".reached").exists)
    lock = stored(stand_in, ".tflock")
    gate.unlink()
    report = stand_in.report()
    assert lock["Who"] == next(beat.lock_owner for beat in stand_in.heartbeats if beat.lock_owner)
    assert report.applied.outputs == {"key": jobs.OutputValue(value="planted", sensitive=True)}
    assert "planted" not in stand_in.published()
    assert stored(stand_in)["terraform_version"] == OLD.version
    assert stand_in.state_files() == [stand_in.key]


@pytest.mark.long
def test_an_old_engine_applies_nothing_under_anothers_lock_and_leaves_it(stand_in, gate):
    stand_in.plan(engine=OLD)
    theirs = {"ID": "theirs", "Who": "pipeline"}
    stand_in.cloud.s3.put_object(Bucket="state", Key=f"{stand_in.key}.tflock", Body=json.dumps(theirs))
    report = stand_in.apply()
    assert "locked by pipeline" in report.error
    assert report.untouched
    assert stored(stand_in, ".tflock") == theirs
    assert stand_in.state_files() == [f"{stand_in.key}.tflock"]


@pytest.mark.long
def test_an_old_engine_repairs_a_state_that_a_newer_one_wrote(stand_in):
    stand_in.module('resource "terraform_data" "a" {}\nresource "terraform_data" "b" { count = 2 }')
    stand_in.provision()
    assert stand_in.planned.planned.engine.version == toolchain.own_version("tofu")
    stand_in.module('resource "terraform_data" "b" { count = 1 }')
    forget = Repairs(forget=["terraform_data.a", "terraform_data.b[1]"])
    assert stand_in.provision(engine=OLD, repairs=forget).object_count == 1
    assert {change["action"] for change in stand_in.changes.values()} == {"forget"}
    assert stand_in.state_files() == [stand_in.key]


@pytest.mark.long
def test_an_old_engine_applies_with_a_passphrase_from_a_variable(stand_in):
    stand_in.module(ENCRYPTED)
    applied = stand_in.provision(engine=OLD, variables={"passphrase": "a passphrase of some length"})
    assert applied.outputs["a"].value == 1
    assert "encrypted_data" in stored(stand_in)


def test_a_plan_leaves_a_default_that_the_module_excludes(stand_in):
    stand_in.module('terraform {\n  required_version = "~> 1.11.0"\n}')
    planned = stand_in.plan(engine=OLD.model_copy(update={"is_default": True})).planned
    assert planned.engine.version.startswith("1.11.")
    assert "excludes the default, OpenTofu 1.9.1" in planned.warnings[0]


@pytest.mark.parametrize(
    ("said", "error"), [("OpenTofu v1.7.3", "1.8 or newer"), ("Terraform v1.9.0", "is not OpenTofu")]
)
def test_a_build_from_an_address_must_be_a_usable_opentofu(stand_in, said, error):
    stand_in.artifacts["tofu"] = program = f"#!/bin/sh\necho {said}\n".encode()
    stand_in.env = {"GROUNDPLAN_CACHE": str(stand_in.folder / "cache")}
    stand_in.module("")
    engine = jobs.Engine(url=f"{stand_in.url}/tofu", sha256=hashlib.sha256(program).hexdigest())
    assert error in stand_in.plan(engine=engine).error
