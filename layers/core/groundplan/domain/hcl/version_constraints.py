"""Version constraints such as `~> 1.8.0`, as modules write them for providers and for OpenTofu."""

import operator
import re

_CONSTRAINT = re.compile(r"\s*(=|!=|>=|<=|>|<|~>)?\s*v?(\d+(?:\.\d+){0,2})\s*")
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}


def satisfies(version: str, constraints: str) -> bool:
    have = tuple(map(int, version.split(".")))
    for constraint in filter(str.strip, constraints.split(",")):
        match = _CONSTRAINT.fullmatch(constraint)
        if not match:
            return False
        written = tuple(map(int, match[2].split(".")))
        bound = (*written, 0, 0)[:3]
        if match[1] == "~>":
            fixed = max(len(written) - 1, 1)
            if have < bound or have[:fixed] != bound[:fixed]:
                return False
        elif not _COMPARISONS[match[1] or "="](have, bound):
            return False
    return True
