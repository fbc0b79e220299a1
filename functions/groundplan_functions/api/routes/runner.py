from groundplan.domain.costs.cost import Cost
from groundplan.domain.costs.prices import Prices
from groundplan.services.costs.prices import look_up
from groundplan.services.jobs import runner_api
from groundplan.services.platform import platform
from groundplan.services.wiring import JOB_HANDLERS
from groundplan.services.workflow.scope_costs import announce_and_add_up
from groundplan.wire import jobs
from groundplan_functions.api.routing import Routes, exchange

routes = Routes("runner")


@routes.post("/v1/runner/claim")
def claim(body: jobs.Claim) -> jobs.Claimed:
    verified = (exchange.get().event["requestContext"].get("authorizer") or {}).get("iam") or {}
    return runner_api.claim(platform(), body, verified.get("userArn"))


@routes.post("/v1/runner/task")
def task() -> jobs.Assignment:
    return runner_api.assignment(platform(), JOB_HANDLERS, exchange.get().token)


@routes.post("/v1/runner/heartbeat")
def heartbeat(body: jobs.Heartbeat) -> jobs.Pulse:
    return runner_api.heartbeat(platform(), JOB_HANDLERS, exchange.get().token, body)


@routes.post("/v1/runner/result")
def result(body: jobs.Report) -> jobs.Assignment:
    return runner_api.result(platform(), JOB_HANDLERS, exchange.get().token, body)


@routes.post("/v1/runner/transfer")
def transfer(body: jobs.TransferRequest) -> jobs.Transfer:
    return runner_api.transfer(platform(), JOB_HANDLERS, exchange.get().token, body)


@routes.post("/v1/runner/credentials")
def credentials(body: jobs.CredentialsRequest) -> jobs.ProcessCredentials:
    return runner_api.credentials(platform(), JOB_HANDLERS, exchange.get().token, body)


@routes.post("/v1/runner/prices")
def prices(body: jobs.PricesRequest) -> Prices:
    runner_api.require_job(platform(), exchange.get().token)
    return look_up(platform(), body.queries)


@routes.post("/v1/runner/scope-costs")
def scope_costs(body: Cost) -> jobs.ScopeCosts:
    return announce_and_add_up(platform(), runner_api.require_job(platform(), exchange.get().token), body)
