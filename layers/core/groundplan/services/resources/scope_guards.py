"""Keeps a team from shedding what the organization's admins have laid on a subtree."""

from groundplan.domain.base.errors import Forbidden
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.policies import POLICIES_ON, Policy, may_read_ancestors
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services.checks import checks
from groundplan.services.freezes import freezes
from groundplan.services.platform import Platform


def require_may_rename(platform: Platform, caller: Caller, lineage: Lineage) -> None:
    """A rename needs no run, and changes what policies see of all that is below."""
    if caller.has("admin") or not lineage.resource.child_count:
        return
    for scope in (ORGANIZATION, *lineage.within):
        if any(may_read_ancestors(each.rego) for each in platform.store.each(Policy, POLICIES_ON.of(scope))):
            raise Forbidden(
                "A policy reads the paths of the resources below it, so only an admin of the organization "
                "can rename it."
            ).denying(lineage.resource.id)


def require_may_delete(platform: Platform, caller: Caller, resource: Resource) -> None:
    """It could be made again at the same path, without them."""
    if caller.has("admin"):
        return
    is_frozen = any(each.guard for each in freezes.on(platform, caller.organization, [resource.id]))
    if is_frozen or checks.on(platform, {resource.id}):
        raise Forbidden(
            f"An admin of the organization has put a {'change freeze' if is_frozen else 'check'} on "
            f"{resource.title}, so only such an admin can take it off the platform."
        ).denying(resource.id)
