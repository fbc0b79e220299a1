"""Lists as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from itertools import chain
from typing import TypeVar

from groundplan.domain.resources.health import health_of
from groundplan.wire.graph import FoundObject
from groundplan.wire.identity import AuditItem
from groundplan.wire.resources import ResourceView
from groundplan.wire.runs import RunView

T = TypeVar("T")
Columns = Mapping[str, Callable[[T], object]]

# A spreadsheet takes a cell that begins with one of these for a formula. Where it splits lines at semicolons
# or tabs, it also ignores the quotes around our cells, so a cell can begin after each of those too.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")

RESOURCES: Columns[ResourceView] = {
    "name": lambda each: each.name,
    "path": lambda each: each.path,
    "template": lambda each: each.template,
    "version": lambda each: each.version,
    "health": health_of,
    "state": lambda each: each.state,
    "status": lambda each: each.status,
    "labels": lambda each: ", ".join(each.labels),
    "tags": lambda each: ", ".join(f"{name}={tag.value}" for name, tag in each.tags.items()),
    "monthly cost in USD": lambda each: each.cost.monthly if each.cost else None,
    "objects not priced": lambda each: each.cost.unpriced_count if each.cost else None,
    "creator": lambda each: each.creator,
    "created": lambda each: each.created_at,
    "id": lambda each: each.id,
}
RUNS: Columns[RunView] = {
    "time": lambda each: each.time,
    "began": lambda each: each.created_at,
    "resource": lambda each: each.resource_path,
    "action": lambda each: each.action,
    "status": lambda each: each.status,
    "plan": lambda each: each.plan.summary if each.plan else None,
    "requesters": lambda each: ", ".join(each.requesters),
    "approvers": lambda each: ", ".join(vote.by for vote in each.decisions if vote.decision == "approved"),
    "reason": lambda each: each.reason,
    "error": lambda each: each.error,
    "id": lambda each: each.id,
}
OBJECTS: Columns[FoundObject] = {
    "type": lambda each: each.type,
    "address": lambda each: each.address,
    "id": lambda each: each.provider_id,
    "cloud id": lambda each: each.cloud_id,
    "status": lambda each: each.status,
    "resource": lambda each: each.resource_path,
    "template": lambda each: each.template,
    "owners": lambda each: ", ".join(each.owners),
    "made": lambda each: each.run_at,
    "requester": lambda each: each.requester,
}
AUDIT: Columns[AuditItem] = {
    "time": lambda each: each.time,
    "actor": lambda each: each.actor,
    "event": lambda each: each.type,
    "subject": lambda each: each.subject,
    "name": lambda each: each.details.name,
    "outcome": lambda each: each.outcome,
    "changed": lambda each: ", ".join(each.changes),
    "remark": lambda each: each.details.comment or each.details.error or each.details.reason,
    "id": lambda each: each.id,
}


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return _FORMULA.sub("'", "" if value is None else str(value).replace("\x00", ""))


def as_csv(columns: Columns[T], items: Iterable[T]) -> str:
    """It begins with a byte order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    rows = ([cell(of(item)) for of in columns.values()] for item in items)
    csv.writer(text).writerows(chain([list(columns)], rows))
    return "\ufeff" + text.getvalue()
