"""Brings a moved resource's descendants in line: their stored ancestors, their lists and their waiting plans.

No decision waits for this, since `access.lineages` corrects ancestors as it reads them. The walk keeps its
place in the moved resource, so the sweep can take it up after a kill.
"""

from groundplan.adapters.store import Span, Transaction, retried
from groundplan.domain.base import limits
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.queued_tasks import FollowMove
from groundplan.domain.events.event import resource_event
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources import moves
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import DESCENDANTS, MOVING
from groundplan.domain.resources.parts import Move
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import access, unreadable
from groundplan.services.platform import Platform
from groundplan.services.resources import staleness
from groundplan.services.transitions import RunChange

# In one transaction. A subtree no larger than this has followed before the request is answered.
_AT_ONCE = 10


def begin(platform: Platform, resource_id: str) -> None:
    if len(platform.store.ids(DESCENDANTS.of(resource_id), _AT_ONCE + 1)) <= _AT_ONCE:
        step(platform, resource_id)
    else:
        platform.task_queue.send(FollowMove(resource=resource_id))


def resume(platform: Platform, deadline: Deadline) -> None:
    """Where the walk is still alive, one of the two gives up after a page."""
    for id in deadline.limit(platform.store.ids(MOVING, limits.PAGE)):
        platform.task_queue.send(FollowMove(resource=id))


def step(platform: Platform, resource_id: str) -> None:
    """Takes one page of descendants, and queues the next."""
    move = platform.store.must(Resource, resource_id).last_move
    if move is None or not move.following:
        return
    followed: set[str] = set()
    while True:
        # Listed again until nothing is new: a child may have been born to a descendant before that followed.
        page = platform.store.ids(DESCENDANTS.of(resource_id), limits.PAGE, Span(low=move.cursor))
        if not (waiting := [id for id in page if id not in followed]):
            break
        for start in range(0, len(waiting), _AT_ONCE):
            _rewrite(platform, waiting[start : start + _AT_ONCE])
        followed.update(waiting)
    _advance(platform, resource_id, move, page[-1] if len(page) == limits.PAGE else None)


@retried
def _rewrite(platform: Platform, ids: list[str]) -> None:
    """Writes even those that look right, so that a request which read one earlier cannot write that back."""
    resources = unreadable.skipped(platform).many(Resource, ids).values()
    with platform.store.transaction() as transaction:
        for lineage in access.lineages(platform, (each for each in resources if not each.deleted)).values():
            transaction.put(lineage.resource)
            catch_up(platform, transaction, lineage)


def catch_up(platform: Platform, transaction: Transaction, lineage: Lineage, actor: str = SYSTEM) -> None:
    """Ends a run that was started before the move, and marks the resource as stale if it is."""
    resource = lineage.resource
    moves.end_trust_in_former_ancestors(lineage)
    if resource.run and resource.is_changing:
        run = platform.store.must(Run, resource.run.id)
        why = moves.why_void(lineage, run.snapshot.revisions)
        if why and not (run.ended or run.is_touching):
            RunChange(platform, transaction, run, resource, actor).outdate(why)
    staleness.refresh(transaction, lineage)


@retried
def _advance(platform: Platform, resource_id: str, move: Move, cursor: str | None) -> None:
    """Does nothing if another worker has taken this page, or if the resource has been moved again."""
    resource = access.load(platform, resource_id, history=True).resource
    if resource.last_move != move:
        return
    resource.last_move = move.model_copy(update={"cursor": cursor or "", "following": cursor is not None})
    with platform.store.transaction() as transaction:
        transaction.put(resource)
        if cursor is None:
            transaction.put(resource_event(resource, "resource.move_finished", SYSTEM))
        else:
            transaction.afterwards(lambda: platform.task_queue.send(FollowMove(resource=resource_id)))
