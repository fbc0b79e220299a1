"""Reads the parts of a plan's JSON, which nothing has validated."""

import re

from groundplan.domain.base.model import Json

_MODULE_STEP = re.compile(r'module\.([^.\[]+)(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?')


def part(value: Json, *path: str) -> dict[str, Json]:
    """The map at a path, or an empty one."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def maps(value: Json) -> list[dict[str, Json]]:
    return [item for item in items(value) if isinstance(item, dict)]


def text(value: Json) -> str:
    return value if isinstance(value, str) else ""


def is_hidden(value: Json) -> bool:
    """Whether the runner's redaction has replaced it."""
    return isinstance(value, str) and value.startswith("(sensitive")


def last_module_call(address: str) -> tuple[str, str]:
    """`module.a[0].module.b["x"]` is the call `b` in `module.a[0]`. Returns both, the caller first."""
    steps = list(_MODULE_STEP.finditer(address))
    if not steps:
        return "", ""
    return address[: steps[-1].start()].removesuffix("."), steps[-1][1]
