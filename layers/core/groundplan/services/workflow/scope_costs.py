"""Tells a plan's job what the rest of each policy's scope costs.

The job's own cost is stored before the others are read. So of two plans that are made at the same time, at
least one counts the other, and they cannot both pass a budget that they exceed together.
"""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Forbidden
from groundplan.domain.costs.cost import Cost
from groundplan.domain.forecasts.forecast import Forecast
from groundplan.domain.jobs import Job
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.batches.forecasts import forecast_job
from groundplan.services.platform import Platform
from groundplan.services.policies import inputs, policies
from groundplan.wire.jobs import ScopeCosts


@retried
def announce_and_add_up(platform: Platform, job: Job, cost: Cost) -> ScopeCosts:
    store = platform.store
    if job.kind == "forecast":
        forecast = store.must(Forecast, job.subject)
        forecast.announced_change = cost.monthly_change
        store.save(forecast)
        platform, run, lineage = forecast_job.load(platform, forecast)
    elif job.kind == "run":
        run = store.must(Run, job.subject)
        lineage = access.load(platform, run.resource, history=True)
        if (active := lineage.resource.run) and active.id == run.id:
            active.monthly_after = cost.monthly_after
            store.save(lineage.resource)
    else:
        raise Forbidden("Only a plan has a cost.")
    asking = [
        each for each in policies.in_force(platform, lineage.resource) if inputs.source(each).reads_scope
    ]
    sums = {
        scope: inputs.scope_cost(platform, run, lineage, scope) for scope in {each.scope for each in asking}
    }
    return ScopeCosts(by_policy={each.id: sums[each.scope] for each in asking})
