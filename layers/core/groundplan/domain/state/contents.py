"""The little that the platform needs to know of a state file, and the one change that it makes to any."""

import hashlib
import json
import re
from functools import cached_property
from typing import Literal, NamedTuple

from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.model import Json

# `opaque` is a state that only tofu can read: an encrypted one, or one from before Terraform 0.12.
Form = Literal["plain", "opaque", "unreadable"]

_SERIAL = re.compile(rb'"serial"\s*:\s*(\d{1,18})')
_LINEAGE = re.compile(rb'"lineage"\s*:\s*"([^"]{1,200})"')
_KEPT = ("serial", "lineage", "resources", "mode", "instances", "outputs", "modules", "encrypted_data")
# Encryption does not compress. In base64, an empty state has about 240 characters, and one with the
# smallest object about 600.
_LONGEST_EMPTY_CIPHERTEXT = 400


class _Summary(NamedTuple):
    form: Form
    serial: int = 0
    objects: int | None = None
    is_blank: bool = False


class Contents:
    """The bytes are parsed only when asked for more than the lineage, since a state may have 100 MB."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    @cached_property
    def lineage(self) -> str | None:
        """The id that tofu gives a state for its whole life. It stands in clear in an encrypted one too."""
        found = _LINEAGE.search(self.data)
        return found[1].decode(errors="replace") if found else None

    @property
    def form(self) -> Form:
        return self._summary.form

    @property
    def serial(self) -> int:
        return self._summary.serial

    @property
    def objects(self) -> int | None:
        """How many managed objects it holds, if that can be read."""
        return self._summary.objects

    @property
    def is_blank(self) -> bool:
        """It is a state, and holds no object, data source or output."""
        return self._summary.is_blank

    @property
    def fingerprint(self) -> str:
        """The same for a version and for each copy or restore of it."""
        return hashlib.sha256(_SERIAL.sub(b"", self.data, count=1)).hexdigest()

    def following(self, other: "Contents | None") -> bytes:
        """These bytes, fit to replace the other state.

        A plain state gets a higher serial, and nothing else is touched, since writing the JSON again could
        round a number. An encrypted one repeats its serial inside, so it stays exactly as it is.
        """
        if self.form != "plain":
            return self.data
        serial = max(self.serial, other.serial if other else 0) + 1
        return _SERIAL.sub(b'"serial":%d' % serial, self.data, count=1)

    def document(self) -> dict[str, Json]:
        if self.form != "plain":
            raise Conflict("The state is encrypted or damaged, so it cannot be read.", code="not_a_state")
        state: dict[str, Json] = json.loads(self.data)
        return state

    @cached_property
    def _summary(self) -> _Summary:
        try:
            state = json.loads(self.data, object_hook=_trimmed)
            serial, first = state["serial"], _SERIAL.search(self.data)
            if first is None or int(first[1]) != serial:
                return _Summary("unreadable")
            if "encrypted_data" in state:
                is_blank = len(state["encrypted_data"]) <= _LONGEST_EMPTY_CIPHERTEXT
                return _Summary("opaque", serial, 0 if is_blank else None, is_blank)
            if "modules" in state:
                return _Summary("opaque", serial)
            blocks = state.get("resources") or []
            objects = sum(len(each.get("instances") or []) for each in blocks if each["mode"] == "managed")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return _Summary("unreadable")
        return _Summary("plain", serial, objects, not (blocks or state.get("outputs")))


def _trimmed(fields: dict[str, Json]) -> dict[str, Json]:
    """Keeps a large state from becoming several times its size in memory. Only an empty object is empty."""
    kept = {name: fields[name] for name in _KEPT if name in fields}
    return kept or ({"": None} if fields else {})
