"""A container's log, page by page.

Kubernetes has no cursor for logs, and starts only at whole seconds. So a cursor is the time of the last line
and the number of lines read with that very time, and a page asks for that second again and skips ahead.
"""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from groundplan.adapters.store.pages import bad_cursor, from_cursor, to_cursor
from groundplan.services.kubernetes import views
from groundplan.services.kubernetes.cluster_access import Visit
from groundplan.services.kubernetes.masking import mask_for
from groundplan.services.platform import Platform
from groundplan.wire.kubernetes import ContainerLog

_PAGE_BYTES = 256 * 1024
_LINE_BYTES = 256 * 1024
_READING_SECONDS = 10
_NANO = 10**9
_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) ")


@dataclass
class Position:
    nanoseconds: int = 0
    lines: int = 0

    @classmethod
    def of(cls, cursor: str | None) -> "Position":
        if not (found := re.fullmatch(r"([0-9]{1,19}) ([0-9]{1,9})", from_cursor(cursor) or "0 0")):
            raise bad_cursor()
        return cls(int(found[1]), int(found[2]))

    @property
    def cursor(self) -> str:
        return to_cursor(f"{self.nanoseconds} {self.lines}")


def read(
    platform: Platform,
    visit: Visit,
    namespace: str,
    name: str,
    *,
    container: str | None,
    previous: bool,
    tail: int,
    cursor: str | None,
) -> ContainerLog:
    """The pod is read before its log, so `complete` never passes over a last line."""
    position = Position.of(cursor)
    pod = visit.pod(namespace, name)
    chosen = views.container_of(pod, container)
    pod_ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    init_ended = chosen.init and chosen.state == "terminated" and chosen.exit_code == 0
    ended = previous or pod_ended or init_ended
    if chosen.state == "waiting" and chosen.exit_code is None:
        return ContainerLog(text="", next=None if ended else position.cursor, complete=ended, more=False)
    query: dict[str, str | int] = {"container": chosen.name, "timestamps": "true"}
    if previous:
        query["previous"] = "true"
    if position.nanoseconds:
        query["sinceTime"] = (
            f"{datetime.fromtimestamp(position.nanoseconds // _NANO, UTC):%Y-%m-%dT%H:%M:%SZ}"
        )
    elif not cursor:
        query["tailLines"] = tail
    with visit.cluster.stream("GET", f"{visit.pod_path(namespace, name)}/log", query=query) as reply:
        still_writing = chosen.state == "running" and not ended
        content, position, more = page(lines(reply.iter_bytes(), not still_writing), position)
    text = mask_for(platform, visit, pod)(content.decode(errors="replace")) if content else ""
    complete = ended and not more
    return ContainerLog(text=text, next=None if complete else position.cursor, complete=complete, more=more)


def lines(chunks: Iterable[bytes], with_unfinished: bool) -> Iterator[bytes]:
    """Each with its newline. The end of an overlong one is dropped."""
    held = b""
    for chunk in chunks:
        *whole, rest = chunk.split(b"\n")
        for part in whole:
            yield (held + part)[:_LINE_BYTES] + b"\n"
            held = b""
        held = (held + rest)[:_LINE_BYTES]
    if held and with_unfinished:
        yield held + b"\n"


def page(stamped: Iterable[bytes], start: Position) -> tuple[bytes, Position, bool]:
    """The lines after `start` without their times, the position after them, and whether more are waiting."""
    content = bytearray()
    position = Position(start.nanoseconds, start.lines)
    to_skip = start.lines
    until = time.monotonic() + _READING_SECONDS
    for line in stamped:
        if content and (len(content) >= _PAGE_BYTES or time.monotonic() > until):
            return bytes(content), position, True
        if stamp := _STAMP.match(line):
            second = datetime.fromisoformat((stamp[1] + stamp[3]).decode()).timestamp()
            moment = int(second) * _NANO + int((stamp[2] or b"").ljust(9, b"0"))
            line = line[stamp.end() :]
        elif start.nanoseconds or start.lines:
            # The node's own remarks have no time, and would come again with every page.
            continue
        else:
            moment = position.nanoseconds
        if to_skip and moment <= start.nanoseconds:
            if moment == start.nanoseconds:
                to_skip -= 1
            continue
        to_skip = 0
        if moment >= position.nanoseconds:
            position = Position(moment, position.lines + 1 if moment == position.nanoseconds else 1)
        elif moment < start.nanoseconds:
            continue
        content += line
    return bytes(content), position, False
