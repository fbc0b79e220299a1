"""What the lists in forms offer, as (value, label) pairs."""

from collections.abc import Iterable
from functools import partial

from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION, Role
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import TEMPLATES
from groundplan.services import access
from groundplan.services.integrations import queries as integration_queries
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.services.templates import versions
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.paging import several_pages

Choices = list[tuple[str, str]]

WHOLE = (ORGANIZATION, "The whole organization")
_TEMPLATES = 500


def lineages(caller: Caller, role: Role = "read") -> list[Lineage]:
    """The oldest resources, among which are the tops of the hierarchy."""
    found, _ = several_pages(partial(lists.select, platform(), caller, ResourceFilter()), most=3)
    return sorted((each for each in found if each.allows(caller, role)), key=lambda each: each.path)


def resources(caller: Caller, *also: str | None, role: Role = "read") -> Choices:
    """A resource in `also` is offered however many there are."""
    found = {each.resource.id: each.title for each in lineages(caller, role)}
    return list((found | _titles(caller, filter(None, also))).items())


def _titles(caller: Caller, ids: Iterable[str]) -> dict[str, str]:
    wanted = [id for id in ids if id != ORGANIZATION and ":" not in id]
    found = platform().store.many(Resource, access.readable(platform(), caller, wanted))
    return {
        id: each.title for id, each in access.lineages(platform(), found.values(), versions=False).items()
    }


def scope_names(caller: Caller, scopes: Iterable[str]) -> dict[str, str]:
    names = {
        scope: f"The template {scope.partition(':')[2]}" if ":" in scope else "Another subtree"
        for scope in scopes
    }
    return names | _titles(caller, names) | {ORGANIZATION: "Organization"}


def templates() -> Choices:
    return [(name, name) for name in platform().store.ids(TEMPLATES, _TEMPLATES)]


def template_scopes() -> Choices:
    return [(f"template:{name}", f"The template {name}") for name, _ in templates()]


def ready_versions(caller: Caller, template: str, archived: bool = False) -> Choices:
    found, _ = several_pages(partial(versions.page, platform(), caller, template), most=2)
    return [
        (each.version, each.version if each.lifecycle == "active" else f"{each.version} ({each.lifecycle})")
        for each in found
        if each.status == "ready" and (archived or each.lifecycle != "archived")
    ]


def integrations_of(caller: Caller, *kinds: str) -> Choices:
    found, _ = several_pages(partial(integration_queries.page, platform(), caller))
    return [(each.name, each.name) for each in found if each.kind in kinds]
