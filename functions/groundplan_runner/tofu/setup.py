"""Everything that tofu is told from outside a module: inputs, the backend, and what to treat as secret."""

import json
import os
import re
import shutil
from pathlib import Path

from groundplan.adapters.files.modules.blocks import read_blocks
from groundplan.adapters.files.text import decode_text
from groundplan.adapters.tools import toolchain
from groundplan.domain.base.model import Json
from groundplan.wire.jobs import RunTask
from groundplan_runner.aws_profiles import BACKEND_PROFILE, with_aws_profiles
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.engines import engine_program
from groundplan_runner.environment import environment, mask_credential, write_private
from groundplan_runner.tofu import addresses, tags
from groundplan_runner.tofu.commands import Diagnostic, Tofu
from groundplan_runner.tofu.lock_file import LockFile, needs_runners_lock
from groundplan_runner.tofu.module_files import override_path, write_override
from groundplan_runner.tofu.provider_blocks import declare_aliases
from groundplan_runner.tofu.provider_profiles import use_integrations
from groundplan_runner.tofu.run_options import option_variables

LOCK_FILE = ".terraform.lock.hcl"
_LOCKED_PROVIDER = r'^provider\s+"[^/"]+/([^"]+)"'
# Left by a run on someone's laptop, and committed by mistake.
STRAY = ("terraform.tfstate", "errored.tfstate", ".terraform/terraform.tfstate", ".terraform/environment")
# The azurerm backend reads the provider's variables, so a storage's own identity goes into its block.
AZURE_SETTINGS = ("ARM_CLIENT_ID", "ARM_CLIENT_SECRET", "ARM_TENANT_ID", "ARM_SUBSCRIPTION_ID")


def prepare(job: JobContext, task: RunTask, module: Path, variables: dict[str, Json]) -> Tofu:
    program = engine_program(task.engine, job)
    env = environment(job, task.access, _installation(module))
    for name, secret in task.backend.secret_env.items():
        if name not in AZURE_SETTINGS or name == "ARM_CLIENT_SECRET":
            mask_credential(job, secret)
        if name in _own_azure_identity(task):
            continue
        if env.setdefault(name, secret) != secret:
            raise TaskFailed(f"The storage and an integration give {name} different values. Remove one.")
    env = with_aws_profiles(job, task, env) | tags.aws_environment(task)
    env |= option_variables(job, task)
    env["TF_WORKSPACE"] = task.backend.workspace
    inputs = job.folder / "groundplan-inputs.tfvars.json"
    _write_inputs(inputs, variables)
    lock_file = LockFile(job, task) if needs_runners_lock(task) else None
    return Tofu(job, program, module, env, task.engine, inputs, ["", *variables], lock_file=lock_file)


def _write_inputs(path: Path, variables: dict[str, Json]) -> None:
    """One variable a line, so that an error's line number names the variable."""
    lines = [f"{_json(name)}: {_json(value)}" for name, value in variables.items()]
    write_private(path, "{\n" + ",\n".join(lines) + "\n}\n")


def encryption_variables(module: Path, variables: dict[str, Json]) -> dict[str, str]:
    """For an apply that takes no file of inputs. It needs these before it can open a plan or a state."""
    blocks = [block for block in read_blocks(module) if block.kind in ("terraform", "locals")]
    if not any(inner.kind == "encryption" for block in blocks for inner in block.blocks):
        return {}
    text = " ".join(
        each for block in blocks for inner in block.with_nested() for each in inner.arguments.values()
    )
    used = variables.keys() & set(re.findall(r"\bvar\.([\w-]+)", text))
    return {
        f"TF_VAR_{name}": value if isinstance(value := variables[name], str) else _json(_literal(value))
        for name in used
    }


def clear_strays(module: Path) -> None:
    for name in STRAY:
        (module / name).unlink(missing_ok=True)
    shutil.rmtree(module / "terraform.tfstate.d", ignore_errors=True)


