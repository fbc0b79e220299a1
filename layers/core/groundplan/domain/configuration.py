"""What became of one entry of a file that is no resource."""

from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Model
from groundplan.domain.events.event import FieldChange


class Configured(Model):
    """Of a preview, what would happen."""

    name: str
    place: str
    result: Literal["created", "changed", "unchanged", "deferred", "refused"]
    values: dict[str, FieldChange] = {}
    detail: str | None = None
    code: str | None = Field(default=None, description="Of a refusal.")
    pending: bool = Field(
        default=False,
        description="An import or a check is under way, or time ran out. Send the entry again in a moment, "
        "with `written` unless it was deferred.",
    )
    secret: str | None = Field(default=None, description="Of a new webhook, which is shown this once.")
