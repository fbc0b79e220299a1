"""The server's side of the runner's protocol, which `groundplan.wire.jobs` describes."""

from datetime import timedelta
from typing import Literal

from pydantic import TypeAdapter

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Forbidden, Unauthenticated, Unavailable
from groundplan.domain.base.ids import digest, now
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.jobs import Job
from groundplan.services.jobs import logs, spare_runners, task_artifacts
from groundplan.services.jobs.handler import JobHandlers
from groundplan.services.platform import Platform
from groundplan.wire.jobs import (
    Assignment,
    Claim,
    Claimed,
    CredentialsRequest,
    Heartbeat,
    ProcessCredentials,
    Pulse,
    Report,
    Transfer,
    TransferRequest,
)

_SEEN_EVERY = timedelta(seconds=8)
_NOT_ITS_RUNNER = "Only the runner that was started for a job can claim it."
_Power = Literal["job", "credentials"]


def _token(platform: Platform, job: Job, power: _Power) -> str:
    return f"gpj.{job.id}.{platform.keyring.signature(power, [job.id, job.nonce], job.queued_at)}"


def _tokens(platform: Platform, job: Job) -> Claimed:
    return Claimed(token=_token(platform, job, "job"), credentials_token=_token(platform, job, "credentials"))


def _job(
    platform: Platform, token: str, powers: tuple[_Power, ...] = ("job",), or_spare: bool = False
) -> Job:
    """With `or_spare`, the job may have ended, if its runner waits for another or has been given one."""
    parts = token.split(".")
    job = platform.store.get(Job, parts[1]) if len(parts) == 3 else None
    if job and (job.status == "running" or (or_spare and (job.spare_until or job.successor))):
        signed = [job.id, job.nonce]
        if any(platform.keyring.verify(power, signed, job.queued_at, parts[2]) for power in powers):
            return job
    raise Unauthenticated("This is not the token of a job that is running.")


def _require_own(job: Job, task: str) -> None:
    if task != job.id and not (task.startswith(f"{job.id}-") and task.removeprefix(f"{job.id}-").isdigit()):
        raise Forbidden("That task belongs to another job.")


@retried
def claim(platform: Platform, claim: Claim, signed_by: str | None) -> Claimed:
    """Gives a job's tokens to the one build or task that was started for it.

    `signed_by` is the identity that API Gateway verified. The claim code alone proves too little: anyone
    who may read the AWS account can read it, and a module that got a runner's role could present it.
    """
    job = platform.store.get(Job, claim.job)
    if job is None or not platform.keyring.verify("claim", job.id, job.queued_at, claim.code):
        raise Unauthenticated(_NOT_ITS_RUNNER)
    if platform.deployment.local:
        # A local runner has no role, and so only its own word for which build it is.
        if job.compute_id and claim.compute_id not in (None, job.compute_id):
            raise Unauthenticated(_NOT_ITS_RUNNER)
    elif job.status in ("starting", "running"):
        _require_started_session(platform, job, signed_by or "")
    if job.claim(digest(claim.nonce), claim.compute_id):
        platform.store.save(job)
    return _tokens(platform, job)


def _require_started_session(platform: Platform, job: Job, signed_by: str) -> None:
    if job.compute_id is None:
        raise Unavailable("The start of this job has not been recorded yet. Ask again.")
    deployment = platform.deployment
    role = deployment.runner_role_arn.rpartition("/")[2]
    session = platform.compute.session_name(job.compute_id)
    if not signed_by.endswith(f":sts::{deployment.account}:assumed-role/{role}/{session}"):
        raise Unauthenticated(_NOT_ITS_RUNNER)


@retried
def assignment(platform: Platform, handlers: JobHandlers, token: str) -> Assignment:
    job = _job(platform, token, or_spare=True)
    return (
        _after_its_end(platform, job)
        if job.status == "ended"
        else handlers[job.kind].assignment(platform, job)
    )


def _after_its_end(platform: Platform, job: Job) -> Assignment:
    """Claims the next job for the runner, if one has taken it."""
    if job.successor is None:
        return Assignment(ask_again_in=spare_runners.pause_or_dismiss(platform, job))
    successor = platform.store.must(Job, job.successor)
    # The reply may be lost and asked for again. After the first task, the old token fetches nothing.
    if successor.compute_id != job.compute_id or not successor.awaits_first_task:
        return Assignment()
    if successor.claim(digest([job.nonce, successor.id]), job.compute_id):
        platform.store.save(successor)
    return Assignment(next_job=_tokens(platform, successor))


@retried
def result(platform: Platform, handlers: JobHandlers, token: str, report: Report) -> Assignment:
    job = _job(platform, token, or_spare=True)
    _require_own(job, report.task)
    if job.status == "ended":
        return _after_its_end(platform, job)
    if report.takes_another_job and not (report.error or report.cancelled):
        job.offer_runner_if_ending(platform.deployment.linger)
    handlers[job.kind].finish(platform, job, report)
    if job.status != "running":
        return Assignment(ask_again_in=spare_runners.pause_after(0) if job.spare_until else None)
    # If the job still ends here, its runner is told to exit.
    job.withdraw_offer()
    return handlers[job.kind].assignment(platform, job)


@retried
def heartbeat(platform: Platform, handlers: JobHandlers, token: str, beat: Heartbeat) -> Pulse:
    job = _job(platform, token)
    _require_own(job, beat.task)
    lock_owner = beat.lock_owner or job.lock_owner
    if now() - job.seen_at > _SEEN_EVERY or lock_owner != job.lock_owner:
        job.seen_at = now()
        job.lock_owner = lock_owner
        platform.store.save(job)
    if beat.created:
        data = TypeAdapter(list[Orphan]).dump_json(beat.created)
        platform.artifacts.write(task_artifacts.task_key(beat.task, f"created/{digest(data.decode())}"), data)
    if beat.log:
        logs.append(platform, beat.task, beat.log_index, beat.log)
    return Pulse(cancel=handlers[job.kind].is_cancelled(platform, job))


def transfer(platform: Platform, handlers: JobHandlers, token: str, request: TransferRequest) -> Transfer:
    job = _job(platform, token)
    _require_own(job, request.task)

    def key(name: str, writing: bool) -> str:
        found = handlers[job.kind].artifact(platform, job, request.task, name, writing)
        if found is None:
            raise Forbidden(f"This task may not {'write' if writing else 'read'} the artifact {name}.")
        return found

    return Transfer(
        get={name: platform.artifacts.get_url(key(name, writing=False)) for name in request.get},
        put={name: platform.artifacts.put_url(key(name, writing=True)) for name in request.put},
    )


def require_job(platform: Platform, token: str) -> Job:
    return _job(platform, token)


def credentials(
    platform: Platform, handlers: JobHandlers, token: str, request: CredentialsRequest
) -> ProcessCredentials:
    job = _job(platform, token, ("job", "credentials"))
    return handlers[job.kind].cloud_credentials(platform, job, request)
