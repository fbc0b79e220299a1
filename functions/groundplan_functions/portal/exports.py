"""A list as a CSV file to download."""

from collections.abc import Callable
from itertools import repeat
from typing import TypeVar

from groundplan.domain.base import limits
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import TooLarge
from groundplan.wire.csv_lists import Columns, as_csv
from groundplan_functions.paging import Paged
from groundplan_functions.portal.web import Reply

T = TypeVar("T")

_MOST_ROWS = 5000
# A request has 30 s.
_SECONDS = 20


def download(
    name: str, command: str, columns: Columns[T], read: Callable[[int, str | None], Paged[T]]
) -> Reply:
    """All of the list, or a refusal. A file that ended early would look whole."""
    items: list[T] = []
    cursor = None
    for _ in Deadline(_SECONDS).limit(repeat(None)):
        page = read(limits.PAGE, cursor)
        items += page.items
        if (cursor := page.next) is None or len(items) >= _MOST_ROWS:
            break
    if cursor or len(data := as_csv(columns, items).encode(errors="replace")) > 4 * limits.MB:
        raise TooLarge(
            f"This list is too long to export here. Narrow it, or use `groundplan {command} --csv`."
        )
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Reply(data, content_type="text/csv; charset=utf-8", headers=headers)
