"""Reading pull requests and merges, and what people decide about them."""

from groundplan.adapters.store import NEWEST_FIRST, Transaction, retried
from groundplan.domain.base.errors import Conflict, Forbidden, NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.base.queued_tasks import SyncRepository
from groundplan.domain.events.event import event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.repositories.merge import MERGES, WAITING_MERGES, Merge
from groundplan.domain.repositories.pull_request import (
    OPEN_PULL_REQUESTS,
    PULL_REQUESTS,
    PullRequest,
    Trial,
    pull_request_id,
)
from groundplan.domain.runs.run import Verdict
from groundplan.domain.templates.template import Template
from groundplan.services.platform import Platform
from groundplan.services.repositories import queries
from groundplan.wire.repositories import MergeView, PullRequestView

_DECISIONS: dict[str, Verdict] = {"approve": "approved", "reject": "rejected"}


def _reads_all(caller: Caller, authors: list[str]) -> bool:
    """Its previews and faults can name anything that the connection's principal reaches."""
    return caller.role is not None or (caller.name in authors and caller.subtree is None)


def _publishable(platform: Platform, caller: Caller, pull: PullRequest) -> list[Trial]:
    found = platform.store.many(Template, (each.template for each in pull.trials))
    return [
        each
        for each in pull.trials
        if each.template in found and found[each.template].may_be_published_by(caller)
    ]


def _may_retry(caller: Caller, pull: PullRequest) -> bool:
    return caller.has("write") or (caller.name in pull.authors and caller.limit is None)


def _view(platform: Platform, caller: Caller, pull: PullRequest) -> PullRequestView | None:
    """None for a caller who may not read it. A publisher of one of its modules sees that module's part."""
    theirs = _publishable(platform, caller, pull)
    is_live = pull.is_open and not (pull.merge or pull.is_fork)
    may_allow = caller.limit is None and any(each.status == "needs_allowing" for each in theirs)
    actions = ["allow"] if is_live and may_allow else []
    actions += ["retry"] if is_live and _may_retry(caller, pull) else []
    shown = PullRequestView(**dict(pull), allowed_actions=actions)
    if _reads_all(caller, pull.authors):
        return shown
    return (
        shown.model_copy(update={"trials": theirs, "configured": [], "problems": [], "warnings": []})
        if theirs
        else None
    )


def _find(platform: Platform, caller: Caller, name: str, number: int) -> tuple[PullRequest, PullRequestView]:
    repository = queries.find(platform, caller, name)
    absent = NotFound(f"{name} has no pull request {number} that you may read.")
    if (pull := platform.store.get(PullRequest, pull_request_id(repository.key, number))) is None:
        raise absent
    if (shown := _view(platform, caller, pull)) is None:
        raise absent.denying(ORGANIZATION)
    return pull, shown


def read_pull_request(platform: Platform, caller: Caller, name: str, number: int) -> PullRequestView:
    return _find(platform, caller, name, number)[1]


def pull_requests(
    platform: Platform, caller: Caller, name: str, only_open: bool, limit: int, cursor: str | None
) -> Items[PullRequestView]:
    key = queries.find(platform, caller, name).key
    listing = (OPEN_PULL_REQUESTS if only_open else PULL_REQUESTS).of(key)

    def keep(found: list[PullRequest]) -> dict[str, PullRequestView]:
        return {each.id: shown for each in found if (shown := _view(platform, caller, each))}

    return platform.store.select(PullRequest, [listing], limit, cursor, keep, NEWEST_FIRST).show(
        lambda each: each
    )


def _require_live(pull: PullRequest) -> None:
    if pull.is_fork:
        raise Conflict("It comes from a fork, so nothing runs for it.", code="wrong_state")
    if pull.merge or not pull.is_open:
        raise Conflict("It is no longer open.", code="wrong_state")


def _store(platform: Platform, pull: PullRequest, type: EventType, caller: Caller) -> None:
    subject = f"repositories/{pull.repository}/pull-requests/{pull.number}"
    with platform.store.transaction() as transaction:
        transaction.put(pull, event(type, caller.name, subject, name=pull.repository, commit=pull.commit))
        _sync_afterwards(platform, transaction, pull.repository)


