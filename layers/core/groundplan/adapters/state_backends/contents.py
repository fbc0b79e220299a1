"""The little that the platform needs to know of what a state file holds."""

import json
import re
from typing import NamedTuple

from groundplan.domain.base.model import Json

_SERIAL = re.compile(rb'"serial"\s*:\s*(\d{1,18})')


class Contents(NamedTuple):
    serial: int
    objects: int


def contents(data: bytes) -> Contents | None:
    """None for anything but a state."""

    def trimmed(fields: dict[str, Json]) -> dict[str, Json]:
        # Keeps a state of 100 MB from becoming several times that in memory.
        return {name: fields[name] for name in ("serial", "resources", "mode", "instances") if name in fields}

    try:
        state = json.loads(data, object_hook=trimmed)
        managed = (each for each in state.get("resources") or [] if each["mode"] == "managed")
        found = Contents(state["serial"], sum(len(each.get("instances") or []) for each in managed))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    first = _SERIAL.search(data)
    return found if first and int(first[1]) == found.serial else None


def with_serial(data: bytes, serial: int) -> bytes:
    """Changes nothing else, since writing the JSON again could round a number."""
    return _SERIAL.sub(b'"serial":%d' % serial, data, count=1)
