"""A pull request's changed module: a trial version, and dry runs on a sample of the template's resources."""

from contextlib import suppress

from groundplan.adapters.files.commit_files import CommitFiles
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, NotFound, Refusal, Unavailable
from groundplan.domain.base.ids import new_id
from groundplan.domain.batches.batch import Selection
from groundplan.domain.identity.git_accounts import is_unknown
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.repositories.pull_request import SAMPLE, PullRequest, Trial
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.templates.template import SourceSpec, Template, Version, version_id
from groundplan.services import access, uploads
from groundplan.services.integrations import credentials
from groundplan.services.repositories.connection import Connection
from groundplan.services.resources import lists
from groundplan.services.templates import versions, watch_imports
from groundplan.wire.batches import NewBatch
from groundplan.wire.resources import ResourceFilter


def begin(connection: Connection, pull: PullRequest, name: str) -> Trial:
    """It goes ahead unasked only if all who wrote it may publish the template."""
    platform, trial = connection.platform, Trial(template=name)
    template = platform.store.get(Template, name)
    if template is None:
        trial.fail("The template no longer exists. Take its module out of the connection.")
    elif all(
        not is_unknown(author) and template.may_be_published_by(access.acting_as(platform, author))
        for author in pull.authors
    ):
        trial.allow(pull.authors, pull.trial_label)
    return trial


def advance(connection: Connection, pull: PullRequest, trial: Trial) -> None:
    try:
        if trial.status == "importing":
            _import(connection, pull, trial)
        if trial.status == "planning" and connection.batch(trial.batch) is None:
            _plan(connection, pull, trial)
    except Unavailable:
        raise
    except Refusal as refusal:
        trial.fail(refusal.detail)
        connection.platform.store.save(pull)


def delete_version(connection: Connection, id: str) -> None:
    platform = connection.platform
    if (version := platform.store.get(Version, id)) and version.is_unreviewed:
        with suppress(NotFound):
            versions.delete(platform, access.acting_as(platform, SYSTEM), version.template, version.label)


def _import(connection: Connection, pull: PullRequest, trial: Trial) -> None:
    platform, label = connection.platform, trial.version or ""
    version = platform.store.get(Version, version_id(trial.template, label))
    if version and not (version.is_unreviewed and version.commit == pull.commit):
        raise Conflict(f"Other code has the label {label}. Delete that version, and try again.")
    if version is None:
        module = next(
            (each for each in connection.repository.modules if each.template == trial.template), None
        )
        if module is None:
            raise Conflict("The connection no longer has this module.")
        upload = uploads.keep(
            platform, connection.caller, CommitFiles(connection.host, pull.commit).archive()
        )
        default = versions.default(platform, trial.template)
        new = watch_imports.like_default(default, label, SourceSpec(upload=upload, path=module.path))
        new.lifecycle = "trial"
        new.integrations = default.integrations if default else []
        versions.create(platform, connection.caller, trial.template, new, pull.commit, is_unreviewed=True)
    elif version.status == "failed":
        raise Conflict(f"Its import failed. {version.error}")
    elif version.status == "ready":
        trial.status = "planning"
        trial.batch = new_id("batch")
        platform.store.save(pull)


def _plan(connection: Connection, pull: PullRequest, trial: Trial) -> None:
    wanted = ResourceFilter(template=trial.template, state="provisioned")
    found = lists.select(connection.platform, connection.caller, wanted, limits.PAGE, None)
    writable = [each for each in found.items if each.allows(connection.caller, "write")]
    fit = [each for each in writable if _is_read_only(connection, each)]
    sample = fit[:SAMPLE]
    total = f"{len(found.items)}{' or more' if found.next else ''}"
    trial.sample = f"It is tried on {len(sample)} of {total} provisioned resources, the oldest first."
    if len(writable) < len(found.items):
        trial.sample += (
            f" Left out, since the connection may not write to them: {len(found.items) - len(writable)}."
        )
    if len(fit) < len(writable):
        trial.sample += f" Left out, since they have no read-only role: {len(writable) - len(fit)}."
    if not sample:
        trial.status = "ended"
        trial.batch = None
    connection.platform.store.save(pull)
    if trial.batch:
        new = NewBatch(action="dry_run", select=Selection(template=trial.template), version=trial.version)
        title = f"{trial.template} for pull request {pull.number} of {connection.repository.id}"
        connection.start_batch(trial.batch, new, title, sample=[each.resource.id for each in sample])


def _is_read_only(connection: Connection, lineage: Lineage) -> bool:
    try:
        credentials.require_read_only(
            connection.platform, sorted(lineage.resource.proposed.integration_names)
        )
    except Conflict:
        return False
    return True
