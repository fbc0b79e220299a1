"""Runs and the decisions on them."""

from collections.abc import Iterator
from typing import Any

from groundplan.client.polls import Log, polls
from groundplan.client.transport import Transport, route
from groundplan.domain.costs.cost import ObjectCost
from groundplan.domain.runs.plans import Change
from groundplan.domain.runs.run import ENDED
from groundplan.wire.common import LogPage
from groundplan.wire.runs import Approval, NewRun, OverrideReason, Remark, RunFilter, RunView


class Runs:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def start(self, resource: str, run: NewRun) -> RunView:
        return self._api.call("POST", route("resources", resource, "runs"), RunView, run)

    def get(self, run: str) -> RunView:
        return self._api.call("GET", route("runs", run), RunView)

    def list(self, resource: str) -> Iterator[RunView]:
        """Newest first."""
        return self._api.pages(route("resources", resource, "runs"), RunView)

    def search(self, where: RunFilter | None = None) -> Iterator[RunView]:
        """Across the estate, newest first."""
        query = (where or RunFilter()).model_dump(mode="json", exclude_none=True)
        return self._api.pages(route("runs"), RunView, query)

    def waiting(self) -> Iterator[RunView]:
        """Those that wait for this caller's approval."""
        return self._api.pages(route("runs"), RunView)

    def wait(self, run: str, *, through_approval: bool = False, timeout: float | None = None) -> RunView:
        """Returns when the run has ended, in whatever way, or else when it waits for approval or a freeze."""
        for _ in polls(f"Run {run}", timeout):
            found = self.get(run)
            if found.status in ENDED or ((needs_approval(found) or found.is_held) and not through_approval):
                break
        return found

    def changes(self, run: str, plan_digest: str | None = None) -> Iterator[Change]:
        """The latest plan, or the one with this digest, attribute by attribute."""
        return self._api.pages(route("runs", run, "plan"), Change, {"digest": plan_digest})

    def log(self, run: str) -> Log:
        path = route("runs", run, "logs")
        return Log(lambda cursor: self._api.call("GET", path, LogPage, query={"cursor": cursor}))

    def approve(
        self, run: str, plan_digest: str, comment: str | None = None, *, override: str | None = None
    ) -> RunView:
        """`override` is an owner's reason to pass a change freeze."""
        approval = Approval.model_construct(plan_digest=plan_digest, comment=comment, **overriding(override))
        return self._api.call("POST", route("runs", run, "approve"), RunView, approval)

    def override_freeze(self, run: str, reason: str) -> RunView:
        body = OverrideReason.model_construct(reason=reason)
        return self._api.call("POST", route("runs", run, "override-freeze"), RunView, body)

    def costs(self, run: str, plan_digest: str | None = None) -> Iterator[ObjectCost]:
        """By object, the largest change first."""
        return self._api.pages(route("runs", run, "cost"), ObjectCost, {"digest": plan_digest})

    def reject(self, run: str, comment: str | None = None) -> RunView:
        remark = Remark.model_construct(comment=comment)
        return self._api.call("POST", route("runs", run, "reject"), RunView, remark)

    def cancel(self, run: str, comment: str | None = None) -> RunView:
        remark = Remark.model_construct(comment=comment)
        return self._api.call("POST", route("runs", run, "cancel"), RunView, remark)


def needs_approval(run: RunView) -> bool:
    return run.status == "approval_pending" and not run.cancel_requested


def overriding(reason: str | None) -> dict[str, Any]:
    """A platform of an earlier release refuses the field, so it is sent only if it is given."""
    return {} if reason is None else {"override": reason}
