"""A blueprint's definition in YAML, and the faults that show without looking at any template."""

import re

from pydantic import Field, ValidationError

from groundplan.adapters.files.manifests.yaml_rows import entry_lines
from groundplan.adapters.files.yaml_values import read_yaml
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, Invalid
from groundplan.domain.base.model import Body, Json
from groundplan.domain.base.validation_messages import message_of
from groundplan.domain.blueprints import substitution
from groundplan.domain.blueprints.blueprint import Definition, Part
from groundplan.domain.hcl import HclError, check_value, convert, parse_type, value_limits
from groundplan.domain.templates.variables import RuledVariable

_SECTIONS = ("description", "variables", "resources")
_MOST_VARIABLES = 200


class _Declared(Body):
    type: str = Field(default="string", max_length=5000)
    default: Json = None
    description: str = Field(default="", max_length=2000)
    title: str | None = Field(default=None, max_length=100)
    group: str | None = Field(default=None, max_length=100)
    sensitive: bool = False
    options: list[Json] | None = Field(default=None, min_length=1, max_length=1000)
    pattern: str | None = Field(default=None, max_length=1000)
    min: int | float | None = Field(default=None, allow_inf_nan=False)
    max: int | float | None = Field(default=None, allow_inf_nan=False)


def read_definition(text: str, faults: Faults) -> Definition:
    """Leaves out what has a fault, so that the rest can be checked further."""
    text = text.lstrip("\ufeff")
    try:
        content = read_yaml(text)
    except HclError as error:
        raise Invalid.field(f"line {error.line}", str(error)) from None
    if not (
        isinstance(content, dict) and isinstance(content.get("resources"), list) and content["resources"]
    ):
        raise Invalid.field("definition", "It must hold `resources:`, with a list of resources under it.")
    declared = content.get("variables") or {}
    if not isinstance(declared, dict) or len(declared) > _MOST_VARIABLES:
        raise Invalid.field("variables", f"It must map at most {_MOST_VARIABLES} names to their rules.")
    if len(content["resources"]) > limits.FORECAST_MEMBERS:
        raise Invalid.field("resources", f"A blueprint holds at most {limits.FORECAST_MEMBERS} entries.")
    for name in (name for name in content if name not in _SECTIONS):
        faults.add(name, f"There is no such section.{faults.hint(name, _SECTIONS)}")
    definition = Definition(description=str(content.get("description") or "")[:2000])
    for order, (name, rules) in enumerate(declared.items()):
        # One with a fault stays known, so that its uses are no further faults.
        found = _variable(f"variables.{name}", name, rules, faults) or RuledVariable()
        definition.variables[name] = found.model_copy(update={"order": order})
    for line, item in zip(entry_lines(text), content["resources"], strict=False):
        if not isinstance(item, dict):
            faults.add(f"line {line}", "It must be a mapping with a name and a template.")
            continue
        part = Part(line=line, when=item.pop("when", True), fields={})
        part.fields = item
        _check_substitutions(definition, part, faults)
        definition.parts.append(part)
    return definition


def _variable(field: str, name: str, rules: Json, faults: Faults) -> RuledVariable | None:
    if not re.fullmatch(r"[A-Za-z_][\w-]{0,99}", name):
        faults.add(field, "A name has letters, digits, `_` and `-`, and does not start with a digit.")
    try:
        declared = _Declared.model_validate({} if rules is None else rules)
        constraint = parse_type(declared.type)
    except HclError as error:
        faults.add(f"{field}.type", str(error))
        return None
    except ValidationError as error:
        for each in error.errors():
            rule = str(each["loc"][0]) if each["loc"] else ""
            known = {
                "extra_forbidden": f"There is no such rule.{faults.hint(rule, _Declared.model_fields)}",
                "model_type": "Write its rules as a mapping, such as {type: number, default: 20}.",
            }
            faults.add(f"{field}.{rule}".rstrip("."), known.get(each["type"], message_of(each)))
        return None
    if declared.pattern is not None and (fault := value_limits.pattern_fault(declared.pattern)):
        faults.add(f"{field}.pattern", fault)
        return None
    required = "default" not in declared.model_fields_set
    variable = RuledVariable(
        **{**dict(declared), "type": str(constraint)}, required=required, nullable=not required
    )
    if declared.min is not None and declared.max is not None and declared.min > declared.max:
        faults.add(f"{field}.min", f"It is above `max`, which is {declared.max}.")
    if variable.sensitive and (variable.default is not None or variable.options):
        faults.add(
            field, "Anyone can read a definition, so a sensitive variable has no default and no options."
        )
    for index, option in enumerate(variable.options or []):
        for path, message in check_value(variable, option):
            faults.add(f"{field}.options[{index}]{path}", message)
    for path, message in [] if required else check_value(variable, variable.default):
        faults.add(f"{field}.default{path}", message)
    variable.default = convert(constraint, variable.default)
    variable.options = variable.options and [convert(constraint, each) for each in variable.options]
    return variable


def _check_substitutions(definition: Definition, part: Part, faults: Faults) -> None:
    known = [substitution.NAME, *(substitution.VARIABLE + name for name in definition.variables)]
    for field, value in (*part.fields.items(), ("when", part.when)):
        place = f"line {part.line}, {field}"
        for expression in substitution.expressions(value):
            if expression.startswith("${"):
                faults.add(place, "A `${` is never closed. Write `$${` for the text itself.")
            elif expression not in known:
                advice = faults.hint(expression, known) or " Write `$${` for the text itself."
                faults.add(place, f"There is nothing to put for ${{{expression[:100]}}}.{advice}")
            elif field == "template":
                faults.add(place, "A template is named outright, so that it can be checked.")
            elif expression in definition.secrets and not (field == "variables" and isinstance(value, dict)):
                faults.add(place, f"${{{expression}}} is sensitive, so it can only go into a variable.")
    condition = substitution.whole(part.when) or ""
    variable = definition.variables.get(condition.removeprefix(substitution.VARIABLE))
    if not (
        isinstance(part.when, bool)
        or (variable and variable.type == "bool")
        or (condition and condition not in known)
    ):
        faults.add(f"line {part.line}, when", "It must be true, false, or a variable of the type bool.")
