"""The job of a run: hands out its tasks, and takes their results."""

import logging
import re
from datetime import timedelta

from groundplan.adapters.store import Contention
from groundplan.domain.base.errors import Conflict, Forbidden, Refusal, Unavailable
from groundplan.domain.base.ids import now
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.jobs import QUEUED_JOBS, Job
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import DEBUG_LOG
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import access
from groundplan.services.integrations import credentials, locations
from groundplan.services.jobs import spare_runners, task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.runs import (
    apply_gate,
    apply_result,
    holds,
    plan_result,
    secret_values,
    snapshots,
    tasks,
)
from groundplan.services.state import around_runs
from groundplan.services.storages import backends
from groundplan.services.transitions import RunChange
from groundplan.wire.jobs import (
    ApplyTask,
    Assignment,
    CredentialsRequest,
    PlanTask,
    ProcessCredentials,
    Report,
)

# How long a storage or an identity service may fail to answer before the run gives up.
_PATIENCE = timedelta(seconds=30)
_NO_TASK = "Groundplan failed to prepare the runner's task. The cause is in its log. Start the run again."
_PLAN_WRITES = re.compile(r"changes/\d{1,6}|plan\.json|planned-objects|outline|costs")
_DEBUG_LOG_CHUNK = re.compile(rf"{DEBUG_LOG}/log/\d{{8}}")
_CACHE_ENTRY = re.compile(r"(providers|tools)/[0-9a-f]{64}")

_log = logging.getLogger("groundplan")


def _run_of(platform: Platform, job: Job) -> Run:
    run = platform.store.must(Run, job.subject)
    if run.job != job.id:
        # The job has ended since it was read, and reading it again will say so.
        raise Contention
    return run


def _load(platform: Platform, job: Job) -> tuple[Run, Lineage]:
    run = _run_of(platform, job)
    return run, _lineage_of(platform, run)


def _lineage_of(platform: Platform, run: Run) -> Lineage:
    lineage = access.load(platform, run.resource, history=True)
    # A dry run may try another version, and it outlives the draft that it was started with.
    version = version_id(lineage.resource.template, run.snapshot.version)
    lineage.versions |= platform.store.many(Version, {version} - lineage.versions.keys())
    integrations = set(run.snapshot.integration_names) - lineage.integrations.keys()
    lineage.integrations |= platform.store.many(Integration, integrations)
    return lineage


def assignment(platform: Platform, job: Job) -> Assignment:
    """Gives the runner its next task, or the same one again. If none can be made, the run fails."""
    run = _run_of(platform, job)
    if run.status == "approval_pending":
        return _while_waiting(platform, job, run)
    lineage = _lineage_of(platform, run)
    try:
        if task := _next_task(platform, job, run, lineage):
            task.seconds = job.time_for_task(task.seconds)
        return Assignment(task=task)
    except Contention:
        raise
    except Exception as failure:
        if (cause := lasting_cause(job, failure)) is None:
            raise
    # The failed attempt may have changed the records in memory, so they are read again. Ending the run is
    # safe, since a runner that is still asking for its task has not begun it.
    job = platform.store.must(Job, job.id)
    run, lineage = _load(platform, job)
    with platform.store.transaction() as transaction:
        RunChange(platform, transaction, run, lineage.resource, job=job).end("error", cause)
    return Assignment()


def _while_waiting(platform: Platform, job: Job, run: Run) -> Assignment:
    """The plan's job stays for a quick approval, unless it keeps another job from starting."""
    waited = (now() - job.seen_at).total_seconds()
    is_in_the_way = waited > spare_runners.PROMPT_SECONDS and platform.store.ids(QUEUED_JOBS, 1)
    if job.idle_until and job.idle_until > now() and not is_in_the_way:
        return Assignment(ask_again_in=spare_runners.pause_after(waited))
    resource = platform.store.must(Resource, run.resource)
    with platform.store.transaction() as transaction:
        RunChange(platform, transaction, run, resource, job=job).release_job()
        transaction.put(run)
    return Assignment()


def lasting_cause(job: Job, failure: Exception) -> str | None:
    """Why no task can be made. None if the failure may pass, so that the runner should ask again."""
    lasting = isinstance(failure, Refusal) and not isinstance(failure, Unavailable)
    if not lasting and now() - job.seen_at < _PATIENCE:
        return None
    if isinstance(failure, Refusal):
        return failure.detail
    _log.exception("No task could be made for %s", job.subject)
    return _NO_TASK


def _gives_way(change: RunChange) -> bool:
    if overtaken := _is_overtaken(change.run, change.resource):
        change.end("cancelled", "The scheduled check gave way to another run.")
    return overtaken


def _is_overtaken(run: Run, resource: Resource) -> bool:
    """A scheduled check holds nothing, so it ends when anything else has been done to its resource."""
    return run.is_scheduled and (resource.deleted or resource.last_run != run.follows)


def _next_task(platform: Platform, job: Job, run: Run, lineage: Lineage) -> PlanTask | ApplyTask | None:
    resource = lineage.resource
    version = tasks.version_of(platform, run, resource)
    if version is None:
        raise Conflict(f"The version {run.snapshot.version} has been deleted.")
    if run.task_open:
        return tasks.task(platform, run, lineage, version, run.tasks[-1])
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, resource, job=job)
        if _gives_way(change):
            return None
        organization = access.organization(platform) if run.status == "applying" else None
        if organization and holds.hold_if_frozen(change, lineage, organization):
            return None
        if run.status == "applying" and (why := snapshots.why_outdated(platform, lineage, run)):
            change.outdate(why)
            return None
        secret_values.before_task(platform, lineage, run)
        if run.status != "applying":
            locations.confirm_accounts(platform, lineage, run.snapshot)
            around_runs.before_plan(platform, run, resource)
        task = tasks.task(platform, run, lineage, version, f"{job.id}-{len(run.tasks)}")
        run.open_task(task.id)
        job.begin_task()
        transaction.put(job)
        if organization:
            _begin_apply(change)
            apply_gate.exclude_moves_and_freezes(platform, transaction, run, organization)
        else:
            change.move("planning")
    return task


