"""A command that runs after each plan in its scope."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.records import Entry, Listing, Record

CHECKS = Listing("checks")


class PlanCheck(Record):
    """Its name is its id."""

    KIND = "check"

    scope: str
    description: str = ""
    command: list[str]
    tools: list[str] = []
    enforce: bool = False
    on_destroy: bool = True
    seconds: int = 300
    revision: int = 1
    creator: str
    created_at: datetime = Field(default_factory=now)

    def entries(self) -> Iterator[Entry]:
        yield Entry(CHECKS)
