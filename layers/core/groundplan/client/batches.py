"""Cascades, upgrades, and dry runs and drift checks over a selection."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from groundplan.client.polls import polls
from groundplan.client.transport import Transport, route
from groundplan.domain.base.paging import Items
from groundplan.domain.batches import BATCH_ENDED, MOST_OPEN
from groundplan.domain.events.event import FieldChange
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
)


class Batches:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def preview(self, batch: NewBatch) -> Iterator[Prospect]:
        """What the batch would do with each resource. It changes nothing."""
        shape: Any = Items.__class_getitem__(Prospect)
        cursor = None
        while True:
            page = self._api.call("POST", route("batches", "preview"), shape, batch, query={"cursor": cursor})
            yield from page.items
            if not (cursor := page.next):
                return

    def start(self, batch: NewBatch) -> BatchView:
        return self._api.call("POST", route("batches"), BatchView, batch)

    def get(self, batch: str) -> BatchView:
        return self._api.call("GET", route("batches", batch), BatchView)

    def list(self) -> Iterator[BatchView]:
        """Newest first."""
        return self._api.pages(route("batches"), BatchView)

    def members(self, batch: str, *, under_way: bool = False) -> Iterator[MemberView]:
        return self._api.pages(route("batches", batch, "members"), MemberView, {"under_way": under_way})

    def wait(self, batch: str, *, timeout: float | None = None) -> BatchView:
        """Returns when the batch has ended, or else when nothing can go on without a decision."""
        for _ in polls(f"Batch {batch}", timeout):
            found = self.get(batch)
            if found.status in BATCH_ENDED or self._is_held(found):
                break
        return found

    def _is_held(self, batch: BatchView) -> bool:
        """A batch learns of a decision a moment after it was made, and its members at once."""
        return (
            batch.status == "approval_pending"
            and all(each.status == "approval_pending" for each in self.members(batch.id, under_way=True))
            and self.get(batch.id).updated_at == batch.updated_at
        )

    def approve(self, plans: Mapping[str, str], comment: str | None = None) -> Sequence[ApprovalResult]:
        """Takes digests by run. Gives a result for each, since a refusal of one is no error."""
        results: dict[str, ApprovalResult] = {}
        while left := [run for run in plans if run not in results][:MOST_OPEN]:
            listed = [ListedPlan.model_construct(run=run, plan_digest=plans[run]) for run in left]
            approvals = Approvals.model_construct(plans=listed, comment=comment)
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
