"""The move itself: one transaction, which changes `parents`. Roles and values follow from that at once."""

from functools import partial

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.events.event import FieldChange, differences, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.relisting import Relisting
from groundplan.domain.resources import moves
from groundplan.services import access
from groundplan.services.moves import authority, follow, obstacles
from groundplan.services.moves.proposal import Proposal, propose
from groundplan.services.platform import Platform
from groundplan.services.resources import views
from groundplan.wire.resources import ResourceView


def move(
    platform: Platform, caller: Caller, resource_id: str, parents: list[str], revision: int | None = None
) -> ResourceView:
    """Moving a resource to the parents that it has changes nothing, so a request can be repeated."""
    _commit(platform, caller, resource_id, parents, revision)
    return views.view(platform, caller, access.load(platform, resource_id, history=True))


@retried
def _commit(
    platform: Platform, caller: Caller, resource_id: str, parents: list[str], revision: int | None
) -> None:
    # Read before all else. Another move, a new reference and the start of an apply each write or mark this
    # record, so none of them can come between the checks and the commit.
    organization = access.organization(platform)
    proposal = propose(platform, caller, resource_id, parents)
    before, after = proposal.before, proposal.after
    before.resource.require_revision(revision)
    if proposal.parent_ids == before.resource.parents:
        return
    authority.require(proposal)
    obstacles.require_none(proposal)

    resource = after.resource
    changes = differences(
        {"parents": before.resource.parents, "path": before.path},
        {"parents": resource.parents, "path": after.path},
    )
    resource.note_move(moves.record(before, after), caller.name)
    with platform.store.transaction() as transaction:
        transaction.put(organization)
        transaction.exclude_reliers(organization)
        moved = resource_event(resource, "resource.moved", caller.name, changes)
        transaction.put(resource, moved, resource.revise("edited", caller.name))
        transaction.put(Relisting(id=moved.id, moved=resource.id))
        _change_parents(transaction, proposal)
        # A destroy fails on these marks, so of a move and a destroy that start together, one loses.
        transaction.rely_on(proposal.template, *proposal.left, *proposal.gained)
        follow.catch_up(platform, transaction, after, caller.name)
        if resource.moving:
            transaction.afterwards(partial(follow.begin, platform, resource.id))


def _change_parents(transaction: Transaction, proposal: Proposal) -> None:
    before, after = proposal.before.resource, proposal.after.resource
    for id in set(before.parents) ^ set(after.parents):
        parent = proposal.after.resources[id]
        if id in after.parents:
            parent.add_child(after.id)
            change = FieldChange(after=after.title)
        else:
            parent.remove_child(after.id)
            change = FieldChange(before=after.title)
        changes = {f"children.{after.id}": change}
        transaction.put(parent, resource_event(parent, "resource.child_moved", proposal.caller.name, changes))
