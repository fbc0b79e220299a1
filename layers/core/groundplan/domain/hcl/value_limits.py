"""The rules `pattern`, `min` and `max`. On a list, set or map they hold for each element."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from groundplan.domain.base.model import Json
from groundplan.domain.hcl.conversion import Mismatch, path_step
from groundplan.domain.hcl.numbers import read_number
from groundplan.domain.hcl.tree import ANY, NUMBER, STRING, Collection, Type
from groundplan.domain.templates.variables import RuledVariable


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> SchemaValidator:
    # Like OpenTofu's own, this engine takes linear time, so no pattern and no value can hang a request.
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


def _whole(pattern: str) -> SchemaValidator:
    return _matcher(rf"\A(?:{pattern})\z")


def pattern_fault(pattern: str) -> str | None:
    try:
        # By itself too, since `a)|(b` would compile inside the anchors, and escape them.
        _matcher(pattern)
        _whole(pattern)
    except SchemaError as error:
        cause = str(error).splitlines()[-1].rpartition("rror: ")[2].strip().rstrip(".")
        return f"It is not a regular expression as OpenTofu's regex() takes them: {cause}."
    return None


def holds_text(constraint: Type) -> bool:
    return _element_type(constraint) in (STRING, ANY)


def holds_numbers(constraint: Type) -> bool:
    return _element_type(constraint) in (NUMBER, ANY)


def _element_type(constraint: Type) -> Type:
    return _element_type(constraint.element) if isinstance(constraint, Collection) else constraint


def beyond_limits(variable: RuledVariable, value: Json) -> Iterator[Mismatch]:
    """`value` must have been converted to the variable's type."""
    for path, element in _elements(value, "", variable.secret):
        if variable.pattern_in_words and not _matches(variable.pattern or "", element):
            yield Mismatch(path, variable.pattern_in_words)
        if variable.range_in_words and not _is_in_range(variable, element):
            yield Mismatch(path, variable.range_in_words)


def _elements(value: Json, path: str, secret: bool) -> Iterator[tuple[str, Json]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _elements(item, path + path_step(index, secret), secret)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _elements(item, path + path_step(key, secret), secret)
    else:
        yield path, value


def _matches(pattern: str, element: Json) -> bool:
    return isinstance(element, str) and _whole(pattern).isinstance_python(element)


def _is_in_range(variable: RuledVariable, element: Json) -> bool:
    # A number that is too exact for a float travels as text.
    number = read_number(element) if isinstance(element, str) else element
    if number is None or isinstance(number, bool):
        return False
    exact = Decimal(str(number))
    is_too_low = variable.min is not None and exact < Decimal(str(variable.min))
    is_too_high = variable.max is not None and exact > Decimal(str(variable.max))
    return not (is_too_low or is_too_high)
