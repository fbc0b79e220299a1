"""An event as it is published: CloudEvents 1.0."""

from datetime import datetime
from typing import Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from groundplan.domain.base.model import Model
from groundplan.domain.events.event import Event, Facts, FieldChange, Outcome

SOURCE = "groundplan"
# EventBridge refuses more than 256 KB, and one such event would hold up all that follow it.
_MOST_BYTES = 240_000


class EventData(Facts):
    actor: str
    outcome: Outcome
    changes: dict[str, FieldChange]
    resource: str | None = None
    sequence: int | None = Field(default=None, description="Rises by one for each event of the resource.")
    ancestors: list[str] | None = None
    truncated: bool | None = Field(
        default=None,
        description="`changes`, `policies` and `repairs` were too large. The audit log has them.",
    )

    # With a return type, pydantic would publish that in place of the fields.
    @model_serializer(mode="wrap")
    def _leave_out_absent(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        return {name: value for name, value in serialize(self).items() if value is not None}


class CloudEvent(Model):
    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str = SOURCE
    type: str
    subject: str
    time: datetime
    datacontenttype: Literal["application/json"] = "application/json"
    data: EventData

    @classmethod
    def of(cls, event: Event) -> "CloudEvent":
        about = event.model_dump(include={"resource", "sequence", "ancestors"}) if event.resource else {}
        data = EventData(
            **dict(event.facts), **about, actor=event.actor, outcome=event.outcome, changes=event.changes
        )
        if len(data.model_dump_json().encode()) > _MOST_BYTES:
            data.changes, data.policies, data.repairs, data.truncated = {}, None, None, True
        return cls(id=event.id, type=event.type, subject=event.subject, time=event.time, data=data)

    def text(self) -> str:
        return self.model_dump_json()
