"""A move must be no way around a rule that its author could not lift."""

from collections.abc import Iterator

from groundplan.domain.base.errors import Forbidden
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources import locks
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import BY_STORAGE
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.approval_rules import ApprovalChange, strictest
from groundplan.domain.storages import STORAGES, Storage
from groundplan.services.checks import checks
from groundplan.services.freezes import freezes
from groundplan.services.moves.proposal import Proposal


def require(proposal: Proposal) -> None:
    if proposal.caller.has("owner"):
        return
    resource = proposal.before.resource
    if reasons := for_organization_owner(proposal):
        raise Forbidden(
            f"Only an owner of the organization can move {resource.title} there. {' '.join(reasons)}",
            code="needs_organization_owner",
        ).denying(resource.id)
    for holder, what in _rules_left(proposal):
        if not proposal.lineage_of(holder).allows(proposal.caller, "owner"):
            raise Forbidden(
                f"{resource.title} would leave {what} of {_title(proposal, holder)}, so you need the role "
                "owner on that too. Ask one of its owners."
            ).denying(resource.id)


def for_organization_owner(proposal: Proposal) -> list[str]:
    """Why only an owner of the organization may make this move.

    Descendants get their approval settings through the moved resource, so theirs loosen only if its own do.
    """
    organization = proposal.caller.organization
    before, after = (each.approval(organization) for each in (proposal.before, proposal.after))
    reasons = []
    if strictest([before, after]) != after:
        reasons.append("Its approval settings would be looser.")
    reasons += [
        f"It would come under a policy of {_title(proposal, each.scope)} that approves plans by itself."
        for each in proposal.gained_policies
        if each.auto_approve
    ]
    reasons += [
        f"It would leave a policy that the organization laid on {_title(proposal, each.scope)}."
        for each in proposal.lost_policies
        if each.guard
    ]
    reasons += [
        f"It would leave the approval settings that the organization laid on {_title(proposal, each.id)}."
        for each in proposal.left
        if each.approval.set != ApprovalChange()
    ]
    left = {each.id for each in proposal.left}
    reasons += [
        f"It would leave a check on {_title(proposal, each.scope)}."
        for each in checks.on(proposal.platform, left)
    ]
    reasons += [
        f"It would leave a change freeze on {_title(proposal, each.scope)}."
        for each in freezes.on(proposal.platform, organization, left)
    ]
    if _takes_state_out_of_scope(proposal):
        reasons.append("It would leave the scope of a storage that keeps its state, or a state below it.")
    return list(dict.fromkeys(reasons))


def storage_scopes(proposal: Proposal) -> dict[str, set[str]]:
    """By storage, the former ancestors that confine it or its integration."""
    store, left = proposal.platform.store, {each.id for each in proposal.left}
    storages = [each for each in store.each(Storage, STORAGES) if each.scope != ORGANIZATION]
    integrations = store.many(Integration, (each.integration for each in storages if each.integration))
    found = {each.id: {each.scope} & left for each in storages}
    for storage in storages:
        if integration := integrations.get(storage.integration or ""):
            found[storage.id] |= {integration.scope} & left
    return {name: scopes for name, scopes in found.items() if scopes}


def _takes_state_out_of_scope(proposal: Proposal) -> bool:
    """A run gets its storage's credentials, which not every backend can restrict to one state."""
    for name, scopes in storage_scopes(proposal).items():
        if proposal.before.resource.storage == name:
            return True
        users = proposal.below(proposal.platform.store.each(Resource, BY_STORAGE.of(name)))
        if any(scopes - proposal.foresee(each).resource.ancestors.keys() for each in users):
            return True
    return False


def _rules_left(proposal: Proposal) -> Iterator[tuple[str, str]]:
    """What owners of former ancestors have laid on it, each with the id of that ancestor."""
    yield from ((each.scope, "a policy") for each in proposal.lost_policies)
    # A lock in the new place is no substitute if the mover can lift it afterwards.
    kept = [
        lock
        for holder, lock in _locks(proposal.after)
        if holder in proposal.before.resource.ancestors
        or not proposal.lineage_of(holder).allows(proposal.caller, "write")
    ]
    for holder, lock in _locks(proposal.before):
        if lock not in kept:
            yield holder, f"the locked {lock[0]}"


def _locks(lineage: Lineage) -> Iterator[tuple[str, tuple[str, object]]]:
    """Each lock's holder, with its name in words and what it enforces."""
    for holders in locks.locked_tags(lineage).values():
        yield from ((holder.id, (f"tag {tag.name}", tag.value)) for holder, tag in holders)
    for name, configs in locks.locked_configs(lineage).items():
        for holder, config in configs:
            value = (holder.id, config.from_output) if config.from_output else config.value
            yield holder.id, (f"config {name}", value)


def _title(proposal: Proposal, ancestor: str) -> str:
    if proposal.may_read(ancestor):
        return proposal.lineage_of(ancestor).title
    return "an ancestor that you may not read"
