"""Checks a version's rules against each other and against its module."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults
from groundplan.domain.base.ids import canonical
from groundplan.domain.hcl import ANY, STRING, check_value, convert, parse_type, value_limits
from groundplan.domain.templates import conventions
from groundplan.domain.templates.template import Template, Version
from groundplan.domain.templates.variables import RuledVariable, Rules
from groundplan.services.platform import Platform
from groundplan.services.templates import templates

_UNKNOWN = "The module has no such variable."
_NO_WAY_TO_GIVE = (
    "It needs a value, and nobody could give it one. "
    "Give it a default, an ancestor's output or `derive`, or let people set it."
)


class Misfit(NamedTuple):
    # The rule that must give way if it was only carried over.
    rule: str
    # To be appended to the variable's field.
    path: str
    message: str
    # Of `options`, the one that does not fit.
    position: int | None = None


def _of(rule: str, message: str) -> Misfit:
    return Misfit(rule, f".{rule}", message)


def contradictions(
    platform: Platform, rules: Rules, template: str, above: Collection[str], faults: Faults
) -> Iterator[Misfit]:
    """What is wrong whatever the module. `above` names the template's ancestors."""
    if rules.default and rules.required:
        yield Misfit("required", "", "A required variable has no default. Give one or the other.")
    if rules.pattern is not None and (fault := value_limits.pattern_fault(rules.pattern)):
        yield _of("pattern", fault)
    if rules.min is not None and rules.max is not None and rules.min > rules.max:
        yield _of("min", f"It is above `max`, which is {rules.max}.")
    if rules.reference and platform.store.get(Template, rules.reference.template) is None:
        yield _of("reference", templates.unknown(platform, rules.reference.template))
    if rules.derive is not None:
        if rules.default or rules.reference:
            yield _of("derive", "A derived variable has no default and no reference. Give one or the other.")
        if conventions.has_stray_brace(rules.derive):
            yield _of("derive", "A brace must enclose `name` or a template, as in {environment}-{name}.")
        for name in conventions.placeholders(rules.derive):
            if name != conventions.OWN_NAME and name not in above:
                message = f"{name} is not among the ancestors of the template {template}."
                yield _of("derive", message + faults.hint(name, above))


def fit(platform: Platform, version: Version, faults: Faults) -> list[str]:
    """Checks the rules against the module, and unseals the defaults that are no secrets.

    A misfit is a fault, unless its rule was carried over. That rule is dropped, and a warning is returned.
    """
    above = templates.ancestry(platform, templates.find(platform, version.template).parents)
    warnings = [*_fit_expose(version, faults), *_fit_rules(platform, version, above, faults)]
    for name in version.module.variables:
        variable = version.ruled(name)
        if not _is_out_of_reach(variable, above):
            continue
        rules = version.rules.get(name, Rules())
        is_left_out = version.expose is not None and name not in version.expose
        is_by_own_expose = is_left_out and not version.expose_from
        is_by_own_rule = not rules.is_settable and not version.rules_from
        if is_by_own_expose or is_by_own_rule:
            faults.add(f"variables.{name}", _NO_WAY_TO_GIVE)
            continue
        rules.hidden = False
        rules.locked = False
        if is_left_out:
            version.expose = [*(version.expose or ()), name]
        warnings.append(f"The variable {name} needs a value, so people can set it now. Review its rules.")
    if sum(rules.unique for rules in version.rules.values()) > limits.UNIQUE_VARIABLES:
        faults.add("variables", f"At most {limits.UNIQUE_VARIABLES} variables can be unique.")
    # From here on they are its own.
    version.rules_from = None
    version.expose_from = None
    return warnings


def _asks_for_reference(variable: RuledVariable, above: Collection[str]) -> bool:
    """No ancestor answers its rule `reference`, so people choose the source."""
    return variable.reference is not None and variable.reference.template not in above


def _is_out_of_reach(variable: RuledVariable, above: Collection[str]) -> bool:
    if _asks_for_reference(variable, above):
        return variable.hidden
    return variable.needs_value and not variable.is_settable


