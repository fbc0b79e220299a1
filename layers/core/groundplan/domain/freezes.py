"""Freezes: times in which no apply begins in a subtree."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import ConfigDict, Field, field_validator, model_validator

from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.model import Body, Model
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.identity.roles import Role

# Both are ordered by when the freeze is over for good.
FREEZES = Listing("freezes")
FREEZES_ON = Listing("freezes-on")
NEVER = datetime(9000, 1, 1, tzinfo=UTC)

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEK = timedelta(days=7)
_DAY_AND_TIME = re.compile(r"([a-z]{3,9})[\s,.@-]*([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])")


def _since_monday(text: str) -> timedelta:
    found = _DAY_AND_TIME.fullmatch(text.strip().lower())
    day = next((number for number, name in enumerate(_DAYS) if found and name.startswith(found[1])), None)
    if found is None or day is None:
        raise ValueError('Give a day and a time on the 24-hour clock, such as "Fri 16:00"')
    return timedelta(days=day, hours=int(found[2]), minutes=int(found[3])) % _WEEK


def zone_named(name: str) -> ZoneInfo:
    """In any letter case."""
    with suppress(ValueError, LookupError, OSError):
        return ZoneInfo(name)
    # This walks a folder, so it is done only for a name that is not spelt exactly.
    if found := next((each for each in available_timezones() if each.lower() == name.strip().lower()), None):
        return ZoneInfo(found)
    raise ValueError('Give an IANA time zone, such as "Europe/Berlin" or "UTC"')


class Weekly(Body):
    """By the clocks of its time zone, so it follows daylight saving time."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    start: str = Field(alias="from", max_length=40, description="Such as `Fri 16:00`.")
    end: str = Field(alias="to", max_length=40, description="Such as `Mon 08:00`.")
    time_zone: str = Field(default="UTC", max_length=64, description="Such as `Europe/Berlin`.")

    @field_validator("start", "end")
    @classmethod
    def _is_day_and_time(cls, text: str) -> str:
        _since_monday(text)
        return text.strip()

    @field_validator("time_zone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        return zone_named(name).key

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if _since_monday(self.start) == _since_monday(self.end):
            raise ValueError("Its start and its end must differ")
        return self

    def period_at(self, moment: datetime) -> tuple[datetime, datetime]:
        """The one that holds this moment, or else the next."""
        zone, start = ZoneInfo(self.time_zone), _since_monday(self.start)
        length = (_since_monday(self.end) - start) % _WEEK
        today = moment.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
        begins = today - timedelta(days=today.weekday()) + start - _WEEK
        # Where a change of the clocks skips or repeats a time, the longer freeze is taken.
        while (ends := max(_readings(begins + length, zone))) <= moment:
            begins += _WEEK
        return min(_readings(begins, zone)), ends

    def __str__(self) -> str:
        return f"every week from {self.start} to {self.end}, {self.time_zone}"


def _readings(clock: datetime, zone: ZoneInfo) -> list[datetime]:
    return [clock.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)]


class FreezeInForce(Model):
    id: str
    reason: str
    until: datetime

    def __str__(self) -> str:
        until = self.until.astimezone(UTC)
        return f"A change freeze is in force until {until:%Y-%m-%d %H:%M} UTC: {self.reason}"

    def refusal(self) -> Conflict:
        advice = "Approve it after that, or have an owner of the organization override the freeze."
        return Conflict(f"{str(self).rstrip('.')}. {advice}", code="change_freeze")


class FreezeOverride(Model):
    """An owner's leave to apply. It covers the freezes that were in force, and no later week of one."""

    by: str
    reason: str
    at: datetime = Field(default_factory=now)
    freezes: list[FreezeInForce]


def not_overridden(
    in_force: Sequence[FreezeInForce], overrides: Sequence[FreezeOverride]
) -> list[FreezeInForce]:
    """The one that ends last comes first."""
    passed = {(freeze.id, freeze.until) for each in overrides for freeze in each.freezes}
    left = (each for each in in_force if (each.id, each.until) not in passed)
    return sorted(left, key=lambda each: each.until, reverse=True)


class Freeze(Record):
    KIND = "freeze"

    scope: str
    reason: str
    starts_at: datetime | None = None
    ends_at: datetime | None = None
    weekly: Weekly | None = None
    # The role on the organization that ending it takes, so that a team cannot lift what was laid on it.
    guard: Role | None = None
    creator: str
    created_at: datetime = Field(default_factory=now)

    @property
    def over_at(self) -> datetime:
        return self.ends_at or NEVER

    @property
    def is_over(self) -> bool:
        return self.over_at <= now()

    def period_at(self, moment: datetime) -> tuple[datetime, datetime]:
        return (
            self.weekly.period_at(moment)
            if self.weekly
            else (self.starts_at or self.created_at, self.over_at)
        )

    def in_force_at(self, moment: datetime) -> FreezeInForce | None:
        start, end = self.period_at(moment)
        return FreezeInForce(id=self.id, reason=self.reason, until=end) if start <= moment < end else None

    def entries(self) -> Iterator[Entry]:
        yield Entry(FREEZES, sortable(self.over_at))
        yield Entry(FREEZES_ON.of(self.scope), sortable(self.over_at))
