"""Reads a text file that a user brings, however their editor or shell saved it."""

import sys
from pathlib import Path

from groundplan.domain.base.errors import Invalid, TooLarge

STANDARD_INPUT = Path("-")


def decode_text(content: bytes, name: str) -> str:
    """The one place where the bytes of a user's file become text. `name` is for the error."""
    # Imported here, because most API requests and commands read no file.
    from charset_normalizer import from_bytes

    # With an empty sample the library judges by the byte order mark and by which encoding is valid, and
    # not by how natural the text looks. By looks, it reads a password such as "§a_0))ZX*b" wrongly.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise Invalid(
            f"{name} is not text in UTF-8, Windows-1252, or UTF-16 with a byte order mark. Save it as UTF-8."
        )
    return str(match).lstrip("\ufeff")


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
        raise TooLarge(f"{path} is too large: it is larger than {most_bytes:,} bytes.")
    return decode_text(content, str(path))
