"""The order of versions' labels."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# Leading zeros are allowed, so that 2025.01.15 sorts with 2024.10.15.
SEMANTIC = re.compile(
    r"[vV]?(\d{1,20})\.(\d{1,20})\.(\d{1,20})(?:-([0-9A-Za-z.-]{1,64}))?(?:\+[0-9A-Za-z.-]+)?", re.ASCII
)


class Rank(NamedTuple):
    """Semantic Versioning's precedence, except that every release is above every pre-release."""

    is_release: bool
    numbers: tuple[int, ...]
    # For each identifier: whether it is a word, its number, and its text.
    pre_release: tuple[tuple[bool, int, str], ...]


def rank(label: str) -> Rank | None:
    """None for a label that is no semantic version."""
    if (match := SEMANTIC.fullmatch(label)) is None:
        return None
    parts = match[4].split(".") if match[4] else []
    return Rank(
        is_release=not parts,
        numbers=tuple(map(int, match.groups()[:3])),
        pre_release=tuple((False, int(part), "") if part.isdigit() else (True, 0, part) for part in parts),
    )


def by_preference(newest_first: Iterable[str]) -> list[str]:
    """The semantic versions from the highest down, then the other labels. Equals stay in their order."""
    ranks = {label: rank(label) for label in newest_first}
    semantic = {label: found for label, found in ranks.items() if found}
    highest_first = sorted(semantic, key=semantic.__getitem__, reverse=True)
    return highest_first + [label for label in ranks if label not in semantic]
