"""The parents that somebody has chosen, for a new resource or for a move."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Invalid
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import Role
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import Template
from groundplan.services import access
from groundplan.services.platform import Platform


def find_parents(platform: Platform, caller: Caller, ids: list[str], role: Role, to: str) -> list[Lineage]:
    """Refuses unless the caller has the role on each."""
    if len(ids) > limits.PARENTS or len(set(ids)) < len(ids):
        raise Invalid.field("parents", f"Name at most {limits.PARENTS} parents, each once.")
    stored = (resource for resource in platform.store.many(Resource, ids).values() if not resource.deleted)
    found, faults = access.lineages(platform, stored, versions=False), Faults()
    for id in ids:
        if id not in found or found[id].role(caller) is None:
            hidden = id if id in found else None
            faults.add("parents", f"There is no resource {id[:100]} that you may read.", denying=hidden)
    if faults.errors:
        access.require_member(platform, caller)
        raise faults.refusal()
    for parent in found.values():
        parent.require(caller, role, to)
    return [found[id] for id in ids]


def check_fit(template: Template, parents: list[Resource], faults: Faults) -> None:
    for name in template.parents:
        if (count := sum(parent.template == name for parent in parents)) != 1:
            faults.add("parents", f"It needs exactly one parent of the template {name}, and has {count}.")
    for parent in parents:
        if parent.template not in template.parents:
            faults.add("parents", f"{parent.title} is not of a parent template of {template.id}.")


def require_provisioned(parents: list[Resource]) -> None:
    for parent in parents:
        if parent.state != "provisioned" or parent.is_going_away:
            why = "is about to be destroyed" if parent.state == "provisioned" else "is not provisioned"
            raise Conflict(
                f"The parent {parent.title} {why}. A child needs it provisioned.",
                code="parent_not_provisioned",
            )
