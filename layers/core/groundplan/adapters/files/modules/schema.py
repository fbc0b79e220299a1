"""Puts a module's schema together."""

from contextlib import suppress
from pathlib import Path

from groundplan.adapters.files.modules.declarations import Declaration, read_declarations
from groundplan.adapters.files.modules.files import bundled_var_files, configuration_files
from groundplan.adapters.files.variables import read_bundled_var_file
from groundplan.adapters.tools.opentofu import evaluate, show_module
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import (
    Attribute,
    Collection,
    HclError,
    Object,
    Primitive,
    Tuple,
    Type,
    check_value,
    convert,
    parse_type,
)
from groundplan.domain.hcl.literals import Reader
from groundplan.domain.templates.module_schema import ModuleSchema, Output, Variable

_SUGGESTIONS = 5


def inspect_module(folder: Path) -> ModuleSchema:
    """Needs no init and no provider, and writes nothing in the folder. Raises Invalid with the cause."""
    try:
        files = configuration_files(folder)
    except OSError as error:
        raise Invalid(f"Cannot read the folder {folder}: {error.strerror}.") from None
    if not files:
        raise Invalid(f"The folder holds no module: it has no .tf or .tofu file.{_modules_below(folder)}")
    bundled = {
        name: value
        for path in bundled_var_files(folder)
        for name, value in read_bundled_var_file(path).items()
    }
    module = show_module(folder).get("root_module", {})
    shown, declared = module.get("variables", {}), read_declarations(files)
    variables = {}
    for order, name in enumerate(name for name in declared | shown if name in shown):
        variable = _variable(name, shown[name], declared.get(name, Declaration()), order)
        if name in bundled:
            _fill(variable, bundled[name])
        if variable.sensitive or variable.ephemeral:
            variable.default = variable.options = None
        variables[name] = variable
    outputs = {name: Output.model_validate(output) for name, output in module.get("outputs", {}).items()}
    return ModuleSchema(variables=variables, outputs=outputs)


def _variable(name: str, shown: dict[str, Json], declared: Declaration, order: int) -> Variable:
    secret = shown.get("sensitive", False) or shown.get("ephemeral", False)
    constraint = _reported_type(shown.get("type", "dynamic"))
    # The defaults inside a secret's type are as secret as its own.
    if "type" in declared.arguments and not secret:
        with suppress(HclError):
            constraint = parse_type(declared.arguments["type"], evaluate)
    nullable = True
    if "nullable" in declared.arguments:
        with suppress(HclError):
            nullable = convert("bool", Reader(declared.arguments["nullable"], evaluate).value()) is not False
    return Variable.model_validate(
        shown
        | {
            "type": str(constraint),
            "nullable": nullable,
            "options": _options(name, declared.conditions),
            "order": order,
        }
    )


def _fill(variable: Variable, value: Json) -> None:
    """Gives a variable the value that the module's own tfvars hold for it."""
    if check_value(variable, value, drop_unknown=True):
        # OpenTofu will not fall back on the default, so a run works only with a value from outside.
        variable.required, variable.default = True, None
    elif value is not None or variable.nullable:
        variable.required, variable.default = False, convert(variable.type, value)


def _reported_type(reported: Json) -> Type:
    if isinstance(reported, str):
        return Primitive("any") if reported == "dynamic" else parse_type(reported)
    kind, inner, *optional = reported
    if kind == "tuple":
        return Tuple(tuple(map(_reported_type, inner)))
    if kind == "object":
        may_lack = optional[0] if optional else []
        return Object(
            tuple(Attribute(name, _reported_type(of), name in may_lack) for name, of in inner.items())
        )
    return Collection(kind, _reported_type(inner))


def _options(name: str, conditions: list[str]) -> list[Json] | None:
    lists = [choices for condition in conditions if (choices := _choices(name, condition))]
    return (
        [choice for choice in lists[0] if all(choice in other for other in lists)] or None if lists else None
    )


def _choices(name: str, condition: str) -> list[Json] | None:
    """The list of a condition that is wholly `contains([...], var.NAME)`."""
    reader = Reader(condition)
    brackets = 1
    while reader.take("("):
        brackets += 1
    if reader.name() != "contains" or not reader.take("("):
        return None
    try:
        choices = reader.value()
    except HclError:
        return None
    if not (reader.take(",") and reader.name() == "var" and reader.take(".") and reader.name() == name):
        return None
    reader.take(",")
    if not all(reader.take(")") for _ in range(brackets)) or reader.peek() or not isinstance(choices, list):
        return None
    return (
        None if any(isinstance(choice, list | dict) for choice in choices) else list(dict.fromkeys(choices))
    )


def _modules_below(folder: Path) -> str:
    files = (path for depth in ("*/", "*/*/") for path in folder.glob(f"{depth}*.tf"))
    below = sorted({str(path.parent.relative_to(folder)) for path in files})
    visible = [name for name in below if not name.startswith(".")][:_SUGGESTIONS]
    return f" Give one of its folders as the path, such as {', '.join(visible)}." if visible else ""
