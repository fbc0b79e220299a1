"""One decision on a listed set of plans."""

import time

from groundplan.domain.base.errors import Refusal
from groundplan.domain.identity.principals import Caller
from groundplan.domain.runs.run import Channel
from groundplan.services.events import refusals
from groundplan.services.platform import Platform
from groundplan.services.runs import decisions
from groundplan.wire.batches import ApprovalResult, ApprovalResults, Approvals, ListedPlan

# A request has 30 s, and the last approval may spend 15 of them on contention.
_SECONDS = 12


def approve(
    platform: Platform, caller: Caller, approvals: Approvals, channel: Channel = "api"
) -> ApprovalResults:
    """Each is checked and stored as if it were approved alone, so one refusal holds up no other."""
    stop = time.monotonic() + _SECONDS

    def one(plan: ListedPlan) -> ApprovalResult:
        if time.monotonic() > stop:
            detail = "The request ran out of time before this plan. Send it again."
            return ApprovalResult(run=plan.run, approved=False, code="not_tried", detail=detail)
        try:
            decisions.approve(
                platform, caller, plan.run, plan.plan_digest, approvals.comment, channel, approvals.override
            )
        except Refusal as refusal:
            refusals.record(platform, caller, f"POST /v1/approvals for {plan.run}", refusal)
            return ApprovalResult(run=plan.run, approved=False, code=refusal.code, detail=refusal.detail)
        return ApprovalResult(run=plan.run, approved=True)

    return ApprovalResults(results=[one(plan) for plan in approvals.plans])
