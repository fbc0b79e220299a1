"""The catalogue of blueprints."""

import re

from groundplan.adapters.files.blueprints import read_definition
from groundplan.adapters.store import Span, retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, NotFound, did_you_mean
from groundplan.domain.base.paging import Items
from groundplan.domain.blueprints.blueprint import (
    BLUEPRINTS,
    MOST_VERSIONS,
    Blueprint,
    BlueprintVersion,
    Part,
)
from groundplan.domain.blueprints.instance import INSTANCES
from groundplan.domain.events.event import Event, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import Template, version_id
from groundplan.services import access
from groundplan.services.blueprints.checks import DefinitionCheck, as_written
from groundplan.services.platform import Platform
from groundplan.wire.blueprints import (
    BlueprintPart,
    BlueprintSummary,
    BlueprintView,
    InstanceSummary,
    NewBlueprint,
)


def _event(type: EventType, caller: Caller, version: BlueprintVersion) -> Event:
    return event(
        type, caller.name, f"blueprints/{version.blueprint}", name=version.blueprint, version=version.label
    )


@retried
def publish(platform: Platform, caller: Caller, new: NewBlueprint) -> BlueprintView:
    """Refuses with every fault of the definition. A label is taken for as long as its version exists."""
    caller.require("admin", "publish a blueprint")
    blueprint = platform.store.get(Blueprint, new.name) or Blueprint(id=new.name)
    if new.version in blueprint.versions:
        raise Conflict(
            f"{new.name} already has a version {new.version}, which never changes. Choose another label.",
            code="name_taken",
        )
    if len(blueprint.versions) >= MOST_VERSIONS:
        raise Conflict(f"{new.name} has {MOST_VERSIONS:,} versions, which is the most. Delete an unused one.")
    faults = Faults()
    definition = read_definition(new.definition, faults)
    DefinitionCheck(platform, definition, faults).run()
    faults.errors.sort(key=lambda each: int(line[1]) if (line := re.match(r"line (\d+)", each.field)) else 0)
    faults.raise_any()
    version = BlueprintVersion(
        **dict(definition),
        id=version_id(new.name, new.version),
        blueprint=new.name,
        label=new.version,
        text=new.definition,
        creator=caller.name,
    )
    blueprint.versions.insert(0, new.version)
    blueprint.description = version.description
    platform.store.save(blueprint, version, _event("blueprint.published", caller, version))
    return _view(platform, blueprint, version)


def find(platform: Platform, name: str, label: str | None = None) -> tuple[Blueprint, BlueprintVersion]:
    """Without a label, its default version."""
    if (blueprint := platform.store.get(Blueprint, name)) is None:
        hint = did_you_mean(name, platform.store.ids(BLUEPRINTS, 10 * limits.PAGE))
        raise NotFound(f'There is no blueprint "{name[:100]}".{hint}')
    version = platform.store.get(BlueprintVersion, version_id(name, label or blueprint.default_version))
    if version is None:
        raise NotFound(
            f'{name} has no version "{(label or "")[:100]}". It has {", ".join(blueprint.versions[:10])}.'
        )
    return blueprint, version


def _summary(blueprint: Blueprint) -> BlueprintSummary:
    return BlueprintSummary(**dict(blueprint), name=blueprint.id, default_version=blueprint.default_version)


def _view(platform: Platform, blueprint: Blueprint, version: BlueprintVersion) -> BlueprintView:
    entries = as_written(version, Faults())
    names = {row.title: row.resource.name for _, row in entries}
    parts = [
        BlueprintPart(
            **row.resource.model_dump(include={"name", "template", "version"}),
            parents=[names.get(each, each) for each in row.resource.parents],
            sources=[names.get(each, each) for each in row.needs if each not in row.resource.parents],
            when=_condition(part),
        )
        for part, row in entries
    ]
    root = platform.store.get(Template, parts[0].template)
    return BlueprintView(
        **dict(_summary(blueprint)) | version.model_dump(include={"description", "creator", "created_at"}),
        version=version.label,
        definition=version.text,
        variables=version.variables,
        parts=parts,
        parent_templates=root.parents if root else [],
    )


def _condition(part: Part) -> str | None:
    return None if part.when is True else "false" if part.when is False else str(part.when)


def read(platform: Platform, caller: Caller, name: str, label: str | None = None) -> BlueprintView:
    access.require_member(platform, caller)
    return _view(platform, *find(platform, name, label))


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[BlueprintSummary]:
    access.require_member(platform, caller)
    return platform.store.page(Blueprint, BLUEPRINTS, limit, cursor).show(_summary)


def instances(
    platform: Platform, caller: Caller, name: str, limit: int, cursor: str | None
) -> Items[InstanceSummary]:
    """Those that the caller may read, by version."""
    access.require_member(platform, caller)
    find(platform, name)

    def keep(roots: list[Resource]) -> dict[str, InstanceSummary]:
        return {
            id: InstanceSummary(resource=id, path=each.path, instance=known.instance, version=known.version)
            for id, each in access.lineages(platform, roots, versions=False).items()
            if each.role(caller) and (known := each.resource.blueprint)
        }

    return platform.store.select(Resource, [INSTANCES.of(name)], limit, cursor, keep).show(lambda each: each)


@retried
def delete(platform: Platform, caller: Caller, name: str, label: str) -> None:
    """The blueprint goes with its last version."""
    caller.require("admin", "delete a blueprint's version")
    blueprint, version = find(platform, name, label)
    if platform.store.first(Resource, INSTANCES.of(name), 1, Span(f"{label} ", f"{label} ")):
        raise Conflict(
            f"Version {label} of {name} has instances. Bring them to another version, or delete them.",
            code="in_use",
        )
    blueprint.versions.remove(label)
    with platform.store.transaction() as transaction:
        transaction.delete(version)
        transaction.put(_event("blueprint.deleted", caller, version))
        if blueprint.versions:
            transaction.put(blueprint)
        else:
            transaction.delete(blueprint)
