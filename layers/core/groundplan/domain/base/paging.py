"""The shape of every list."""

from typing import Generic, TypeVar

from groundplan.domain.base.model import Model

T = TypeVar("T")


class Items(Model, Generic[T]):
    """A page may be short, or empty, while `next` is set."""

    items: list[T]
    next: str | None
