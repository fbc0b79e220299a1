"""Freezes."""

from datetime import datetime

from pydantic import AwareDatetime, Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Model
from groundplan.domain.freezes import Weekly
from groundplan.domain.identity.roles import Role
from groundplan.wire.common import Reason


class NewFreeze(Body):
    """It has `ends_at`, and begins at once without `starts_at`; or it is `weekly`."""

    scope: str = Field(
        min_length=1, max_length=limits.PATH, description="`organization`, or a resource's id or path."
    )
    reason: Reason
    starts_at: AwareDatetime | None = None
    ends_at: AwareDatetime | None = None
    weekly: Weekly | None = None


class FreezeView(Model):
    id: str
    scope: str
    reason: str
    starts_at: datetime | None
    ends_at: datetime | None
    weekly: Weekly | None
    in_force: bool
    period: list[datetime] = Field(
        description="The start and the end of the period that is in force, or comes next."
    )
    guard: Role | None = Field(description="The role on the organization that ending it takes.")
    creator: str
    created_at: datetime
