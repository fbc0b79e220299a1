"""What `groundplan doctor` found, and the signing key."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Body, Model


class Finding(Model):
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    advice: str | None = Field(default=None, description="What to do, unless the status is `ok`.")


class Checkup(Model):
    findings: list[Finding]


class KeyRotation(Body):
    revoke_links: bool = Field(
        default=False, description="Also end the links in approval mail that was sent already."
    )


class SigningKeyView(Model):
    rotated_at: datetime | None = Field(
        description="From when the newest key signs. Null before any rotation."
    )
    links_revoked_at: datetime | None
