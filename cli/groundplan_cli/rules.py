"""The rules for a version's variables, from a file and from flags."""

from pathlib import Path
from typing import Annotated

import typer

from groundplan.client.models import VariableRules
from groundplan.domain.base.errors import Invalid, did_you_mean
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError
from groundplan_cli.arguments import untyped

Expose = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Show this variable, and hide all that are not named."),
]

_TEXT_RULES = ("pattern", "derive", "title", "description", "group")


def read_rules_file(path: Path) -> dict[str, Json]:
    """The fields `variables` and `expose` of a request. A file has each variable's rules under its name."""
    from groundplan.adapters.files.variables import read_var_file

    variables = read_var_file(path)
    # A module can have a variable of that name too, and its rules are a mapping.
    fields = {"expose": variables.pop("expose")} if isinstance(variables.get("expose"), list) else {}
    for name, rules in variables.items():
        if name == "expose" and not isinstance(rules, dict):
            raise Invalid(f"{path}: expose takes a list of variables, such as `expose: [name, size]`.")
        if not isinstance(rules, dict):
            raise Invalid(f"{path}: {name} needs its rules, such as `{name}: {{frozen: true}}`.")
        if unknown := [rule for rule in rules if rule not in VariableRules.model_fields]:
            hint = did_you_mean(unknown[0], VariableRules.model_fields)
            if name == "variables" and not hint:
                hint = " Leave out the line `variables:`, and put each variable's name at the top."
            raise Invalid(f"{path}: {name}.{unknown[0]}: There is no such rule.{hint}")
    return {"variables": variables, **fields}


def read_settings(settings: list[tuple[str, str]]) -> dict[str, dict[str, Json]]:
    """From pairs such as `size.max` and `100`. An empty value removes the rule."""
    from groundplan.adapters.files.yaml_values import read_yaml

    found: dict[str, dict[str, Json]] = {}
    for key, text in settings:
        name, _, rule = key.rpartition(".")
        if not name or rule not in VariableRules.model_fields:
            raise Invalid(f"--set takes VARIABLE.RULE=VALUE.{did_you_mean(rule, VariableRules.model_fields)}")
        if not text:
            value = VariableRules.model_fields[rule].default
        elif rule == "default":
            value = untyped(name, text)
        elif rule in _TEXT_RULES:
            value = text
        else:
            try:
                value = read_yaml(text)
            except HclError as error:
                raise Invalid(f"--set {key}: {error}") from None
        found.setdefault(name, {})[rule] = value
    return found
