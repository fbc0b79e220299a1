"""Reads a text file that a user brings, however their editor or shell saved it."""

import codecs
import sys
from pathlib import Path

from groundplan.domain.base.errors import Invalid, TooLarge

STANDARD_INPUT = Path("-")

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, most_bytes: int) -> str:
    try:
        if path == STANDARD_INPUT:
            content = sys.stdin.buffer.read(most_bytes + 1)
        else:
            with path.expanduser().open("rb") as file:
                content = file.read(most_bytes + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > most_bytes:
        raise TooLarge(f"{path} is too large. It may have {most_bytes:,} bytes.")
    unmarked = {0: "utf-16-be", 1: "utf-16-le"}.get(content.find(b"\0", 0, 2), "utf-8")
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), unmarked)
    try:
        return content.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{path} line {line}: The text is not UTF-8. Save the file as UTF-8.") from None
