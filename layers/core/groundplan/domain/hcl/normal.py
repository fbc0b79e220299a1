"""A JSON value as OpenTofu holds it: text in one normal form, and whole numbers as integers."""

import math
import unicodedata
from typing import NamedTuple

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json
from groundplan.domain.hcl.numbers import DIGITS, number_text
from groundplan.domain.hcl.tree import Type, type_of

_TOO_LARGE = 10 ** (DIGITS + 1)


class Typed(NamedTuple):
    value: Json
    type: Type


def typed(value: Json) -> Typed:
    """Raises ValueError for what OpenTofu cannot hold."""
    normal = _normal(value, 0)
    return Typed(normal, type_of(normal))


def _normal(value: Json, depth: int) -> Json:
    if isinstance(value, str):
        if value.isascii():
            return value
        try:
            value.encode()
        except UnicodeEncodeError:
            raise ValueError("Holds text that is not valid Unicode.") from None
        return unicodedata.normalize("NFC", value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError("Holds NaN or Infinity, which are not numbers in OpenTofu.")
        return int(number_text(value)) if value.is_integer() else value
    if value is None or isinstance(value, int):
        if value and abs(value) >= _TOO_LARGE:
            raise ValueError(f"Holds a number of more than {DIGITS} digits.")
        return value
    if depth >= limits.NESTING:
        raise ValueError(f"Is nested more than {limits.NESTING} levels deep.")
    if isinstance(value, list | tuple):
        return [_normal(item, depth + 1) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {_normal(key, depth): _normal(item, depth + 1) for key, item in value.items()}
    raise ValueError("Must be a JSON value.")
