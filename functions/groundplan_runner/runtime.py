"""What plans and applies one kind of object. A run may use several, under one plan and one digest."""

from dataclasses import dataclass, field
from typing import Protocol

from groundplan.domain.base.model import Json
from groundplan.domain.forecasts.outline import Outline
from groundplan.domain.graph.objects import ManagedObject
from groundplan.domain.runs.plans import Change
from groundplan.wire.jobs import ApplyTask, OutputValue, PlanTask, Report


@dataclass
class Proposal:
    """A runtime's part of a plan. Only `outputs` holds secrets."""

    changes: list[Change] = field(default_factory=list)
    objects: list[ManagedObject] = field(default_factory=list)
    # For policies, in the form of tofu's JSON plan. Lists of the same name are joined across runtimes.
    document: dict[str, Json] = field(default_factory=dict)
    # By provider configuration, the region that the redacted document no longer shows.
    regions: dict[str, str] = field(default_factory=dict)
    object_count: int = 0
    untagged: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dropped_imports: list[str] = field(default_factory=list)
    # If the task has an `outline_key`.
    outline: Outline = field(default_factory=Outline)
    # Of a forecast.
    outputs: dict[str, OutputValue] = field(default_factory=dict)


class Runtime(Protocol):
    """Made for one task."""

    def survey(self, task: PlanTask | ApplyTask) -> None:
        """Only looks, before any runtime plans or applies: at what exists, or whether the plan holds."""

    def plan(self, task: PlanTask) -> Proposal:
        """Changes nothing, and leaves in the working folder's `saved` whatever the apply needs."""

    def apply(self, task: ApplyTask, report: Report, objects: list[ManagedObject]) -> None:
        """Adds what exists afterwards to `report.applied` and `objects`, also when it raises.

        Clears `report.untouched` unless it is sure that it changed nothing.
        """

    def finish(self, task: ApplyTask, report: Report, objects: list[ManagedObject]) -> None:
        """Does what had to wait until every runtime has applied its part, and updates `objects`."""
