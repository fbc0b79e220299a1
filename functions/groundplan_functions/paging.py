"""Reading more than one page of a list."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from groundplan.domain.base import limits

T = TypeVar("T")


class Paged(Protocol[T]):
    items: list[T]
    next: str | None


def several_pages(read: Callable[[int, str | None], Paged[T]], most: int = 5) -> tuple[list[T], bool]:
    """The items of the first pages of a list, and whether it goes on."""
    items: list[T] = []
    cursor = None
    for _ in range(most):
        page = read(limits.PAGE, cursor)
        items += page.items
        if (cursor := page.next) is None:
            break
    return items, cursor is not None
