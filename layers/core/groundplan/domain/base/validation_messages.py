"""What a person is told when pydantic refuses a value. No message repeats the value, which may be secret."""

from collections.abc import Mapping
from typing import Any

_MAPPING = "Give a mapping of names to values."
_NUMBER = "Give a number."
_WHOLE = "Give a whole number."

# By pydantic's type of error. The names in braces are those of the error's context.
_EXACT = {
    "missing": "It is required.",
    "extra_forbidden": "There is no such field.",
    "greater_than": "It must be more than {gt}.",
    "greater_than_equal": "It must be at least {ge}.",
    "less_than": "It must be less than {lt}.",
    "less_than_equal": "It must be at most {le}.",
    "multiple_of": "It must be a multiple of {multiple_of}.",
    "finite_number": _NUMBER,
    "literal_error": "Choose {expected}.",
    "enum": "Choose {expected}.",
    "union_tag_invalid": "Choose one of {expected_tags} for {discriminator}.",
    "union_tag_not_found": "It needs the field {discriminator}.",
    "string_too_short": "It must have at least {min_length} characters.",
    "string_too_long": "It may have at most {max_length} characters.",
    "string_pattern_mismatch": "This is not in the right form. It must match {pattern}",
    "string_unicode": "It holds a character that is not valid Unicode.",
    "too_short": "It must have at least {min_length} items.",
    "too_long": "It may have at most {max_length} items.",
    "timezone_aware": "Give the time with its timezone, such as 2030-01-31T18:00Z.",
    "json_invalid": "This is not JSON.",
    "none_required": "Leave it out.",
    "recursion_loop": "It is nested too deeply.",
}
# By the first word of the type, as in `int_parsing` and `int_from_float`.
_EXPECTED = {
    "int": _WHOLE,
    "float": _NUMBER,
    "decimal": _NUMBER,
    "bool": "Give true or false.",
    "string": "Give a text.",
    "list": "Give a list.",
    "tuple": "Give a list.",
    "set": "Give a list.",
    "dict": _MAPPING,
    "mapping": _MAPPING,
    "model": _MAPPING,
    "datetime": "Give a date and a time, such as 2030-01-31T18:00Z.",
    "date": "Give a date, such as 2030-01-31.",
    "url": "Give a URL.",
}


def message_of(error: Mapping[str, Any]) -> str:
    """`error` is one of a ValidationError's `errors()`."""
    kind, context = error["type"], error.get("ctx") or {}
    if kind in ("value_error", "assertion_error"):
        # One of our own validators wrote it.
        text = str(error["msg"]).removeprefix("Value error, ").removeprefix("Assertion failed, ")
        return text.rstrip(".") + "."
    if context.get("min_length") == 1:
        return "It must not be empty."
    try:
        return _EXACT[kind].format_map({name: _shown(value) for name, value in context.items()})
    except KeyError:
        return _EXPECTED.get(kind.partition("_")[0], "It is not valid.")


def _shown(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return f"{value:,}" if isinstance(value, int) else str(value)
