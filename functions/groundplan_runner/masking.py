"""Known secrets, in every form in which a tool is likely to print them."""

import base64
import json
import threading
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from groundplan.domain.base.model import Json

MASK = "***"
# Masking anything shorter would make a log unreadable, and give the value away by its context.
SHORTEST = 4
# A part of a secret, or a secret inside a longer value, must be this long not to match by chance.
DISTINCT = 6
TRIVIAL = frozenset({"true", "false", "null", "none"})


class Secrets:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._in_logs = _Forms()
        self._in_values = _Forms()
        # Every secret in the order in which it was added, with its `logs_only`.
        self.added: list[tuple[Json, bool]] = []

    def add(self, secret: Json, *, logs_only: bool = False) -> None:
        """`logs_only` is for what is marked sensitive but may be public elsewhere, such as a host name."""
        found = {form for text in _texts(secret) for form in _forms(text)}
        with self._lock:
            self.added.append((secret, logs_only))
            self._in_logs.add(found)
            if not logs_only:
                self._in_values.add(found)

    def mask(self, text: str) -> str:
        with self._lock:
            return _replaced(text, self._in_logs.spans(text))

    def mask_start(self, text: str) -> tuple[str, str]:
        """Masks a stream's text so far, and returns apart the end that may yet turn out to be a secret."""
        if not text:
            return "", ""
        with self._lock:
            spans = self._in_logs.spans(text)
            cut = min((_unfinished(text, form) for form in self._in_logs.all), default=len(text))
        cut = next((start for start, end in spans if start < cut < end), cut)
        return _replaced(text[:cut], [span for span in spans if span[1] <= cut]), text[cut:]

    def found_in(self, value: Json) -> bool:
        """Whether any key or leaf holds a secret, leaving aside those that are masked only in logs."""
        if not self._in_values.all or value is None or isinstance(value, bool):
            return False
        if isinstance(value, dict):
            return any(self.found_in(key) or self.found_in(item) for key, item in value.items())
        if isinstance(value, list):
            return any(self.found_in(item) for item in value)
        text = str(value)
        return text in self._in_values.all or any(
            len(form) >= DISTINCT and form in text for form in self._in_values.candidates(text)
        )


class _Forms:
    def __init__(self) -> None:
        self.all: set[str] = set()
        self._by_start: dict[str, list[str]] = {}

    def add(self, forms: set[str]) -> None:
        for form in forms - self.all:
            self._by_start.setdefault(form[:SHORTEST], []).append(form)
        self.all |= forms

    def candidates(self, text: str) -> Iterable[str]:
        """Trying every form is quickest, until a resource has thousands of generated passwords."""
        if len(self.all) < min(500, 4 * len(text)):
            return self.all
        starts = {text[at : at + SHORTEST] for at in range(len(text))}
        return [form for start in starts & self._by_start.keys() for form in self._by_start[start]]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Overlapping secrets merge, so that masking one leaves nothing of the other."""
        found = []
        for form in self.candidates(text):
            start = text.find(form)
            while start >= 0:
                found.append((start, start + len(form)))
                start = text.find(form, start + 1)
        merged: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if merged and start < merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            else:
                merged.append((start, end))
        return merged


def _replaced(text: str, spans: list[tuple[int, int]]) -> str:
    parts = []
    position = 0
    for start, end in spans:
        parts += [text[position:start], MASK]
        position = end
    return "".join(parts) + text[position:]


def _unfinished(text: str, form: str) -> int:
    """Where the longest end of `text` that begins `form` starts."""
    start = text.find(form[0], max(0, len(text) - len(form) + 1))
    while start >= 0:
        if form.startswith(text[start : start + 16]) and form.startswith(text[start:]):
            return start
        start = text.find(form[0], start + 1)
    return len(text)


def _texts(secret: Json, *, part: bool = False) -> Iterator[str]:
    if isinstance(secret, dict | list):
        leaves = secret.values() if isinstance(secret, dict) else secret
        inner = [text for leaf in leaves for text in _texts(leaf, part=True)]
        yield from inner
        if inner and not part:
            yield json.dumps(secret, separators=(",", ":"), sort_keys=True, ensure_ascii=False, default=str)
    elif isinstance(secret, str):
        if len(secret.strip()) >= SHORTEST and secret.strip().lower() not in TRIVIAL:
            yield from {secret, secret.strip()}
    elif type(secret) in (int, float) and len(str(secret)) >= (DISTINCT if part else SHORTEST):
        yield str(secret)


def _forms(text: str) -> set[str]:
    """The text itself; escaped for JSON, Go, HCL and URLs; line by line; and in base64."""
    raw = text.encode(errors="replace")
    escaped = json.dumps(text, ensure_ascii=False)[1:-1]
    go_escaped = escaped.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")
    forms = {text, escaped, go_escaped, json.dumps(text)[1:-1], json.dumps(go_escaped)[1:-1]}
    forms.add(escaped.replace("${", "$${").replace("%{", "%%{"))
    forms |= {quote(raw), quote(raw, safe=""), quote_plus(raw)}
    encoded = base64.b64encode(raw).decode()
    # Tools prefix or indent each line, and `base64` wraps its own.
    parts = {line.strip() for line in text.splitlines()}
    parts |= {encoded[start : start + 76] for start in range(0, min(len(encoded), 7600), 76)}
    for offset in range(3):
        # Inside a longer text a secret has one of three encodings, less the characters it shares.
        shifted = base64.b64encode(bytes(offset) + raw).decode()
        inner = shifted[(offset * 8 + 5) // 6 : (offset + len(raw)) * 8 // 6]
        parts |= {inner, inner.replace("+", "-").replace("/", "_")}
    return forms | {encoded} | {part for part in parts if len(part) >= DISTINCT + 2}