def locked_providers(module: Path) -> list[str]:
    """As `namespace/name`."""
    return re.findall(_LOCKED_PROVIDER, _lock_text(module), re.MULTILINE)


def locked_versions(module: Path) -> dict[str, str]:
    return dict(re.findall(rf'{_LOCKED_PROVIDER}[^}}]*?\bversion\s*=\s*"([^"]+)"', _lock_text(module), re.M))


def _lock_text(module: Path) -> str:
    lock = module / LOCK_FILE
    return decode_text(lock.read_bytes(), lock.name) if lock.is_file() else ""


class Overrides:
    """The root module's override file: its backend, its secret variables and outputs, and Google's labels."""

    def __init__(self, task: RunTask, module: Path) -> None:
        self._module = module
        declare_aliases(module, task.access.aws_providers)
        if task.access.aws_region or task.access.aws_providers:
            use_integrations(module, task.access.aws_providers)
        self.path = override_path(module)
        self._content: dict[str, Json] = {}
        if secret := [name for name in task.sensitive if name in task.variables]:
            self._content["variable"] = {name: {"sensitive": True} for name in secret}
        if providers := tags.google_providers(task.tags, locked_providers(module), module):
            self._content["provider"] = providers

        config = task.backend.config | {
            name.removeprefix("ARM_").lower(): value for name, value in _own_azure_identity(task).items()
        }
        if task.backend.type == "s3":
            config["profile"] = BACKEND_PROFILE
        if needs_runners_lock(task):
            del config["use_lockfile"]
        # OpenTofu evaluates templates in a backend block; Terraform does not.
        self.use_backend(task.backend.type, _literal(config) if task.engine.name == "opentofu" else config)

    def use_backend(self, kind: str, config: Json) -> None:
        self._content["terraform"] = {"backend": {kind: config}}
        self._write()

    def mark_outputs(self, errors: list[Diagnostic]) -> list[str]:
        """Marks those that tofu refused for being derived from a secret, and returns their names."""
        marked = self._content.get("output", {})
        refused = [error for error in errors if error.summary == "Output refers to sensitive values"]
        names = sorted({name for error in refused if (name := self._output_at(error))} - marked.keys())
        if names:
            self._content["output"] = marked | {name: {"sensitive": True} for name in names}
            self._write()
        return names

    def _output_at(self, error: Diagnostic) -> str | None:
        if not (self._module / error.file).is_file():
            return None
        source = (self._module / error.file).read_bytes()
        start, end = error.span
        if error.file.endswith(".json"):
            found = re.search(
                r'"([^"]+)"\s*:[\s\[]*$', source[max(0, start - 1000) : start].decode(errors="ignore")
            )
        else:
            found = re.search(r'([\w-]+)"?$', source[start:end].decode(errors="ignore"))
        return found[1] if found else None

    def _write(self) -> None:
        write_override(self.path, self._content)


def _own_azure_identity(task: RunTask) -> dict[str, str]:
    given = task.access.env | task.access.secret_env
    own = {name: value for name, value in task.backend.secret_env.items() if name in AZURE_SETTINGS}
    return own if any(given.get(name, value) != value for name, value in own.items()) else {}


def _installation(module: Path) -> str:
    """A provider that only the state still needs is not in the lock file, and may be in the mirror too."""
    if os.environ.get("GROUNDPLAN_LOCAL") != "1" and not toolchain.mirror_only():
        return ""
    lock = module / LOCK_FILE
    locked = set(locked_providers(module))
    pinned = re.findall(r"/hashicorp/([\w-]+)", toolchain.mirror_installation(lock))
    mirrored = [path.name for path in toolchain.provider_mirror().glob("*/hashicorp/*")]
    spare = [name for name in mirrored if name in toolchain.PROVIDERS and f"hashicorp/{name}" not in locked]
    return toolchain.mirror_installation(
        names=[name for name in pinned if name in toolchain.PROVIDERS] + spare
    )


def _json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _literal(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _literal(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return addresses.literal(value) if isinstance(value, str) else value
