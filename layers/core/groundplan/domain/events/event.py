"""Events. Each is both a line of the audit log and a message on the bus."""

import json
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import new_id, now, sortable
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.states import RunAction, State, Status
from groundplan.domain.runs.plans import PolicyResult, Summary
from groundplan.domain.runs.repairs import Repairs
from groundplan.domain.runs.run import Run, RunStatus

PREFIX = "groundplan."

AUDIT = Listing("audit", wide=True)
AUDIT_OF = Listing("audit-of")
# Of a resource and all that is below it now.
AUDIT_WITHIN = Listing("audit-within", wide=True, loose=True)
AUDIT_BY = Listing("audit-by", wide=True, loose=True)

Outcome = Literal["success", "failure", "refused"]

# EventBridge takes 256 KB an event.
_CHANGES = 100
_VALUE_CHARACTERS = 500


class FieldChange(Model):
    before: Json = None
    after: Json = None
    sensitive: bool = False


class Facts(Model):
    """What an event says beyond who changed what. A field that does not apply is left out."""

    name: str | None = None
    template: str | None = None
    version: str | None = None
    state: State | None = None
    status: Status | None = None
    run: str | None = None
    batch: str | None = None
    action: RunAction | None = None
    run_status: RunStatus | None = None
    plan_digest: str | None = None
    forecast_digest: str | None = None
    summary: Summary | None = None
    commit: str | None = None
    requesters: list[str] | None = None
    approvers: list[str] | None = None
    policies: list[PolicyResult] | None = None
    repairs: Repairs | None = None
    reason: str | None = None
    comment: str | None = None
    error: str | None = None
    channel: str | None = Field(default=None, description="`mcp` if an agent's call caused it directly.")


# Set while an agent's call is answered.
current_channel: ContextVar[str | None] = ContextVar("current_channel", default=None)


class Event(Record):
    KIND = "event"
    # The publisher reads it whole from the stream.
    SPILLS = False

    id: str = Field(default_factory=lambda: new_id("evt"))
    time: datetime = Field(default_factory=now)
    type: str
    actor: str
    # What it is about, as the API's path to it, such as `templates/vpc`.
    subject: str
    resource: str | None = None
    sequence: int | None = None
    # The resource's ancestors.
    ancestors: list[str] = []
    # Its ancestors now, if it has been moved since. Only the lists read this.
    later_ancestors: list[str] | None = None
    changes: dict[str, FieldChange] = {}
    outcome: Outcome = "success"
    facts: Facts = Field(default_factory=Facts)

    def entries(self) -> Iterator[Entry]:
        yield Entry(AUDIT, sortable(self.time))
        if self.resource:
            yield Entry(AUDIT_OF.of(self.resource), f"{self.sequence:010d}")
            above = self.ancestors if self.later_ancestors is None else self.later_ancestors
            yield from (Entry(AUDIT_WITHIN.of(id), sortable(self.time)) for id in (self.resource, *above))
        if self.actor != SYSTEM:
            yield Entry(AUDIT_BY.of(self.actor), sortable(self.time))


def event(
    type: EventType,
    actor: str,
    subject: str,
    changes: Mapping[str, FieldChange] | None = None,
    outcome: Outcome = "success",
    **facts: Json,
) -> Event:
    kept = {
        name[:200]: FieldChange(before=_clip(c.before), after=_clip(c.after), sensitive=c.sensitive)
        for name, c in list((changes or {}).items())[:_CHANGES]
    }
    if facts.get("error"):
        facts["error"] = facts["error"][:4000]
    return Event(
        type=PREFIX + type,
        actor=actor,
        subject=subject,
        changes=kept,
        outcome=outcome,
        facts=Facts(**facts, channel=current_channel.get()),
    )


def resource_event(
    resource: Resource,
    type: EventType,
    actor: str,
    changes: Mapping[str, FieldChange] | None = None,
    outcome: Outcome = "success",
    run: Run | None = None,
    **facts: Json,
) -> Event:
    """Takes the resource's next sequence number, so the resource must be written with the event."""
    known = {
        "name": resource.name,
        "template": resource.template,
        "version": resource.settings.version,
        "state": resource.state,
        "status": resource.status,
        **(_run_facts(run) if run else {}),
    }
    subject = f"runs/{run.id}" if run and type.startswith("run.") else f"resources/{resource.id}"
    made = event(type, actor, subject, changes, outcome, **{**known, **facts})
    made.resource = resource.id
    made.sequence = resource.next_sequence()
    made.ancestors = list(resource.ancestors)
    return made


def _run_facts(run: Run) -> dict[str, Json]:
    plan = run.plan
    policies = [
        PolicyResult(policy=p.policy, outcome=p.outcome, messages=[text[:200] for text in p.messages[:3]])
        for p in (plan.policies[:50] if plan else [])
    ]
    return {
        "version": run.snapshot.version,
        "run": run.id,
        "batch": run.batch,
        "action": run.action,
        "run_status": run.status,
        "plan_digest": plan and plan.digest,
        "forecast_digest": run.forecast_digest,
        "summary": plan and plan.summary,
        "commit": run.commit,
        "requesters": run.requesters[:100],
        "approvers": [vote.by for vote in run.approvals] or None,
        "policies": policies or None,
        "repairs": run.repairs or None,
        "reason": run.reason,
        "error": run.error,
    }


def differences(
    before: Mapping[str, Json], after: Mapping[str, Json], prefix: str = ""
) -> dict[str, FieldChange]:
    return {
        prefix + name: FieldChange(before=before.get(name), after=after.get(name))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    }


def _clip(value: Json) -> Json:
    text = json.dumps(value)
    return value if len(text) <= _VALUE_CHARACTERS else text[:_VALUE_CHARACTERS] + "…"