def _fit_expose(version: Version, faults: Faults) -> Iterator[str]:
    known = version.module.variables
    for name in (name for name in version.expose or () if name not in known):
        if version.expose_from:
            yield f"The variable {name}, which version {version.expose_from} exposes, is gone." + faults.hint(
                name, known
            )
        else:
            faults.add("expose", f'The module has no variable "{name[:100]}".' + faults.hint(name, known))
    if version.expose is not None and version.expose_from:
        version.expose = [name for name in version.expose if name in known]


def _fit_rules(platform: Platform, version: Version, above: Collection[str], faults: Faults) -> Iterator[str]:
    known, earlier = version.module.variables, version.rules_from
    for name, rules in list(version.rules.items()):
        if name not in known and earlier:
            del version.rules[name]
            hint = faults.hint(name, known)
            yield f"The rules of {name} in version {earlier} are dropped. {_UNKNOWN}{hint}"
            continue
        if name not in known:
            faults.add(f"variables.{name}", _UNKNOWN + faults.hint(name, known))
            continue
        # One at a time, since dropping one rule can make another fit, or stop fitting.
        while earlier and (misfit := next(_misfits(platform, version, name, above, faults), None)):
            _drop(rules, misfit)
            path = misfit.path or f".{misfit.rule}"
            yield f"The rule {name}{path} of version {earlier} is dropped. {misfit.message}"
        for misfit in _misfits(platform, version, name, above, faults):
            faults.add(f"variables.{name}{misfit.path}", misfit.message)
        _convert(platform, version, name)


def _drop(rules: Rules, misfit: Misfit) -> None:
    """Of `options`, the others still hold."""
    if misfit.position is not None and rules.options:
        del rules.options[misfit.position]
        rules.options = rules.options or None
    else:
        setattr(rules, misfit.rule, None)


def _misfits(
    platform: Platform, version: Version, name: str, above: Collection[str], faults: Faults
) -> Iterator[Misfit]:
    rules, declared = version.rules[name], version.module.variables[name]
    if found := list(contradictions(platform, rules, version.template, above, faults)):
        yield from found
        return
    variable, constraint = version.ruled(name), parse_type(declared.type)
    if rules.pattern is not None and not value_limits.holds_text(constraint):
        yield _of("pattern", f"It holds for text, and the variable's type is {declared.type[:100]}.")
    for rule in ("min", "max"):
        if getattr(rules, rule) is not None and not value_limits.holds_numbers(constraint):
            yield _of(rule, f"It holds for numbers, and the variable's type is {declared.type[:100]}.")
    if rules.derive is not None and constraint not in (STRING, ANY):
        yield _of("derive", f"It gives text, and the variable's type is {declared.type[:100]}.")
    if rules.derive is not None and variable.secret:
        yield _of("derive", "A name that anyone can work out is no secret, and the variable is sensitive.")
    lacks_value = variable.needs_value or (variable.required and _asks_for_reference(variable, above))
    if rules.required is False and declared.required and lacks_value:
        yield Misfit(
            "required", "", "The module has no default for it, so it is required unless you give one."
        )
    # An option must also be one of those that the module's own validation lists.
    as_declared = variable.model_copy(update=declared.model_dump(include={"options", "required", "default"}))
    for index, option in enumerate(rules.options or []):
        for path, message in check_value(as_declared, option):
            yield Misfit("options", f".options[{index}]{path}", message, index)
    if rules.default is not None:
        as_declared.options = variable.options
        for path, message in check_value(as_declared, platform.keyring.open(rules.default)):
            yield Misfit("default", f".default{path}", message)


def _convert(platform: Platform, version: Version, name: str) -> None:
    rules, variable = version.rules[name], version.ruled(name)
    if rules.options:
        rules.options = [convert(variable.type, option) for option in rules.options]
    if rules.default is not None:
        given = platform.keyring.open(rules.default)
        value = convert(variable.type, given)
        if canonical(value) != canonical(given) or variable.secret != rules.default.secret:
            rules.default = platform.keyring.keep(value, variable.secret)
