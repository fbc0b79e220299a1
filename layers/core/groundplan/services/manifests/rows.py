"""One row of a manifest, in the platform's own terms: ids for names, and typed values for cells."""

import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Invalid
from groundplan.domain.base.model import Json, Model
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import inheritance
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Settings
from groundplan.domain.templates.template import Template
from groundplan.services import access, paths
from groundplan.services.platform import Platform
from groundplan.services.resources import create
from groundplan.services.templates import templates, versions
from groundplan.wire.manifests import ManifestRow
from groundplan.wire.resources import NewResource, ResourceChange, ResourceView

# What a preview can judge while the row's parents do not exist yet.
_OWN_FIELDS = ("name", "description", "version", "labels", "variables", "dependency_")


T = TypeVar("T")


class Resolved(NamedTuple):
    template: Template
    wanted: NewResource
    # The resource that the row describes.
    existing: Resource | None


class Saving(NamedTuple):
    """How a batch saves a row."""

    # For a new resource: the id that is set aside, and whether its parents may be unprovisioned.
    id: str | None = None
    before_parents: bool = False
    # The fingerprint of the resource that the row was checked against, or empty if there was no resource.
    found: str | None = None


def resolve(platform: Platform, caller: Caller, given: ManifestRow) -> Resolved:
    template = templates.find(platform, given.resource.template)
    typed = _with_cells(platform, given.resource, given.cells)
    row = _with_ids(platform, caller, template, typed, given.upcoming if given.preview else [])
    has_all_parents = len(row.parents) == len(typed.parents)
    existing = _existing(platform, caller, template, row, has_all_parents)
    if existing is None and given.repeats_name and template.names == "per_version":
        raise Conflict(
            f"An earlier entry is also {template.id}/{row.name}. {_repeat_advice(template.id)}",
            code="name_taken",
        )
    return Resolved(template, row, existing)


def despite_a_race(save: Callable[[], T]) -> T:
    """Another batch of the same file may create the resource between looking for it and claiming its name."""
    try:
        return save()
    except Conflict as refusal:
        if refusal.code not in ("name_taken", "state_path_taken"):
            raise
        return save()


def under_other_parents(platform: Platform, existing: Resource) -> Conflict:
    lineage = access.load(platform, existing.id)
    advice = "Give the entry another name."
    if existing.names == "per_version":
        advice = _repeat_advice(existing.template)
    return Conflict(
        f"{lineage.title} exists already, under other parents. {advice} To move it, use `groundplan move`."
    )


def _repeat_advice(template: str) -> str:
    return (
        f"Give the entry another name, or have an admin set `names: per_parent` on the template {template}."
    )


def _existing(
    platform: Platform, caller: Caller, template: Template, row: NewResource, has_all_parents: bool
) -> Resource | None:
    """The one under the row's parents, or else one elsewhere whose name the row cannot have."""
    namesakes: Iterable[Resource]
    if template.names == "per_version":
        namesakes = paths.named(platform, row.name)
    elif has_all_parents and not row.parents:
        namesakes = paths.named_below(platform, None, row.name)
    else:
        parents = platform.store.many(Resource, row.parents[: limits.PARENTS]).values()
        namesakes = (each for parent in parents for each in paths.named_below(platform, parent, row.name))
    found = _readable(platform, caller, namesakes, [template.id])
    here = [each for each in found if set(each.resource.parents) == set(row.parents)]
    if len(here) > 1:
        here = [each for each in here if each.resource.proposed.version == row.version] or here
    if len(here) > 1:
        kinds = ", ".join(f"{each.resource.id} ({each.resource.kind})" for each in here[:5])
        raise Conflict(
            f"Several resources are at {here[0].path}: {kinds}. Give the entry's `version`, or rename one."
        )
    return next((each.resource for each in here or found), None)


def _readable(
    platform: Platform, caller: Caller, resources: Iterable[Resource], among: list[str]
) -> list[Lineage]:
    found = access.lineages(platform, (each for each in resources if each.template in among), versions=False)
    return [lineage for lineage in found.values() if lineage.role(caller)]


