"""Plans Infracost's examples with real OpenTofu, and redacts each plan as the runner does."""

import json
import os
import re
import subprocess
from pathlib import Path

from groundplan.adapters.tools import toolchain
from groundplan.domain.base.model import Json
from groundplan_runner.masking import Secrets
from groundplan_runner.tofu.redaction import redacted

_PROVIDER_OR_MODULE = re.compile(r'^(provider|module) "[^"]+" \{\n.*?^\}\n', re.M | re.S)
_REGION = re.compile(r'^\s*region\s*=\s*"([^"]+)"', re.M)
_PROVIDER = """
provider "aws" {
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
}
"""


def region_of(example: Path) -> str:
    return _REGION.findall(_source(example))[0]


def plan(examples: list[Path], folder: Path, endpoint: str) -> Json:
    """One plan, in which each example is a module named for its folder. They must share a region."""
    folder.mkdir(parents=True)
    calls = [f'module "{example.name}" {{ source = "./{example.name}" }}\n' for example in examples]
    (folder / "main.tf").write_text(_PROVIDER + "".join(calls))
    for example in examples:
        (folder / example.name).mkdir()
        # A call of a registry's module is left out, since there is no registry to ask.
        (folder / example.name / "main.tf").write_text(_PROVIDER_OR_MODULE.sub("", _source(example)))
    mirror = json.dumps(str(toolchain.provider_mirror("aws")))
    (folder / "tofurc").write_text(
        f"provider_installation {{\n filesystem_mirror {{ path = {mirror} }}\n}}\n"
    )
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TF_CLI_CONFIG_FILE": str(folder / "tofurc"),
        "CHECKPOINT_DISABLE": "1",
        "AWS_REGION": region_of(examples[0]),
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": endpoint,
    }

    def tofu(*arguments: str) -> str:
        command = [str(toolchain.executable("tofu")), *arguments, "-no-color"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"tofu {arguments[0]} failed:\n{done.stderr}")
        return done.stdout

    tofu("init")
    tofu("plan", "-input=false", "-out=saved")
    return redacted(json.loads(tofu("show", "-json", "-plan=saved")), Secrets(), ())


def _source(example: Path) -> str:
    return "\n".join(file.read_text() for file in sorted(example.glob("*.tf")))
