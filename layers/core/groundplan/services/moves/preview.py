"""What a move would change. It names only what the caller may read, and counts the rest."""

from collections.abc import Iterator
from itertools import islice

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Forbidden, Invalid
from groundplan.domain.events.event import differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import Role, includes
from groundplan.domain.resources.changes import Difference, between, is_stale
from groundplan.domain.resources.inheritance import resolve, snapshot_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import known_secrets
from groundplan.services.moves import authority, obstacles
from groundplan.services.moves.proposal import Proposal, propose
from groundplan.services.platform import Platform
from groundplan.services.resources import validation
from groundplan.wire.moves import AccessEffect, MovedResource, MovePreview, PolicyEffect

# Keeps the request well within API Gateway's 30 s.
_MOST_EXAMINED = 3000
# Of one resource. They keep the reply within its limit.
_MOST_CHANGES = 20
_MOST_PROBLEMS = 10


def preview(platform: Platform, caller: Caller, resource_id: str, parents: list[str]) -> MovePreview:
    proposal = propose(platform, caller, resource_id, parents)
    before, after = proposal.before, proposal.after
    is_same_place = proposal.parent_ids == before.resource.parents
    storage_scopes = authority.storage_scopes(proposal)
    subtree = proposal.subtree()
    affected: list[MovedResource] = []
    examined = affected_count = 0
    for lineage in islice(subtree, 1 + _MOST_EXAMINED):
        examined += 1
        foreseen = proposal.foresee(lineage)
        if not is_same_place and (effect := _effect(lineage, foreseen, storage_scopes)):
            affected_count += 1
            if len(affected) < limits.PAGE:
                effect.problems = _new_problems(platform, lineage, foreseen)[:_MOST_PROBLEMS]
                for each in (lineage, foreseen):
                    effect = known_secrets.in_view(platform, each).hide(effect)
                affected.append(effect)
    old_rules, new_rules = (each.approval(caller.organization).model_dump() for each in (before, after))
    roles = list(_access(proposal))
    return MovePreview(
        resource=resource_id,
        path_before=before.path,
        path_after=after.path,
        descendants=examined - 1,
        complete=next(subtree, None) is None,
        affected=affected,
        affected_count=affected_count,
        policies=list(_policies(proposal)),
        approval=differences(old_rules, new_rules),
        access=[each for each in roles if each],
        unnamed_access=roles.count(None),
        kept_access=list(_kept_access(proposal)),
        needs_organization_owner=authority.for_organization_owner(proposal),
        obstacles=[] if is_same_place else list(_obstacles(proposal)),
    )


def _effect(before: Lineage, after: Lineage, storage_scopes: dict[str, set[str]]) -> MovedResource | None:
    """None if the move changes nothing for it but its path."""
    resource = before.resource
    left = resource.ancestors.keys() - after.resource.ancestors.keys()
    changes = _changed_values(before, after)
    integrations = [
        name
        for name in resource.proposed.integration_names
        if name in before.integrations and before.integrations[name].scope in left
    ]
    storage = resource.storage if storage_scopes.get(resource.storage or "", set()) & left else None
    references = [name for name, each in resource.proposed.live_references.items() if each.resource in left]
    run = resource.run.id if resource.run and resource.is_changing else None
    if not (changes or integrations or storage or references or run):
        return None
    return MovedResource(
        resource=resource.id,
        path=after.path,
        changes=changes[:_MOST_CHANGES],
        becomes_stale=bool(changes) and is_stale(after),
        integrations_out_of_scope=integrations,
        storage_out_of_scope=storage,
        kept_references=references,
        problems=[],
        voided_run=run,
    )


def _changed_values(before: Lineage, after: Lineage) -> list[Difference]:
    settings = before.resource.settings
    old, new = snapshot_of(before, settings), snapshot_of(after, settings)
    return [
        Difference(**each.model_dump(include={"kind", "name", "before", "after", "sensitive", "problem"}))
        for each in between(after, old, new)
        if each.problem is None or each.problem not in old.unresolved.values()
    ]


def _new_problems(platform: Platform, before: Lineage, after: Lineage) -> list[str]:
    """Those that no changed value shows as its own `problem`."""
    settings = before.resource.proposed
    if settings.version is None:
        return []
    old, new = (
        validation.obstacles(platform, each, settings.model_copy(deep=True)) for each in (before, after)
    )
    resolution = resolve(after, settings)
    known = [*old.errors, *resolution.disagreements.errors, *resolution.gaps.errors]
    return [f"{each.field}: {each.message}" for each in new.errors if each not in known]


def _policies(proposal: Proposal) -> Iterator[PolicyEffect]:
    for policy in (*proposal.lost_policies, *proposal.gained_policies):
        yield PolicyEffect(
            policy=policy.id if proposal.may_read(policy.scope) else None,
            change="gained" if policy.scope in proposal.after.resource.ancestors else "lost",
            auto_approve=policy.auto_approve,
        )


def _access(proposal: Proposal) -> Iterator[AccessEffect | None]:
    """None stands for a principal or group whose grants are all on resources that the caller may not read."""
    scopes: list[Resource] = [*proposal.before.ancestors, *proposal.gained]
    readable = {subject for each in scopes if proposal.may_read(each.id) for subject in each.grants}
    organization = proposal.caller.organization
    for subject in sorted({subject for each in scopes for subject in each.grants}):
        before, after = (each.role_of([subject], organization) for each in (proposal.before, proposal.after))
        if before != after:
            yield _access_effect(subject, before, after) if subject in readable else None


def _kept_access(proposal: Proposal) -> Iterator[AccessEffect]:
    """Such as its creator's, who may have no business in the new place."""
    resource = proposal.after.resource
    without_grants = proposal.after.of(resource.model_copy(update={"grants": {}}))
    for subject, role in sorted(resource.grants.items()):
        if not includes(without_grants.role_of([subject], proposal.caller.organization), role):
            yield _access_effect(subject, role, role)


def _access_effect(subject: str, before: Role | None, after: Role | None) -> AccessEffect:
    kind, _, name = subject.partition(":")
    return AccessEffect(**{kind: name}, before=before, after=after)


def _obstacles(proposal: Proposal) -> Iterator[str]:
    for check in (authority.require, obstacles.require_none):
        try:
            check(proposal)
        except (Conflict, Forbidden, Invalid) as refusal:
            yield refusal.detail
