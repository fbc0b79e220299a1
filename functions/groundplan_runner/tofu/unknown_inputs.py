"""Lets a forecast plan a module whose inputs another resource has yet to produce.

A root variable cannot be unknown, and a module's output can. So a small module is added that converts each
such value to its variable's type, and the root module's files are changed to read it from there. Addresses,
`path.module`, the backend and the state stay as they are. The changed files are never applied.
"""

import json
from pathlib import Path

from groundplan.adapters.files.modules.files import configuration_files
from groundplan.adapters.files.modules.references import replace_variables, without_variables
from groundplan.domain.base.model import Json
from groundplan.domain.base.unknowns import UNKNOWN
from groundplan.domain.hcl import write_literal
from groundplan.wire.jobs import PlanTask
from groundplan_runner.context import TaskFailed
from groundplan_runner.environment import write_private
from groundplan_runner.tofu.dependencies import Dependencies
from groundplan_runner.tofu.plan_json import PlanJson

_CALL = "groundplan_unknown"
_FOLDER = f".terraform/modules/{_CALL}"


def make_unknown(module: Path, task: PlanTask) -> PlanTask:
    """Gives the task without those variables, since the module no longer declares them."""
    if not task.unknown:
        return task
    # A provider takes an unknown setting for one that is not set, and plans for another region unawares.
    if reaching := sorted(Dependencies(module).variables_of_providers() & task.unknown.keys()):
        raise TaskFailed(
            f"A provider's settings depend on the variable {reaching[0]}, whose value is not known yet."
        )
    stand_ins = {name: f"value_{number}" for number, name in enumerate(task.unknown)}
    for path in configuration_files(module):
        _rewrite(path, {name: f"module.{_CALL}.{each}" for name, each in stand_ins.items()})
    _add_module(module, task, stand_ins)
    known = {name: value for name, value in task.variables.items() if name not in task.unknown}
    return task.model_copy(update={"variables": known})


def hide_added_module(plan: PlanJson) -> None:
    """From policies, which may limit where modules come from."""
    plan.get("configuration", {}).get("root_module", {}).get("module_calls", {}).pop(_CALL, None)


def _rewrite(path: Path, expressions: dict[str, str]) -> None:
    text = path.read_text("utf-8-sig", "replace")
    if path.suffix == ".json":
        content = _in_json(json.loads(text), expressions)
        declared = content.get("variable", [])
        for group in declared if isinstance(declared, list) else [declared]:
            for name in expressions:
                group.pop(name, None)
        changed = json.dumps({kind: blocks for kind, blocks in content.items() if blocks})
    else:
        changed = replace_variables(without_variables(text, expressions), expressions)
    if changed != text:
        write_private(path, changed)


def _in_json(node: Json, expressions: dict[str, str]) -> Json:
    if isinstance(node, dict):
        return {_in_json(key, expressions): _in_json(item, expressions) for key, item in node.items()}
    if isinstance(node, list):
        return [_in_json(item, expressions) for item in node]
    return replace_variables(node, expressions, in_json=True) if isinstance(node, str) else node


def _add_module(module: Path, task: PlanTask, stand_ins: dict[str, str]) -> None:
    blocks, arguments = [], []
    for name, stand_in in stand_ins.items():
        sensitive = write_literal(name in task.sensitive)
        blocks.append(
            f'variable "{stand_in}" {{\n  type = {task.unknown[name]}\n  sensitive = {sensitive}\n}}'
        )
        blocks.append(f'output "{stand_in}" {{\n  value = var.{stand_in}\n  sensitive = {sensitive}\n}}')
        # An unknown text is known not to be null, which gets past `count = var.id != null ? 1 : 0`.
        is_text = task.unknown[name] == "string"
        arguments.append(f"  {stand_in} = {'uuid()' if is_text else _expression(task.variables[name])}")
    (module / _FOLDER).mkdir(parents=True)
    write_private(module / _FOLDER / "main.tf", "\n".join([*blocks, ""]))
    call = [f'module "{_CALL}" {{', f'  source = "./{_FOLDER}"', *arguments, "}", ""]
    write_private(module / f"{_CALL}.tf", "\n".join(call))
    # `init` installs no module, so this one is listed as installed.
    manifest = module / ".terraform/modules/modules.json"
    calls = json.loads(manifest.read_bytes())["Modules"] if manifest.is_file() else []
    calls.append({"Key": _CALL, "Source": f"./{_FOLDER}", "Dir": _FOLDER})
    write_private(manifest, json.dumps({"Modules": calls}))


def _expression(value: Json) -> str:
    """`uuid()` is unknown while planning, and what `jsondecode` makes of it can be of any type."""
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{write_literal(key)} = {_expression(item)}" for key, item in value.items())
            + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(_expression, value)) + "]"
    return "jsondecode(uuid())" if value == UNKNOWN else write_literal(value)
