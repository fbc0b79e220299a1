"""One page of a list, and the cursor that continues it."""

import base64
import binascii
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Model
from groundplan.domain.base.paging import Items

T = TypeVar("T")
V = TypeVar("V", bound=Model)

_MARK = "at:"


def to_cursor(position: str) -> str:
    return base64.urlsafe_b64encode((_MARK + position).encode()).decode().rstrip("=")


def from_cursor(cursor: str | None) -> str:
    if not cursor:
        return ""
    try:
        text = base64.urlsafe_b64decode(cursor + "===").decode()
    except (binascii.Error, ValueError):
        text = ""
    if not text.startswith(_MARK) or len(text.encode()) > 1000:
        raise bad_cursor()
    return text.removeprefix(_MARK)


def bad_cursor() -> Invalid:
    return Invalid.field("cursor", "This is not a cursor of this list. Pass the `next` of the last page.")


@dataclass
class Page(Generic[T]):
    items: list[T]
    positions: list[str]
    next: str | None

    @classmethod
    def of(
        cls, by_position: dict[str, T], limit: int, cursor: str | None, descending: bool = False
    ) -> "Page[T]":
        """A page of something that is already in memory."""
        after = from_cursor(cursor)
        later = (each for each in by_position if not after or (each < after if descending else each > after))
        positions = sorted(later, reverse=descending)
        shown = positions[:limit]
        more = len(positions) > limit
        return cls([by_position[p] for p in shown], shown, to_cursor(shown[-1]) if more else None)

    def show(self, view: Callable[[T], V]) -> Items[V]:
        """Ends the page early if the reply would grow too large."""
        views: list[V] = []
        size = 0
        for index, item in enumerate(self.items):
            shown = view(item)
            size += len(shown.model_dump_json().encode())
            if views and size > limits.REPLY_BYTES // 2:
                return Items(items=views, next=to_cursor(self.positions[index - 1]))
            views.append(shown)
        return Items(items=views, next=self.next)