def _begin_apply(change: RunChange) -> None:
    """Is committed before the runner gets its task, so the record is there even if the runner dies."""
    run, resource = change.run, change.resource
    state_version = around_runs.before_apply(change.platform, run, resource)
    run.before = resource.begin_apply(run.snapshot)
    run.before.state_version = state_version
    if run.repairs.targets and run.phase == "destroy":
        change.move("applying")
    elif run.phase == "destroy":
        change.move("applying", "destroy")
    else:
        change.move("applying", "provisioned" if resource.state == "provisioned" else "provision")


def finish(platform: Platform, job: Job, report: Report) -> None:
    """Takes a task's result once. A report that arrives a second time changes nothing."""
    run, lineage = _load(platform, job)
    if not run.task_open or run.tasks[-1] != report.task:
        return
    if run.is_touching:
        apply_result.count_attempt(platform, job)
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, lineage.resource, job=job)
        run.close_task()
        transaction.put(job)
        if run.status == "applying":
            with apply_result.recording(change, report):
                apply_result.record(change, job, lineage, report)
        elif not _gives_way(change):
            plan_result.record(change, lineage, report)
        job.finish_task()


def lose(platform: Platform, job: Job, cause: str) -> None:
    """The runner is gone. An approval that was not used yet is kept, and an apply's objects are named."""
    run, lineage = _load(platform, job)
    if run.is_touching:
        apply_result.count_attempt(platform, job)
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, lineage.resource, job=job)
        if run.is_touching:
            with apply_result.recording(change, None):
                apply_result.record_loss(change, job, cause)
        elif run.status == "approval_pending":
            change.release_job()
            transaction.put(run)
        elif run.status == "applying" and run.plan and run.plan.task.startswith(f"{job.id}-"):
            # The plan's own job was lost before it began the apply, so the approval is still good.
            change.release_job()
            change.need_job()
            transaction.put(run)
            transaction.afterwards(lambda: platform.workflow.signal(run.id))
        elif run.earlier_plans:
            change.end("error", f"{cause} The destroy had finished; provision the resource again.")
        else:
            change.end("error", f"{cause} Nothing was changed; start the run again.")


def artifact(platform: Platform, job: Job, task: str, name: str, writing: bool) -> str | None:
    run = platform.store.must(Run, job.subject)
    if not run.task_open or run.tasks[-1] != task:
        return None
    return artifact_of(platform, run, None, task, name, writing)


def artifact_of(
    platform: Platform, run: Run, resource: Resource | None, task: str, name: str, writing: bool
) -> str | None:
    """For the run's open task. The resource is read only if it is needed and not given."""
    if _CACHE_ENTRY.fullmatch(name):
        # Any run may replace an entry, since no run trusts one. The bucket lets `bundles/` expire.
        return f"bundles/{name}"
    if (name, writing) == ("source", False):
        version = tasks.version_of(platform, run, resource or platform.store.must(Resource, run.resource))
        return task_artifacts.task_key(version.job, "source") if version else None
    if (name, writing) == ("state", False) and run.plans_on_copy:
        return task_artifacts.state_copy_key(run)
    if writing and run.snapshot.run_options.log_level and _DEBUG_LOG_CHUNK.fullmatch(name):
        return task_artifacts.task_key(task, name)
    if run.status == "planning" and writing:
        if name == "bundle" and not run.read_only:
            return task_artifacts.bundles_prefix(run.id) + task
        return task_artifacts.task_key(task, name) if _PLAN_WRITES.fullmatch(name) else None
    if run.status == "applying" and run.plan:
        return {
            ("bundle", False): task_artifacts.bundles_prefix(run.id) + run.plan.task,
            ("objects", True): task_artifacts.task_key(task, name),
            ("errored.tfstate", True): task_artifacts.rescued_state_key(task),
        }.get((name, writing))
    return None


def is_cancelled(platform: Platform, job: Job) -> bool:
    run = platform.store.must(Run, job.subject)
    # It would otherwise keep its job, and in local mode the working folder, from the run that overtook it.
    if run.is_scheduled and _is_overtaken(run, platform.store.must(Resource, run.resource)):
        return True
    return run.cancel_requested_by is not None


def cloud_credentials(platform: Platform, job: Job, request: CredentialsRequest) -> ProcessCredentials:
    run = platform.store.must(Run, job.subject)
    if run.job != job.id or not run.task_open:
        raise Forbidden("The job has no task in hand.")
    return credentials_of(platform, run, None, request)


def credentials_of(
    platform: Platform, run: Run, resource: Resource | None, request: CredentialsRequest
) -> ProcessCredentials:
    if request.purpose == "provider":
        if request.integration not in (None, *run.snapshot.integration_names):
            raise Forbidden("The run does not use that integration.")
        names = [request.integration] if request.integration else run.snapshot.integrations
        if run.is_unreviewed:
            credentials.require_read_only(platform, names)
        return credentials.provider_credentials(platform, names, not run.is_touching, run.id)
    storage, path = (resource or platform.store.must(Resource, run.resource)).state_place
    return backends.backend_credentials(
        platform, storage, path, run.snapshot.workspace, run.is_touching, run.id
    )
