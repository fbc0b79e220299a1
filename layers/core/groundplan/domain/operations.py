"""What a platform notes about itself. An export carries none of it."""

from datetime import datetime

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.records import Record

SWEEP = "sweep"
ARRIVAL = "last"


class Pulse(Record):
    """When the sweep last made its rounds."""

    KIND = "pulse"

    id: str = SWEEP
    at: datetime = Field(default_factory=now)
    # The position in the audit log up to which expired logs and plans have been erased.
    retention_reached: str = ""


class Arrival(Record):
    """The import of an export. Until it is whole, the sweep must not act on what has come so far."""

    KIND = "arrival"

    id: str = ARRIVAL
    export: str
    whole: bool = False
