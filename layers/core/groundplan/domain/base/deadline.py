"""A time limit for work that can stop between any two items and go on at its next turn."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def share(self, among: int) -> "Deadline":
        """An equal part of the time that is left, for the first of that many jobs."""
        return Deadline((self._end - time.monotonic()) / among)

    def limit(self, items: Iterable[T]) -> Iterator[T]:
        """The first item in any case, so that every job gets on, and the others while there is time."""
        for item in items:
            yield item
            if time.monotonic() >= self._end:
                return
