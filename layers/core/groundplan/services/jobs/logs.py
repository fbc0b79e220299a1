"""Logs: numbered chunks in S3, for each task in turn."""

from groundplan.adapters.store.pages import bad_cursor, from_cursor, to_cursor
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.wire.common import LogPage

_PAGE_BYTES = 512 * 1024
_PAGE_CHUNKS = 50


def _chunk_key(task: str, index: int) -> str:
    return task_artifacts.task_key(task, f"log/{index:08d}")


def append(platform: Platform, task: str, index: int, text: str) -> None:
    platform.artifacts.write(_chunk_key(task, index), text.encode(errors="replace"))


def expire(platform: Platform, tasks: list[str], note: str) -> None:
    """Leaves the note as the whole log."""
    for task in tasks:
        platform.artifacts.erase(task_artifacts.task_key(task, "log/"))
    if tasks:
        append(platform, tasks[0], 0, note)


def read(platform: Platform, tasks: list[str], ended: bool, cursor: str | None) -> LogPage:
    """`tasks` and `ended` must have been read before this call, so that no chunk can be passed over."""
    try:
        number, index = map(int, (from_cursor(cursor) or "0.0").split("."))
    except ValueError:
        raise bad_cursor() from None
    if number < 0 or not 0 <= index < 10**8:
        raise bad_cursor()
    chunks: list[bytes] = []

    def page(complete: bool) -> LogPage:
        following = None if complete else to_cursor(f"{number}.{index}")
        return LogPage(text=b"".join(chunks).decode(), next=following, complete=complete)

    while number < len(tasks):
        # Chunks are numbered without a gap. Listing them would cost more, the more there are.
        while (chunk := platform.artifacts.read(_chunk_key(tasks[number], index))) is not None:
            if chunks and (len(chunks) == _PAGE_CHUNKS or sum(map(len, chunks)) + len(chunk) > _PAGE_BYTES):
                return page(complete=False)
            chunks.append(chunk)
            index += 1
        if number == len(tasks) - 1:
            break
        number, index = number + 1, 0
    return page(complete=ended)
