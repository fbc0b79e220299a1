"""A plan's cost. The runner has the plan, and the platform has the prices."""

from groundplan.domain.costs.cost import Cost, ObjectCost
from groundplan.domain.costs.estimate import Estimate, estimate
from groundplan.domain.costs.prices import Prices
from groundplan.domain.costs.usage import usage_of
from groundplan.wire.jobs import MOST_PRICES, PlanTask, PricesRequest, ScopeCosts
from groundplan_runner.api import Refused
from groundplan_runner.context import JobContext
from groundplan_runner.runtime import Proposal

_DEFAULT_REGION = "us-east-1"


def estimated(task: PlanTask, job: JobContext, proposal: Proposal) -> Estimate:
    usage = usage_of(proposal.document, task.access.aws_region or _DEFAULT_REGION, proposal.regions)
    prices = Prices()
    if usage.queries:
        try:
            request = PricesRequest(queries=usage.queries[:MOST_PRICES])
            prices = job.api.call("prices", request, Prices, job.check_cancelled)
        except Refused as refusal:
            prices.problem = f"Prices could not be fetched. {refusal.detail}"
    found = estimate(usage, prices.by_key, prices.as_of, prices.problem)
    found.objects.sort(key=_importance, reverse=True)
    if not found.cost.is_nothing:
        job.log(f"Cost: {found.cost}")
    return found


def note_scope_costs(task: PlanTask, job: JobContext, cost: Cost) -> None:
    if any(each.reads_scope for each in task.policies):
        found = job.api.call("scope-costs", cost, ScopeCosts, job.check_cancelled)
        for policy in task.policies:
            policy.scope = found.by_policy.get(policy.name)


def _importance(one: ObjectCost) -> tuple[float, float]:
    before, after = one.monthly_before or 0, one.monthly_after or 0
    return abs(after - before), after