def _with_ids(
    platform: Platform, caller: Caller, template: Template, row: NewResource, upcoming: list[str]
) -> NewResource:
    above = list(templates.ancestry(platform, template.parents))

    def id_of(field: str, name: str) -> str:
        kind, _, bare = name.partition("/")
        if re.fullmatch("res_[0-9a-z]{20}", name):
            return name
        found = _readable(platform, caller, paths.named(platform, bare), [kind]) if kind and bare else []
        if not found:
            among = template.parents if field == "parents" else above
            found = _readable(platform, caller, paths.named(platform, name), among)
        if not found and field != "parents":
            # A reference prefers a template that can be an ancestor, but can name any.
            namesakes = list(paths.named(platform, name))
            found = _readable(platform, caller, namesakes, [each.template for each in namesakes])
        if paths.is_path(name):
            # A name may begin with a slash too.
            there = paths.find(platform, caller, name)
            if field == "parents":
                there = [each for each in there if each.resource.template in template.parents] or there
            found = list({each.resource.id: each for each in (*there, *found)}.values())
        if len(found) > 1:
            raise Invalid.field(field, paths.ambiguity(name, found))
        if not found:
            where = " and that can be above this one" if field == "parents" else ""
            raise Invalid.field(field, f'There is no resource "{name}" that you may read{where}.')
        return found[0].resource.id

    row = row.model_copy(deep=True)
    present = [name for name in row.parents if name not in upcoming]
    if len(present) < len(row.parents):
        row.references = None
    row.parents = [id_of("parents", name) for name in present]
    for name, reference in list((row.references or {}).items()):
        if row.references and reference.resource in upcoming:
            del row.references[name]
        else:
            reference.resource = id_of(f"references.{name}", reference.resource)
    return row


def _with_cells(platform: Platform, row: NewResource, cells: dict[str, str]) -> NewResource:
    if not cells:
        return row
    if not row.version:
        version = versions.default(platform, row.template)
    else:
        version = versions.find(platform, row.template, row.version)
    known = version.variables if version else {}
    variables = dict(row.variables or {})
    by_lower = {name.lower(): name for name in known}
    for column, text in cells.items():
        name = column if column in known else by_lower.get(column.lower(), column)
        variables[name] = _cell(name, text, known[name].type if name in known else "string")
    return row.model_copy(update={"variables": variables})


def _cell(name: str, text: str, type: str) -> Json:
    if type in ("string", "number") or (type == "any" and not text.startswith(("[", "{"))):
        return text
    try:
        return json.loads(text.lower() if type == "bool" else text)
    except (ValueError, RecursionError):
        raise Invalid.field(f"variables.{name}", f"It is of the type {type}. Write it as JSON.") from None


class Outlook(Model):
    """What a preview finds for a row whose values are valid."""

    # Why it could not be planned.
    obstacle: str | None = None
    passes_down: list[str] = []


def check_values(platform: Platform, caller: Caller, given: ManifestRow, row: NewResource) -> Outlook:
    """For a preview of a resource that does not exist yet."""
    faults = Faults()
    parents_exist = len(row.parents) == len(given.resource.parents)
    # Without its parents it would be judged as a root, which only a role on the organization may make.
    if not (parents_exist or caller.has("create")):
        return Outlook()
    lineage = create.prepare(platform, caller, row, faults).lineage
    faults.errors = [error for error in faults.errors if parents_exist or error.field.startswith(_OWN_FIELDS)]
    faults.raise_any()
    return outlook(given, lineage, lineage.resource.settings)


def outlook(given: ManifestRow, lineage: Lineage, settings: Settings) -> Outlook:
    promised = {*(given.passed_down or ())}
    missing = set(inheritance.resolve(lineage, settings).missing) - promised
    missing -= set(given.resource.references or ())
    configs = (
        config
        for each in (settings, *(ancestor.settings for ancestor in lineage.ancestors))
        for config in each.dependency_configs
    )
    found = Outlook(
        passes_down=sorted(promised | {each.name for each in configs if each.inherited_by_children})
    )
    if missing and not (given.upcoming and given.passed_down is None):
        found.obstacle = f"These variables need a value: {', '.join(sorted(missing))}."
    return found


def replacement(wanted: NewResource, existing: ResourceView) -> ResourceChange:
    """What the row leaves out is removed, but for secrets, which may have been set by hand."""
    kept = {*(wanted.variables or {}), *(name for name, each in existing.inputs.items() if each.sensitive)}
    return ResourceChange.model_validate(
        {
            **{name: [] for name in ("labels", "dependency_tags", "dependency_configs")},
            **wanted.model_dump(exclude_unset=True, exclude={"parents"}),
            "references": wanted.references or {},
            "providers": wanted.providers or {},
            "secret_references": wanted.secret_references or {},
            "unset": [name for name in (existing.draft or existing).variables if name not in kept],
        }
    )
