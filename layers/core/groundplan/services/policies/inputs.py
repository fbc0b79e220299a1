"""What a policy knows beside the plan."""

from itertools import islice

from groundplan.domain.base.model import Json
from groundplan.domain.costs.cost import CostSum, MonthlyCost, cents
from groundplan.domain.forecasts.forecast import FORECASTS, Forecast
from groundplan.domain.identity.principals import Principal
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.policies import Policy, may_read
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import DESCENDANTS, RESOURCES
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import known_secrets
from groundplan.services.platform import Platform
from groundplan.wire.jobs import PolicySource, ScopeCost

# They are read within the runner's request for its task.
_MOST_ADDED_UP = 3000


def context(platform: Platform, run: Run, lineage: Lineage, with_groups: bool = True) -> dict[str, Json]:
    resource, people = lineage.resource, platform.store.many(Principal, run.requesters)
    known = known_secrets.in_history(platform, lineage, run)
    return {
        "action": run.action,
        "requester": run.requester,
        "requesters": [
            {"name": name, "groups": people[name].current_groups if with_groups and name in people else []}
            for name in run.requesters
        ],
        "reason": known.mask(run.reason),
        "template": resource.template,
        "version": run.snapshot.version,
        "resource": {
            "id": resource.id,
            "name": resource.name,
            "path": lineage.path,
            "ancestors": [
                {"id": each.id, "name": each.name, "template": each.template, "path": lineage.of(each).path}
                for each in lineage.ancestors
            ],
        },
        "monthly_before_recreate": sum(each.cost.monthly_before for each in run.earlier_plans if each.cost),
        "labels": run.labels,
        "tags": run.snapshot.tags,
        "changes": [
            known.hide(each).model_dump(include={"kind", "name", "before", "after", "sensitive", "authors"})
            for each in run.changes
        ],
    }


def source(policy: Policy) -> PolicySource:
    """Adding a scope up reads all of its resources, so that is done only for a policy that asks for it."""
    reads_scope = may_read(policy.rego, "scope", by_name_only=True)
    return PolicySource(
        name=policy.id, rego=policy.rego, may_approve=policy.auto_approve, reads_scope=reads_scope
    )


def scope_cost(platform: Platform, run: Run, lineage: Lineage, scope: str) -> ScopeCost:
    top = None if scope == ORGANIZATION else {**lineage.resources, run.resource: lineage.resource}[scope]
    below = platform.store.each(Resource, DESCENDANTS.of(scope) if top else RESOURCES)
    total = CostSum()
    for resource in (*filter(None, [top]), *islice(below, _MOST_ADDED_UP)):
        if resource.id != run.resource and (cost := _at_most(resource)) is not None:
            total.add(resource.template, cost)
        elif resource.id != run.resource and resource.holds_infrastructure:
            total.add(resource.template, None)
    return ScopeCost(
        path=lineage.of(top).path if top else "/",
        others_monthly=cents(total.monthly + _foreseen_change(platform, run, scope)),
        unpriced_count=total.unpriced_count,
        without_estimate=total.without_estimate,
        complete=next(below, None) is None,
    )


def _at_most(resource: Resource) -> MonthlyCost | None:
    """A plan that waits counts if it costs more, or each of several could pass what they exceed together."""
    planned = resource.run.monthly_after if resource.run and resource.is_changing else None
    if planned is None:
        return resource.cost
    cost = resource.cost or MonthlyCost()
    return cost.model_copy(update={"monthly": max(cost.monthly, planned)})


def _foreseen_change(platform: Platform, run: Run, scope: str) -> float:
    """What the forecast's other members add, as far as they have been planned."""
    forecasts = (
        platform.store.each(Forecast, FORECASTS.of(run.batch)) if run.is_foreseen and run.batch else ()
    )
    inside = (each for each in forecasts if each.run != run.id and scope in (ORGANIZATION, *each.within))
    return sum(each.monthly_change for each in inside)
