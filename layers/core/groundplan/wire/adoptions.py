"""Adopting states that exist."""

from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Model
from groundplan.domain.runs.plans import Summary


class Adoption(Model):
    name: str
    template: str
    status: Literal["ready", "planning", "approval_pending", "adopted", "deferred", "error"] = Field(
        description="`ready` is a preview's success. A row is `deferred` until its parents are adopted."
    )
    verdict: Literal["no_changes", "only_tags", "differences"] | None = None
    summary: Summary | None = None
    objects: int | None = Field(default=None, description="How many the state holds, when it was just read.")
    resource: str | None = None
    run: str | None = None
    detail: str | None = None
