"""Finds known secrets in text and in values. The runner has its own masking, for streams and plans."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from groundplan.domain.base.model import Json

MASK = "***"
# Anything shorter matches by chance, and its context would give it away.
_SHORTEST = 6
_SECRET_KEY = re.compile(r"pass|secret|token|key|credential|connection", re.IGNORECASE)

# Stands in for an id that is a secret.
SECRET_ID = "(sensitive)"
NOT_AN_ID = f"{SECRET_ID} is only how a secret id reads. Give the id itself."
# These are imported by their very value. A Spec's ids name the type between colons.
_ID_IS_SECRET = re.compile(r"(^|[.:])random_(password|bytes)[.:]")


def has_secret_id(address: str) -> bool:
    return _ID_IS_SECRET.search(address) is not None


class Masker:
    """Replaces each secret as it is written, escaped for JSON or a URL, in base64, or line by line."""

    def __init__(self, secrets: Iterable[Json], by_line: bool = True) -> None:
        forms = {form for secret in secrets for text in texts_in(secret) for form in _forms(text, by_line)}
        self._forms = sorted(forms, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text


def texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif value is not None:
        yield str(value)


def distinctive_parts(secret: Json) -> Iterator[str]:
    """The parts of a secret that can stand nowhere else by chance.

    That leaves out a short text, a single word such as `postgres`, and the host or user beside a password.
    """
    for part in list(_under_secret_keys(secret)) or texts_in(secret):
        text = part.strip()
        is_word = text.isalpha() and (text.islower() or text.istitle())
        if len(text) >= (14 if is_word else 8):
            yield text


def _under_secret_keys(value: Json) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _under_secret_keys(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from texts_in(item) if _SECRET_KEY.search(key) else _under_secret_keys(item)


def _forms(text: str, by_line: bool) -> Iterator[str]:
    if len(text) >= _SHORTEST:
        yield from (text, json.dumps(text)[1:-1], quote(text, safe=""))
        yield base64.b64encode(text.encode()).decode().rstrip("=")
    if by_line:
        yield from (line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST)
