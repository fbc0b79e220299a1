"""Saving policies, and finding those in force."""

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base.errors import Conflict, Invalid, NotFound, StaleRevision
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import Event, FieldChange, Outcome, differences, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.policies import POLICIES, POLICIES_ON, Policy, Trial
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, paths
from groundplan.services.jobs import queue
from groundplan.services.platform import Platform
from groundplan.wire.policies import NewPolicy, PolicyChange, PolicyView

_MOST_ON_A_SCOPE = 30
_AUDITED = {"scope", "description", "rego", "auto_approve"}


def view(policy: Policy) -> PolicyView:
    return PolicyView(**dict(policy), name=policy.id)


def policy_event(
    policy: Policy,
    type: EventType,
    actor: str,
    changes: dict[str, FieldChange] | None = None,
    outcome: Outcome = "success",
) -> Event:
    return event(type, actor, f"policies/{policy.id}", changes, outcome, name=policy.id, error=policy.error)


def in_force(platform: Platform, resource: Resource) -> list[Policy]:
    listings = [POLICIES_ON.of(scope) for scope in (ORGANIZATION, *resource.ancestors, resource.id)]
    return [policy for listing in listings for policy in platform.store.each(Policy, listing)]


def find(platform: Platform, caller: Caller, name: str) -> Policy:
    access.require_member(platform, caller)
    absent = NotFound(f'There is no policy "{name[:100]}" that you may read.')
    if (policy := platform.store.get(Policy, name)) is None:
        raise absent
    if not access.in_readable_scopes(platform, caller, [policy]):
        raise absent.denying(policy.scope)
    return policy


def page(
    platform: Platform, caller: Caller, scope: str | None, limit: int, cursor: str | None
) -> Items[PolicyView]:
    access.require_member(platform, caller)
    listing = POLICIES_ON.of(paths.id_of(platform, caller, "scope", scope)) if scope else POLICIES
    return platform.store.select(
        Policy, [listing], limit, cursor, lambda found: access.in_readable_scopes(platform, caller, found)
    ).show(view)


def require_authority(platform: Platform, caller: Caller, policy: Policy) -> None:
    if policy.auto_approve:
        caller.require("owner", "manage a policy that lets runs through without a person")
    if policy.guard:
        caller.require(policy.guard, "change this policy")
    if policy.scope == ORGANIZATION:
        caller.require("admin", "manage its policies")
    elif not caller.has("admin"):
        access.lineage(platform, caller, policy.scope, "owner", "manage its policies", history=True)


def _check(platform: Platform, transaction: Transaction, caller: Caller, policy: Policy) -> None:
    trial = Trial(id=new_id("try"), name=policy.id, rego=policy.rego, checks=policy.id, creator=caller.name)
    policy.status = "checking"
    policy.error = None
    policy.trial = trial.id
    transaction.put(trial)
    queue.enqueue(platform, transaction, "policy", trial.id)


@retried
def create(platform: Platform, caller: Caller, new: NewPolicy) -> PolicyView:
    new = paths.with_ids(platform, caller, new, "scope")
    policy = Policy(id=new.name, creator=caller.name, **new.model_dump(exclude={"name"}))
    if new.scope != ORGANIZATION:
        access.lineage(platform, caller, new.scope)
    require_authority(platform, caller, policy)
    if platform.store.get(Policy, new.name):
        raise Conflict(f'A policy is already named "{new.name}". Choose another name.', code="name_taken")
    if len(platform.store.ids(POLICIES_ON.of(new.scope), _MOST_ON_A_SCOPE)) == _MOST_ON_A_SCOPE:
        raise Invalid.field(
            "scope", f"It has {_MOST_ON_A_SCOPE} policies, which is the most. Join some into one."
        )
    policy.guard = caller.role if caller.has("admin") else None
    with platform.store.transaction() as transaction:
        _check(platform, transaction, caller, policy)
        changes = differences({}, policy.model_dump(include=_AUDITED))
        transaction.put(policy, policy_event(policy, "policy.created", caller.name, changes))
    return view(policy)


@retried
def change(
    platform: Platform, caller: Caller, name: str, change: PolicyChange, revision: int | None = None
) -> PolicyView:
    """The caller needs authority over the policy both as it is and as it will be."""
    before = find(platform, caller, name)
    policy = before.model_copy(update=change.model_dump(exclude_none=True))
    for each in (before, policy):
        require_authority(platform, caller, each)
    if revision not in (None, before.revision):
        raise StaleRevision(f"The policy {name} has changed since you read it. Read it again.")
    if changes := differences(before.model_dump(include=_AUDITED), policy.model_dump(include=_AUDITED)):
        policy.revision += 1
        with platform.store.transaction() as transaction:
            if "rego" in changes:
                _check(platform, transaction, caller, policy)
            transaction.put(policy, policy_event(policy, "policy.updated", caller.name, changes))
    return view(policy)


@retried
def delete(platform: Platform, caller: Caller, name: str) -> None:
    policy = find(platform, caller, name)
    require_authority(platform, caller, policy)
    with platform.store.transaction() as transaction:
        transaction.delete(policy)
        transaction.put(policy_event(policy, "policy.deleted", caller.name))
