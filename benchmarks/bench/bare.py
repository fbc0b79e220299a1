"""OpenTofu alone, with the same binaries, mirror, lock file and Go settings as the runner has."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from groundplan.adapters.state_backends.s3 import backend_config
from groundplan.adapters.tools import toolchain
from groundplan.domain.storages import S3Config
from groundplan_runner.environment import GO_SETTINGS
from support.api import unique
from support.platform import LocalPlatform


class Bare:
    def __init__(self, folder: Path, source: Path | str, provider: str, platform: LocalPlatform) -> None:
        self._folder, self._module, self._platform = folder, folder / unique("module"), platform
        if isinstance(source, Path):
            shutil.copytree(source, self._module)
        else:
            self._module.mkdir()
            (self._module / "main.tf").write_text(source)
        settings = folder / f"{provider}.tfrc"
        settings.write_text(toolchain.mirror_installation(names=[provider]))
        self._program = toolchain.executable("tofu")
        own = {"TF_CLI_CONFIG_FILE": str(settings), "AWS_ENDPOINT_URL": platform.cloud_url, "TF_INPUT": "0"}
        self._environment = {**os.environ, **GO_SETTINGS, **own}
        self._tofu(self._module, "init")
        shutil.rmtree(self._module / ".terraform")

    def apply(self, variables: dict[str, object] | None = None) -> None:
        """With its state in a local file."""
        module = self._fresh(variables or {})
        self._tofu(module, "init")
        self._tofu(module, "apply", "-auto-approve")

    def plan_and_apply(self, variables: dict[str, object]) -> str:
        """With its state in the platform's bucket. Gives what the apply printed."""
        module, platform = self._fresh(variables), self._platform
        storage = S3Config(bucket=platform.environment["GROUNDPLAN_STATE_BUCKET"], region=platform.region)
        backend = backend_config(storage, f"bare/{module.name}.tfstate", platform.aws_url)
        (module / "backend.tf.json").write_text(json.dumps({"terraform": {"backend": {"s3": backend}}}))
        for command in ("init", "plan -out=saved", "show -json saved"):
            self._tofu(module, *command.split())
        return self._tofu(module, "apply", "-no-color", "saved")

    def _fresh(self, variables: dict[str, object]) -> Path:
        module = Path(shutil.copytree(self._module, self._folder / unique("bare")))
        (module / "terraform.tfvars.json").write_text(json.dumps(variables))
        return module

    def _tofu(self, module: Path, *arguments: str) -> str:
        done = subprocess.run(
            [self._program, *arguments], cwd=module, env=self._environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout
