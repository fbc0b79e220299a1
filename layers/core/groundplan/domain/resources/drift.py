"""The schedule of drift checks."""

from datetime import datetime, timedelta

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Body, Model
from groundplan.domain.base.records import Record


class DriftSchedule(Model):
    enabled: bool = False
    every_hours: int | float = 24

    @property
    def period(self) -> timedelta:
        return max(timedelta(hours=self.every_hours), timedelta(seconds=1))

    def changed_by(self, change: "DriftChange") -> "DriftSchedule":
        return self.model_copy(update=change.model_dump(exclude_none=True))


class DriftChange(Body):
    """The fields given replace those in force."""

    enabled: bool | None = None
    every_hours: int | float | None = Field(default=None, gt=0, le=720)


class DriftPass(Record):
    """A walk along the rota that takes one period. There is one at a time."""

    KIND = "drift-pass"

    id: str = "current"
    began_at: datetime = Field(default_factory=now)
    # The position in the rota that has been dealt with.
    reached: str = ""

    def share_due(self, schedule: DriftSchedule, moment: datetime) -> float:
        return min(max((moment - self.began_at) / schedule.period, 0), 1)


def rota_position(share: float) -> str:
    return f"{int(share * 0xFFFFFFFF):08x}"
