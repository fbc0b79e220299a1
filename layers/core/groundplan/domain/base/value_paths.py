"""A way into a value, such as `subnets[0]` or `info.id`: a list of keys and indexes."""

import json
import re

from groundplan.domain.base.errors import Invalid, did_you_mean
from groundplan.domain.base.model import Json
from groundplan.domain.base.unknowns import UNKNOWN

ValuePath = list[int | str]

_KEY = re.compile(r"[\w-]+")
_STEP = re.compile(r"""\.(?P<key>[\w-]+)|\[(?P<index>[0-9]{1,7})\]|\[(?P<quoted>"(?:[^"\\]|\\["\\])*")\]""")


def written(path: ValuePath) -> str:
    """As in HCL, to follow the name of an output."""
    return "".join(
        f".{step}"
        if isinstance(step, str) and _KEY.fullmatch(step)
        else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in path
    )


def read(text: str) -> ValuePath | None:
    """The opposite of `written`. None if the text is no path."""
    steps = list(_STEP.finditer(text))
    if "".join(step[0] for step in steps) != text:
        return None
    return [
        int(step["index"]) if step["index"] else step["key"] or json.loads(step["quoted"], strict=False)
        for step in steps
    ]


def part_of(value: Json, path: ValuePath, secret: bool = False) -> Json:
    """Raises Invalid if there is no such part. Of a secret, that tells nothing about what is there."""
    for depth, step in enumerate(path):
        if value == UNKNOWN:
            break
        if isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
            value = value[step]
        elif isinstance(value, dict) and str(step) in value:
            value = value[str(step)]
        else:
            raise Invalid(
                f"It has no part {written(path[: depth + 1])}.{'' if secret else _instead(value, step)}"
            )
    return value


def _instead(value: Json, step: int | str) -> str:
    if isinstance(value, dict):
        return did_you_mean(str(step), value)
    if isinstance(value, list):
        return f" The list there has {len(value)} elements, numbered from 0."
    return " The value there is neither a list nor a map."
