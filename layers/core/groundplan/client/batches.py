"""Cascades, upgrades, checks over a selection, files of resources, and their forecasts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from typing import Any

from groundplan.client.polls import Log, polls
from groundplan.client.runs import overriding
from groundplan.client.transport import Transport, encoded, route
from groundplan.domain.base import limits
from groundplan.domain.base.paging import Items
from groundplan.domain.batches.batch import BATCH_ENDED, MOST_OPEN
from groundplan.domain.costs.cost import ObjectCost
from groundplan.domain.events.event import FieldChange
from groundplan.domain.runs.plans import Change
from groundplan.wire.batches import (
    ApprovalResult,
    ApprovalResults,
    Approvals,
    BatchView,
    ListedPlan,
    MemberView,
    NewBatch,
    Prospect,
    Resumption,
    VersionDifferences,
    VersionUsage,
    is_frozen,
)
from groundplan.wire.common import LogPage
from groundplan.wire.forecasts import ForecastApproval, ForecastRejection
from groundplan.wire.promotions import SideBySide
from groundplan.wire.templates import NewUpload, Upload

# In bytes. A longer body may pass the API's limit on its number of fields, so it is uploaded.
_LARGEST_SENT = 64 * 1024


class Batches:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def preview(self, batch: NewBatch) -> Iterator[Prospect]:
        """What the batch would do with each resource. It changes nothing."""
        shape: Any = Items.__class_getitem__(Prospect)
        body, cursor = self._sendable(batch), None
        while True:
            query = {"cursor": cursor, "limit": limits.PAGE}
            page = self._api.call("POST", route("batches", "preview"), shape, body, query=query)
            yield from page.items
            if not (cursor := page.next):
                return

    def start(self, batch: NewBatch) -> BatchView:
        return self._api.call("POST", route("batches"), BatchView, self._sendable(batch))

    def _sendable(self, batch: NewBatch) -> NewBatch:
        content = encoded(batch)
        if len(content) <= _LARGEST_SENT:
            return batch
        upload = self._api.call("POST", route("uploads"), Upload, NewUpload(purpose="batch"))
        self._api.put_file(upload.url, BytesIO(content))
        return NewBatch(action=batch.action, upload=upload.id)

    def get(self, batch: str) -> BatchView:
        return self._api.call("GET", route("batches", batch), BatchView)

    def list(self) -> Iterator[BatchView]:
        """Newest first."""
        return self._api.pages(route("batches"), BatchView)

    def waiting(self) -> Iterator[BatchView]:
        """Those whose forecast you can approve now."""
        return self._api.pages(route("batches"), BatchView, {"waiting": True})

    def members(self, batch: str, *, under_way: bool = False) -> Iterator[MemberView]:
        return self._api.pages(route("batches", batch, "members"), MemberView, {"under_way": under_way})

    def member(self, batch: str, key: str) -> MemberView:
        return self._api.call("GET", route("batches", batch, "members", key), MemberView)

    def forecast(self, batch: str, key: str) -> Iterator[Change]:
        """The changes that are forecast for one member, destruction first."""
        return self._api.pages(route("batches", batch, "members", key, "forecast"), Change)

    def forecast_log(self, batch: str, key: str) -> Log:
        path = route("batches", batch, "members", key, "logs")
        return Log(lambda cursor: self._api.call("GET", path, LogPage, query={"cursor": cursor}))

    def forecast_costs(self, batch: str, key: str) -> Iterator[ObjectCost]:
        return self._api.pages(route("batches", batch, "members", key, "cost"), ObjectCost)

    def approve_forecast(
        self, batch: str, digest: str, comment: str | None = None, *, override: str | None = None
    ) -> BatchView:
        approval = ForecastApproval.model_construct(
            forecast_digest=digest, comment=comment, **overriding(override)
        )
        return self._api.call("POST", route("batches", batch, "approve"), BatchView, approval)

    def reject_forecast(self, batch: str, digest: str | None = None, comment: str | None = None) -> BatchView:
        rejection = ForecastRejection.model_construct(forecast_digest=digest, comment=comment)
        return self._api.call("POST", route("batches", batch, "reject"), BatchView, rejection)

    def compare(self, source: str, target: str) -> SideBySide:
        """Sets two subtrees side by side, for a promotion. It takes ids or paths."""
        return self._api.call(
            "GET", route("promotions"), SideBySide, query={"source": source, "target": target}
        )

    def wait(self, batch: str, *, timeout: float | None = None) -> BatchView:
        """Returns when the batch has ended, or else when it waits only for decisions or a freeze."""
        for _ in polls(f"Batch {batch}", timeout):
            found = self.get(batch)
            if found.status in BATCH_ENDED or self._is_held(found) or self._is_frozen(found):
                break
        return found

    def _is_frozen(self, batch: BatchView) -> bool:
        return batch.status == "running" and is_frozen(list(self.members(batch.id, under_way=True)))

    def _is_held(self, batch: BatchView) -> bool:
        """A batch learns of a decision a moment after it was made, and its members at once."""
        return (
            batch.status == "approval_pending"
            and all(each.status == "approval_pending" for each in self.members(batch.id, under_way=True))
            and self.get(batch.id).updated_at == batch.updated_at
        )

    def approve(
        self, plans: Mapping[str, str], comment: str | None = None, *, override: str | None = None
    ) -> Sequence[ApprovalResult]:
        """Takes digests by run. Gives a result for each, since a refusal of one is no error."""
        results: dict[str, ApprovalResult] = {}
        while left := [run for run in plans if run not in results][:MOST_OPEN]:
            listed = [ListedPlan.model_construct(run=run, plan_digest=plans[run]) for run in left]
            approvals = Approvals.model_construct(plans=listed, comment=comment, **overriding(override))
            reply = self._api.call("POST", route("approvals"), ApprovalResults, approvals)
            results |= {each.run: each for each in reply.results if each.code != "not_tried"}
        return [results[run] for run in plans]

    def cancel(self, batch: str) -> BatchView:
        return self._api.call("POST", route("batches", batch, "cancel"), BatchView)

    def resume(self, batch: str, version: str | None = None) -> BatchView:
        resumption = Resumption.model_construct(version=version)
        return self._api.call("POST", route("batches", batch, "resume"), BatchView, resumption)


class Fleet:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def usage(self, template: str) -> dict[str, int]:
        """How many of the resources that you may read have each version."""
        counts, cursor, path = Counter[str](), None, route("templates", template, "usage")
        while True:
            part = self._api.call("GET", path, VersionUsage, query={"cursor": cursor})
            counts.update(part.counts)
            if not (cursor := part.next):
                return dict(counts)

    def differences(self, template: str, old: str, new: str) -> dict[str, FieldChange]:
        path = route("templates", template, "versions", old, "differences", new)
        return self._api.call("GET", path, VersionDifferences).changes
