import json
from pathlib import Path

import pytest

from groundplan.adapters.tools.toolchain import PROVIDERS
from groundplan.domain.hcl.version_constraints import satisfies
from groundplan_runner.context import TaskFailed

MODULES = Path(__file__).parent.parent / "modules"
NEEDS_RANDOM = """
terraform {
  required_providers {
    random = { source = "hashicorp/random", version = "%s" }
  }
}
resource "random_integer" "it" {
  min = 4
  max = 4
}
output "it" { value = random_integer.it.result }
"""
COMMITTED_LOCK = """
provider "registry.opentofu.org/hashicorp/random" {
  version     = "3.1.0"
  constraints = ">= 3.0"
  hashes = [
    "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=",
  ]
}
"""


@pytest.mark.parametrize(
    "name", ["monorepo", "own-backend", "sensitive-ephemeral", "bom-crlf", "validations"]
)
def test_a_module_is_frozen_byte_for_byte(freeze, name):
    expected = json.loads((MODULES / name / "expected.json").read_bytes())
    version = freeze(MODULES / name, path=expected["dir"])
    assert set(version.imported.module.variables) == set(expected["variables"])
    for path in (MODULES / name).rglob("*.tf"):
        assert (version.tree / path.relative_to(MODULES / name)).read_bytes() == path.read_bytes()


def test_the_same_source_gives_the_same_hash(freeze):
    files = {"main.tf": "".join(f'module "m{n}" {{ source = "./m" }}\n' for n in range(9)), "m/main.tf": ""}
    assert freeze(files).imported.sha256 == freeze(files).imported.sha256


def test_state_and_other_leftovers_are_not_frozen(freeze):
    leftovers = [
        "terraform.tfstate",
        "terraform.tfstate.backup",
        "terraform.tfstate.d/dev/terraform.tfstate",
        ".terraform/environment",
        "other/.terraform/providers/big",
        ".git/config",
        "tests/basic.tftest.hcl",
    ]
    version = freeze({"main.tf": "", "s3.tfstate.tf": ""} | dict.fromkeys(leftovers, "not for runs"))
    assert version.files == {"main.tf", "s3.tfstate.tf"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "holds no module"),
        ({"main.tf": 'variable "a" {\n  default = [\n}\n'}, r"main\.tf line 3: "),
        ({"main.tf": '\noutput "a" { value = var.absent }'}, r"main\.tf line 2: .*undeclared input variable"),
        ({"main.tf": 'module "m" { source = "./m" }', "m/bad.tf": "\n\noops"}, r"m/bad\.tf line 3: "),
        ({"main.tf": 'module "m" { source = "../absent" }'}, "must be part of the source"),
        ({"main.tf": 'module "m" { source = "../home" }'}, 'module "m" is outside the source'),
        ({"main.tf": 'resource "unheard_of" "a" {}'}, "hashicorp/unheard"),
        ({"main.tf": NEEDS_RANDOM % "< 2"}, "hashicorp/random"),
    ],
)
def test_a_broken_module_fails_with_the_cause(freeze, files, cause):
    with pytest.raises(TaskFailed, match=cause):
        freeze(files)


def test_providers_are_locked_from_the_mirror_whatever_lock_file_was_committed(freeze):
    main = 'module "m" { source = "./m" }\noutput "it" { value = module.m.it }'
    lock = COMMITTED_LOCK.replace("\n", "\r\n")
    version = freeze({"main.tf": main, "m/main.tf": NEEDS_RANDOM % ">= 3.0", ".terraform.lock.hcl": lock})
    assert version.imported.providers == ["hashicorp/random"]
    assert f'"{PROVIDERS["random"]}"' in (version.tree / ".terraform.lock.hcl").read_text()
    assert not (version.tree / ".terraform/providers").exists()
    assert version.outputs() == "it = 4"


@pytest.mark.parametrize("constraint", ["", "6.46.0", ">= 5, < 7", "~> 6.0", "~> 6", "~>6.46.0", "!= 6.1.0"])
def test_the_mirror_serves_a_constraint_that_its_version_meets(constraint):
    assert satisfies("6.46.0", constraint)


@pytest.mark.parametrize(
    "constraint", ["6.45.0", "~> 5.0", "~> 6.45.0", "~> 6.47", ">= 6, < 6.46", "6.0.0-beta1"]
)
def test_any_other_constraint_is_left_to_the_registry(constraint):
    assert not satisfies("6.46.0", constraint)
