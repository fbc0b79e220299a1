"""The rules that a publisher lays over a module's variables."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults
from groundplan.domain.hcl import check_value, convert
from groundplan.domain.templates.template import Rules, Template, Version
from groundplan.services.platform import Platform
from groundplan.services.templates import templates
from groundplan.wire.templates import VariableRules


def accept(
    platform: Platform, template: Template, given: dict[str, VariableRules], faults: Faults
) -> dict[str, Rules]:
    """Checks what needs no module. Every default is sealed, since only the module can say it is no secret."""
    above = templates.ancestry(platform, template.parents) if any(r.reference for r in given.values()) else {}
    accepted = {}
    for name, rules in given.items():
        if rules.reference and rules.reference.template not in above:
            message = f"{rules.reference.template} is not among the ancestors of the template {template.id}."
            faults.add(f"variables.{name}.reference", message + faults.hint(rules.reference.template, above))
        default = None if rules.default is None else platform.keyring.keep(rules.default, secret=True)
        if default and rules.required:
            faults.add(f"variables.{name}", "A required variable has no default. Give one or the other.")
        accepted[name] = Rules(**{**dict(rules), "default": default})
    return accepted


def fit(platform: Platform, version: Version, faults: Faults) -> None:
    """Checks the rules against the module, and unseals the defaults that are no secrets."""
    known = version.module.variables
    for name, rules in version.rules.items():
        field = f"variables.{name}"
        if name not in known:
            faults.add(field, "The module has no such variable." + faults.hint(name, known))
            continue
        variable = known[name].model_copy(update={"sensitive": known[name].sensitive or rules.sensitive})
        if rules.required is False and variable.required and rules.default is None and not rules.reference:
            faults.add(field, "The module has no default for it, so it is required unless you give one.")
        for index, option in enumerate(rules.options or []):
            for path, message in check_value(variable, option):
                faults.add(f"{field}.options[{index}]{path}", message)
        if rules.options:
            rules.options = [convert(variable.type, option) for option in rules.options]
        if rules.default is not None:
            value = platform.keyring.open(rules.default)
            variable.options = rules.options or variable.options
            for path, message in check_value(variable, value):
                faults.add(f"{field}.default{path}", message)
            rules.default = platform.keyring.keep(
                convert(variable.type, value), variable.sensitive or variable.ephemeral
            )
    if sum(rules.unique for rules in version.rules.values()) > limits.UNIQUE_VARIABLES:
        faults.add("variables", f"At most {limits.UNIQUE_VARIABLES} variables can be unique.")
