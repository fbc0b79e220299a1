"""Numbers and their text. OpenTofu's have about 150 digits, so none is rounded here on the quiet."""

import re
from decimal import Decimal

# Far beyond any real value, and small enough that writing a number out stays cheap.
DIGITS = 1000

_DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?")


def read_number(text: str) -> int | float | str | None:
    """None if it is no number. A fraction that a float would round stays text, which OpenTofu converts."""
    if len(text) > 2 * DIGITS or not _DECIMAL.fullmatch(text):
        return None
    exact = Decimal(text)
    if not exact:
        return 0
    if abs(exact.adjusted()) > DIGITS:
        return None
    if exact == exact.to_integral_value():
        return int(exact)
    nearest = float(exact)
    return nearest if Decimal(repr(nearest)) == exact else format(exact, "f").rstrip("0")


def number_text(number: int | float) -> str:
    if isinstance(number, int):
        return str(number)
    exact = Decimal(repr(number))
    return str(int(exact)) if number.is_integer() else format(exact, "f")
