"""What `groundplan doctor` found."""

from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Model


class Finding(Model):
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    advice: str | None = Field(default=None, description="What to do, unless the status is `ok`.")


class Checkup(Model):
    findings: list[Finding]