def _sync_afterwards(platform: Platform, transaction: Transaction, name: str) -> None:
    transaction.afterwards(lambda: platform.task_queue.send(SyncRepository(repository=name)))


@retried
def allow(platform: Platform, caller: Caller, name: str, number: int, commit: str) -> PullRequestView:
    """Lets this one commit's modules run, those that the caller may publish."""
    pull, _ = _find(platform, caller, name, number)
    if caller.limit:
        raise Forbidden("A narrow token cannot allow code to run. Use one of your own without a limit.")
    _require_live(pull)
    waiting = [each for each in pull.trials if each.status == "needs_allowing"]
    theirs = [each for each in _publishable(platform, caller, pull) if each in waiting]
    if waiting and not theirs:
        raise Forbidden(f"Only somebody who may publish {waiting[0].template} can allow its module to run.")
    if commit != pull.commit:
        raise Conflict(
            f"Its latest commit is {pull.commit}. Read that one, and allow it by its whole hash.",
            code="plan_outdated",
        )
    if not theirs:
        raise Conflict("None of its modules waits to be allowed.", code="wrong_state")
    for trial in theirs:
        trial.allow([caller.name], pull.trial_label)
    pull.posted.final_for = None
    _store(platform, pull, "pull_request.allowed", caller)
    return read_pull_request(platform, caller, name, number)


@retried
def retry(platform: Platform, caller: Caller, name: str, number: int) -> PullRequestView:
    """Forecasts its commit again, on the platform and the branch as they are now."""
    pull, shown = _find(platform, caller, name, number)
    if not _may_retry(caller, pull):
        raise Forbidden("You need the role write on the organization, or to be one of its authors.")
    _require_live(pull)
    pull.start_afresh()
    _store(platform, pull, "pull_request.retried", caller)
    return _view(platform, caller, pull) or shown


def _merge_view(caller: Caller, merge: Merge) -> MergeView:
    actions = [action for action, verdict in _DECISIONS.items() if not merge.obstacle(caller, verdict)]
    return MergeView(**dict(merge), digest=merge.digest, allowed_actions=actions)


def _find_merge(platform: Platform, caller: Caller, name: str, id: str) -> Merge:
    repository = queries.find(platform, caller, name)
    absent = NotFound(f"{name} has no merge {id[:100]} that you may read.")
    merge = platform.store.get(Merge, id)
    if merge is None or merge.repository_key != repository.key:
        raise absent
    if not _reads_all(caller, merge.authors):
        raise absent.denying(ORGANIZATION)
    return merge


def read_merge(platform: Platform, caller: Caller, name: str, id: str) -> MergeView:
    return _merge_view(caller, _find_merge(platform, caller, name, id))


def merges(platform: Platform, caller: Caller, name: str, limit: int, cursor: str | None) -> Items[MergeView]:
    def keep(found: list[Merge]) -> dict[str, Merge]:
        return {each.id: each for each in found if _reads_all(caller, each.authors)}

    listing = MERGES.of(queries.find(platform, caller, name).key)
    found = platform.store.select(Merge, [listing], limit, cursor, keep, NEWEST_FIRST)
    return found.show(lambda each: _merge_view(caller, each))


def merges_waiting_for(platform: Platform, caller: Caller, limit: int) -> list[MergeView]:
    waiting = platform.store.first(Merge, WAITING_MERGES, limit) if caller.has("owner") else []
    return [_merge_view(caller, each) for each in waiting if not each.obstacle(caller, "approved")]


@retried
def decide(
    platform: Platform,
    caller: Caller,
    name: str,
    id: str,
    verdict: Verdict,
    digest: str | None,
    comment: str | None,
) -> MergeView:
    merge = _find_merge(platform, caller, name, id)
    if refusal := merge.obstacle(caller, verdict):
        raise refusal
    if digest not in (None, merge.digest):
        raise Conflict(
            "That is not the digest of the changes that wait. Read the merge again.", code="plan_mismatch"
        )
    merge.decide(caller.name, verdict, comment)
    type: EventType = "merge.approved" if verdict == "approved" else "merge.rejected"
    with platform.store.transaction() as transaction:
        transaction.put(merge, merge.event(type, caller.name, comment=comment))
        _sync_afterwards(platform, transaction, name)
    return _merge_view(caller, merge)
