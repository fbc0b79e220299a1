"""The job that plans one member's forecast. Its task is a dry run's, on the resource as it will be."""

from contextlib import suppress

from groundplan.adapters.store import Contention
from groundplan.domain.base.errors import Conflict, Forbidden, Refusal
from groundplan.domain.base.unknowns import has_unknown
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import Member, member_id
from groundplan.domain.forecasts.forecast import TERMS, Forecast
from groundplan.domain.jobs import Job
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.batches.forecasts import projections
from groundplan.services.batches.forecasts.projections import Foreseen
from groundplan.services.integrations import locations, role_advice
from groundplan.services.jobs import queue, task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.resources import staleness
from groundplan.services.runs import forecast_approval, plan_result, run_job, secret_values, tasks
from groundplan.services.state import around_runs
from groundplan.wire.jobs import Assignment, CredentialsRequest, Planned, PlanTask, ProcessCredentials, Report


def _foreseen(platform: Platform, forecast: Forecast) -> Foreseen:
    if (found := projections.foreseen(platform, forecast)) is None:
        raise Conflict("Its batch has ended.")
    return found


def load(platform: Platform, forecast: Forecast) -> tuple[Platform, Run, Lineage]:
    foreseen = _foreseen(platform, forecast)
    rehearsed, lineage = projections.at_its_turn(platform, forecast, foreseen.resource)
    return rehearsed, foreseen.run, lineage


def assignment(platform: Platform, job: Job) -> Assignment:
    try:
        task = _task(platform, job, platform.store.must(Forecast, job.subject))
    except Contention:
        raise
    except Exception as failure:
        if (cause := run_job.lasting_cause(job, failure)) is None:
            raise
        lose(platform, job, cause)
        return Assignment()
    if job.task_started_at is None:
        job.begin_task()
        platform.store.save(job)
    task.seconds = job.time_for_task(task.seconds)
    return Assignment(task=task)


def _task(platform: Platform, job: Job, forecast: Forecast) -> PlanTask:
    rehearsed, run, lineage = load(platform, forecast)
    version = tasks.version_of(platform, run, lineage.resource)
    if version is None:
        raise Conflict(f"The version {run.snapshot.version} has been deleted.")
    if not run.task_open:
        secret_values.before_task(rehearsed, lineage, run)
        locations.confirm_accounts(rehearsed, lineage, run.snapshot)
        around_runs.before_plan(rehearsed, run, lineage.resource)
        run.open_task(job.id)
        projections.keep_foreseen(platform, forecast, Foreseen(run=run, resource=lineage.resource))
    task = tasks.task(rehearsed, run, lineage, version, job.id)
    assert isinstance(task, PlanTask)
    if task.unknown and task.template_kind != "module":
        raise Conflict(
            f"Its Spec is generated from the variable {min(task.unknown)}, which is not known yet."
        )
    if task.access.eks and has_unknown(task.access.eks.model_dump()):
        raise Conflict("Its Kubernetes cluster is yet to be made.")
    return task


def finish(platform: Platform, job: Job, report: Report) -> None:
    forecast = platform.store.must(Forecast, job.subject)
    if projections.foreseen(platform, forecast) is None:
        lose(platform, job, "Its batch has ended.")
        return
    rehearsed, run, lineage = load(platform, forecast)
    if report.error or report.planned is None:
        error = report.error or "The runner was stopped before the plan was made."
        lose(platform, job, role_advice.with_advice(platform, error, run.snapshot.integration_names))
        return
    _note_plan(rehearsed, forecast, run, lineage, report.planned)
    if run.phase == "create":
        forecast.leaves_stale = _left_stale(platform, forecast, lineage, report.planned)
    terms = forecast_approval.terms_of(platform, lineage, run)
    platform.artifacts.write(task_artifacts.task_key(job.id, TERMS), terms.model_dump_json().encode())
    afterwards = projections.applied(platform, lineage, run.requesters, report.planned.outputs)
    projections.keep_applied(platform, forecast, afterwards)
    forecast.end()
    _end(platform, job, forecast)


def _note_plan(platform: Platform, forecast: Forecast, run: Run, lineage: Lineage, planned: Planned) -> None:
    run.plan = plan_result.plan_of(platform, run, lineage.resource, forecast.job or "", planned)
    rules = lineage.approval(access.organization(platform))
    plan_result.note_approval_reason(platform, lineage, run, rules)
    forecast.note_run(run)
    forecast.plan = run.plan
    forecast.approval_reason = run.approval_reason
    forecast.needs_person = run.needs_approval(rules.model_copy(update={"required": True}))


def _left_stale(platform: Platform, forecast: Forecast, lineage: Lineage, planned: Planned) -> str | None:
    """Only descendants are named, since whoever reads this may have no role on a referrer."""
    reached = list(staleness.reached(platform, lineage.resource, planned.changed_outputs))
    members = platform.store.many(Member, (member_id(forecast.batch, each.resource) for each in reached))
    if not (left := [each for each in reached if member_id(forecast.batch, each.resource) not in members]):
        return None
    named = ", ".join(f"{each.template}/{each.name}" for each in left[:10] if not each.outside)
    count = "1 resource" if len(left) == 1 else f"{len(left)} resources"
    return f"It makes {count} stale that this batch does not update" + (
        f", such as {named}." if named else "."
    )


def lose(platform: Platform, job: Job, cause: str) -> None:
    """The member is deferred, and those after it are forecast with all of its outputs unknown."""
    forecast = platform.store.must(Forecast, job.subject)
    # Its batch may have ended, or its version been deleted.
    with suppress(Refusal, KeyError):
        _, run, lineage = load(platform, forecast)
        projections.keep_applied(
            platform, forecast, projections.applied(platform, lineage, run.requesters, None)
        )
    forecast.end(cause)
    _end(platform, job, forecast)


def _end(platform: Platform, job: Job, forecast: Forecast) -> None:
    with platform.store.transaction() as transaction:
        transaction.put(forecast)
        queue.end(platform, transaction, job)
        transaction.afterwards(lambda: platform.workflow.signal(forecast.batch))


def artifact(platform: Platform, job: Job, task: str, name: str, writing: bool) -> str | None:
    foreseen = _foreseen(platform, platform.store.must(Forecast, job.subject))
    if task != job.id or not foreseen.run.task_open:
        return None
    return run_job.artifact_of(platform, foreseen.run, foreseen.resource, task, name, writing)


def cloud_credentials(platform: Platform, job: Job, request: CredentialsRequest) -> ProcessCredentials:
    """A foreseen run never applies, so these are the credentials for planning."""
    foreseen = _foreseen(platform, platform.store.must(Forecast, job.subject))
    if not foreseen.run.task_open:
        raise Forbidden("The job has no task in hand.")
    return run_job.credentials_of(platform, foreseen.run, foreseen.resource, request)


def is_cancelled(platform: Platform, job: Job) -> bool:
    batch = platform.store.must(Batch, platform.store.must(Forecast, job.subject).batch)
    return batch.ended
