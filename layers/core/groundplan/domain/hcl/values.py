"""Checks and compares the values of variables."""

import json
from itertools import islice

from groundplan.domain.base.model import Json
from groundplan.domain.hcl.conversion import MOST_MISMATCHES, Conversion, Mismatch
from groundplan.domain.hcl.literals import write_literal
from groundplan.domain.hcl.normal import typed
from groundplan.domain.hcl.parser import parse_type
from groundplan.domain.hcl.tree import Type
from groundplan.domain.hcl.value_limits import beyond_limits
from groundplan.domain.templates.module_schema import Variable
from groundplan.domain.templates.variables import RuledVariable

_OPTIONS_SHOWN = 20


def check_value(variable: Variable, value: Json, *, drop_unknown: bool = False) -> list[Mismatch]:
    """Everything that is wrong with a value. No message quotes it, nor a path the keys of a secret.

    OpenTofu drops an attribute that an object type lacks. That hides a typing mistake, so it is refused,
    unless `drop_unknown` says that nobody typed the value, as with another resource's output.
    """
    if value is None and not variable.nullable:
        return [Mismatch("", "Must not be null.")] if variable.required else []
    secret = variable.sensitive or variable.ephemeral
    constraint = parse_type(variable.type)
    try:
        given = typed(value)
    except ValueError as error:
        return [Mismatch("", str(error))]
    conversion = Conversion(drop_unknown=drop_unknown, secret=secret)
    converted = conversion.cast(given, constraint).value
    if conversion.mismatches:
        return list(dict.fromkeys(conversion.mismatches))
    if value is None and variable.default is None and not variable.required:
        return []
    if isinstance(variable, RuledVariable) and variable.has_limits:
        beyond = beyond_limits(variable, converted)
        if found := list(dict.fromkeys(islice(beyond, MOST_MISMATCHES))):
            return found
    if variable.options is None:
        return []
    if canonical(constraint, value) in {canonical(constraint, option) for option in variable.options}:
        return []
    if secret:
        return [Mismatch("", "Must be one of the variable's options.")]
    shown = ", ".join(map(write_literal, variable.options[:_OPTIONS_SHOWN]))
    more = len(variable.options) - _OPTIONS_SHOWN
    return [Mismatch("", f"Must be one of {shown}{f' or {more} more' if more > 0 else ''}.")]


def convert(constraint: Type | str, value: Json) -> Json:
    """The value as the module receives it. One that does not fit the type comes back as it is."""
    conversion = Conversion(drop_unknown=True)
    try:
        given = typed(value)
    except ValueError:
        return value
    found = conversion.cast(given, parse_type(constraint) if isinstance(constraint, str) else constraint)
    return value if conversion.mismatches else found.value


def canonical(constraint: Type | str, value: Json) -> str:
    """Equal for two values exactly when the module cannot tell them apart. Python's `1 == True` is not."""
    return json.dumps(convert(constraint, value), sort_keys=True, separators=(",", ":"))
