"""Naming conventions: the text of a `derive` rule, such as `{environment}-{name}`."""

import re
from collections.abc import Callable

OWN_NAME = "name"

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def placeholders(convention: str) -> list[str]:
    return _PLACEHOLDER.findall(convention)


def has_stray_brace(convention: str) -> bool:
    return bool({"{", "}"} & set(_PLACEHOLDER.sub("", convention)))


def fill(convention: str, name_of: Callable[[str], str]) -> str:
    """A name that holds braces stays text, since what was filled in is not read again."""
    return _PLACEHOLDER.sub(lambda placeholder: name_of(placeholder[1]), convention)
