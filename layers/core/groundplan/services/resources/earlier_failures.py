"""The first release stored a failure without saying whether it was only a draft's. Its runs tell."""

from groundplan.adapters.store import NEWEST_FIRST
from groundplan.domain.resources.parts import Failure
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.revision import REVISIONS, Revision
from groundplan.domain.runs.run import RUNS_OF, Run
from groundplan.services.platform import Platform

_LOOKED_AT = 100


def attribute(platform: Platform, resource: Resource) -> None:
    """For a resource whose draft has just gone. If its recent history leaves a doubt, the failure stays."""
    if resource.state != "provisioned" or resource.draft or resource.draft_failure or not resource.failed_run:
        return
    revisions = platform.store.first(Revision, REVISIONS.of(resource.id), _LOOKED_AT, NEWEST_FIRST)
    draft_failure = None
    for run in platform.store.first(Run, RUNS_OF.of(resource.id), _LOOKED_AT, NEWEST_FIRST):
        has_begun_apply = run.before is not None
        if run.read_only or not run.ended or (run.status == "cancelled" and not has_begun_apply):
            continue
        status = run.resource_status(has_begun_apply)
        failure = None if status == "done" else Failure(run=run.id, status=status)
        if (
            failure
            and run.action == "update"
            and not has_begun_apply
            and _had_draft(resource, revisions, run)
        ):
            draft_failure = draft_failure or failure
            continue
        if draft_failure:
            resource.failure = failure
            resource.draft_failure = draft_failure
        return


def _had_draft(resource: Resource, revisions: list[Revision], run: Run) -> bool:
    # An edit that takes effect at once leaves a draft as it is.
    last = next((each for each in revisions if each.number <= run.revision and each.cause != "edited"), None)
    if last is None or last.cause != "staged":
        return False
    return last.settings.fingerprint != resource.settings.fingerprint
