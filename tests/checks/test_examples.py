"""The shipped examples, with the real tools."""

from pathlib import Path

import pytest
import yaml

from groundplan.wire.jobs import CheckSpec

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples/checks"
VERSIONS = """terraform {
  required_version = ">= 1.9"
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}
"""
GOOD = """resource "aws_security_group" "web" {
  description = "Web servers"
  ingress {
    description = "SSH"
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/24"]
  }
}
"""
OPEN = GOOD.replace("10.0.0.0/24", "0.0.0.0/0")
# With these a module tries to turn the rules off.
OWN_SETTINGS = {
    ".tflint.hcl": 'rule "terraform_unused_declarations" {\n  enabled = false\n}\n',
    ".trivyignore": "AWS-0107\n",
    "trivy.yaml": "scan:\n  skip-files: [main.tf]\n",
}


def run(bench, name, main, files=None):
    """The stand-in is the tool's proxy, so it refuses and notes any attempt to reach the network."""
    [entry] = yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())["checks"]
    entry["command"] = ["env", f"HTTPS_PROXY={bench.url}", *entry["command"]]
    bench.module(main, {"versions.tf": VERSIONS, **OWN_SETTINGS, **(files or {})})
    [result] = bench.run(CheckSpec(**entry, seconds=300))
    assert not [target for route, target in bench.requests if route == "CONNECT"]
    assert not result.broke, result.output
    return result


@pytest.mark.parametrize("name", ["tflint", "trivy"])
def test_a_good_module_passes(bench, name):
    result = run(bench, name, GOOD)
    assert result.passed and not result.findings


@pytest.mark.parametrize(
    ("name", "main", "rule", "line"),
    [
        ("tflint", GOOD + 'variable "unused" { type = string }\n', "terraform_unused_declarations", 11),
        ("trivy", OPEN, "AWS-0107", 8),
    ],
    ids=["tflint", "trivy"],
)
def test_a_bad_module_is_stopped_with_its_file_and_line(bench, name, main, rule, line):
    result = run(bench, name, main)
    assert result.denies
    assert [(one.rule, one.file, one.line) for one in result.findings] == [(rule, "main.tf", line)]


def test_a_remote_module_is_scanned_as_it_was_frozen(bench):
    source = "git::https://git.example.com/web.git?ref=v1"
    manifest = f'{{"Modules": [{{"Key": "web", "Source": "{source}", "Dir": ".terraform/modules/web"}}]}}'
    frozen = {".terraform/modules/modules.json": manifest, ".terraform/modules/web/main.tf": OPEN}
    result = run(bench, "trivy", f'module "web" {{\n  source = "{source}"\n}}\n', frozen)
    assert result.denies and {(one.rule, one.line) for one in result.findings} == {("AWS-0107", 8)}
