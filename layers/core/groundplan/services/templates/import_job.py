"""The job that imports a version."""

from groundplan.domain.base.errors import Faults, Forbidden, Refusal
from groundplan.domain.events.event import FieldChange
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.jobs import Job
from groundplan.domain.templates.template import EngineSpec, Version
from groundplan.services import uploads
from groundplan.services.integrations import credentials
from groundplan.services.jobs import queue, task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.templates import engines, rule_checks, versions
from groundplan.wire.jobs import (
    Assignment,
    CredentialsRequest,
    Imported,
    ImportTask,
    ProcessCredentials,
    Report,
    Source,
)


def _version(platform: Platform, job: Job) -> Version | None:
    """None if the version was deleted or replaced in the meantime."""
    version = platform.store.get(Version, job.subject)
    return version if version and version.job == job.id else None


def assignment(platform: Platform, job: Job) -> Assignment:
    version = _version(platform, job)
    if version is None:
        _conclude(platform, job, None)
        return Assignment()
    try:
        access = credentials.access(platform, version.integrations, read_only=True)
    except Refusal as refusal:
        _conclude(platform, job, refusal.detail)
        return Assignment()
    task = ImportTask(
        id=job.id,
        template_kind=version.kind,
        source=Source(**version.source.model_dump(exclude_none=True)),
        engine=engines.for_task(platform, version.engine),
        access=access,
        allow_file_urls=platform.deployment.local,
        untagged_types=version.untagged_types,
    )
    return Assignment(task=task)


def finish(platform: Platform, job: Job, report: Report) -> None:
    _conclude(platform, job, report.imported or report.error or "The import was stopped.")


def lose(platform: Platform, job: Job, cause: str) -> None:
    _conclude(platform, job, f"{cause} Import the version again.")


def _conclude(platform: Platform, job: Job, result: Imported | str | None) -> None:
    with platform.store.transaction() as transaction:
        queue.end(platform, transaction, job)
        if (version := _version(platform, job)) is None:
            return
        if isinstance(result, Imported):
            version.error = _record_import(platform, version, result)
        else:
            version.error = result
        version.status = "failed" if version.error else "ready"
        changes = {"status": FieldChange(before="importing", after=version.status)}
        outcome = versions.version_event(
            version, "version.imported", SYSTEM, changes, "failure" if version.error else "success"
        )
        transaction.put(version, outcome)


def _record_import(platform: Platform, version: Version, imported: Imported) -> str | None:
    """Copies what the runner found onto the version. Returns an error if its rules do not fit the module."""
    version.commit = imported.commit or version.commit
    version.sha256 = imported.sha256
    version.path = imported.path
    version.module = imported.module
    version.providers = imported.providers
    version.provider_versions = imported.provider_versions
    if imported.readme:
        version.has_readme = True
        platform.artifacts.write(task_artifacts.task_key(version.job, "readme"), imported.readme.encode())
    version.aws_providers = imported.aws_providers
    version.warnings = imported.warnings
    version.generator = imported.generator
    version.needs_cluster = imported.needs_cluster
    if imported.engine_version:
        version.engine = EngineSpec(version=imported.engine_version)
        version.engine_chosen = True
    faults = Faults()
    version.warnings += rule_checks.fit(platform, version, faults)
    if faults.errors:
        return "The rules do not fit the module. " + " ".join(
            f"{e.field}: {e.message}" for e in faults.errors[:20]
        )
    return None


def artifact(platform: Platform, job: Job, task: str, name: str, writing: bool) -> str | None:
    version = _version(platform, job)
    if version and version.source.upload and (name, writing) == ("upload", False):
        return uploads.key_of(version.creator, version.source.upload)
    return task_artifacts.task_key(job.id, name) if (name, writing) == ("source", True) else None


def is_cancelled(platform: Platform, job: Job) -> bool:
    return False


def cloud_credentials(platform: Platform, job: Job, request: CredentialsRequest) -> ProcessCredentials:
    raise Forbidden("Only a run gets credentials.")
