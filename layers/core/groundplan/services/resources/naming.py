"""Keeping names unique, by their template's `names`.

A resource claims its name by the setting under which it was named, so switching the setting writes no
resource and invalidates none. The two kinds of claim do not exclude each other, so after a switch the
namesakes are also looked up. That cannot miss one: whoever takes a name relies on the template, and so
nobody takes one by the earlier setting once the switch is stored.
"""

from collections.abc import Iterable

from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import Template
from groundplan.services import paths
from groundplan.services.platform import Platform


def take_name(platform: Platform, template: Template, resource: Resource) -> None:
    """For a resource that is new, renamed or moved. The transaction must rely on the template."""
    resource.names = template.names
    if not template.names_switched:
        return
    if template.names == "per_version":
        for version in resource.named_versions:
            _require_free_in_version(platform, resource, version)
    elif _has_sibling_namesake(platform, resource):
        raise resource.name_taken_under_parent()


def follow_version(platform: Platform, resource: Resource, version: str) -> None:
    """Call this before a resource gets another version, where a namesake may be."""
    if resource.names == "per_parent" or version in resource.named_versions:
        return
    template = platform.store.must(Template, resource.template)
    if template.names == "per_parent":
        if not _has_sibling_namesake(platform, resource):
            resource.names = "per_parent"
    elif template.names_switched:
        _require_free_in_version(platform, resource, version)


def _others(resource: Resource, namesakes: Iterable[Resource]) -> Iterable[Resource]:
    return (each for each in namesakes if each.template == resource.template and each.id != resource.id)


def _has_sibling_namesake(platform: Platform, resource: Resource) -> bool:
    # Read after the template, so that they know every child that was made before the switch.
    parents = platform.store.many(Resource, resource.parents).values()
    places: list[Resource | None] = [*parents] or [None]
    return any(any(_others(resource, paths.named_below(platform, each, resource.name))) for each in places)


def _require_free_in_version(platform: Platform, resource: Resource, version: str) -> None:
    namesakes = _others(resource, paths.named(platform, resource.name))
    if any(version in each.named_versions for each in namesakes):
        raise resource.name_taken_in_version(version)
