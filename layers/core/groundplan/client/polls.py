"""Waiting for background work. The API never holds a request open, so the client asks again."""

import time
from collections.abc import Callable, Iterator

from groundplan.client.errors import GroundplanError
from groundplan.wire.common import LogPage


def polls(what: str, timeout: float | None = None) -> Iterator[None]:
    """Yields at once, then ever less often."""
    started = time.monotonic()
    while True:
        yield
        waited = time.monotonic() - started
        if timeout is not None and waited >= timeout:
            raise GroundplanError(f"{what} has not ended after {timeout:g} s. It goes on.", "timeout")
        pause = min(0.2 + waited / 20, 3)
        time.sleep(pause if timeout is None else min(pause, timeout - waited))


class Log:
    """A log that is read in order, each part once."""

    def __init__(self, page: Callable[[str | None], LogPage]) -> None:
        self._page = page
        self._cursor: str | None = None
        self._complete = False

    def __iter__(self) -> Iterator[str]:
        """The text written since the last reading."""
        while not self._complete:
            page = self._page(self._cursor)
            moved = page.next not in (None, self._cursor)
            self._cursor, self._complete = page.next or self._cursor, page.complete
            if page.text:
                yield page.text
            if not moved:
                return

    def follow(self) -> Iterator[str]:
        """The rest, as it is written, until the log is complete."""
        for _ in polls("The log"):
            yield from self
            if self._complete:
                return
