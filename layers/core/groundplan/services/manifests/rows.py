"""One row of a manifest, in the platform's own terms: ids for names, and typed values for cells."""

import json
import re

from groundplan.adapters.store import Span
from groundplan.domain.base.errors import Conflict, Faults, Invalid
from groundplan.domain.base.model import Json, Model
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import inheritance
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import BY_NAME, Resource
from groundplan.domain.resources.settings import Settings
from groundplan.domain.templates.template import Template
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.resources import create
from groundplan.services.templates import templates, versions
from groundplan.wire.manifests import ManifestRow
from groundplan.wire.resources import NewResource, ResourceChange, ResourceView

# What a preview can judge while the row's parents do not exist yet.
_OWN_FIELDS = ("name", "description", "version", "labels", "variables", "dependency_")


def resolve(
    platform: Platform, caller: Caller, given: ManifestRow
) -> tuple[Template, NewResource, Resource | None]:
    """Returns the row's template, the row as a request, and the resource of that name if it exists."""
    template = templates.find(platform, given.resource.template)
    typed = _with_cells(platform, given.resource, given.cells)
    row = _with_ids(platform, caller, template, typed, given.upcoming if given.preview else [])
    return template, row, _named(platform, caller, row.name, [template.id])


def _named(platform: Platform, caller: Caller, name: str, among: list[str]) -> Resource | None:
    # The space ends the name in the list's order, so that longer names are not read.
    start = name.lower()[:128] + " "
    near = platform.store.each(Resource, BY_NAME, Span(start, start), batch=10)
    namesakes = (each for each in near if each.name == name and each.template in among)
    same = access.lineages(platform, namesakes, versions=False)
    found = [lineage.resource for lineage in same.values() if lineage.role(caller)]
    if len(found) > 1:
        raise Conflict(f'Several resources are named "{name}": {", ".join(each.id for each in found[:5])}.')
    return found[0] if found else None


def _with_ids(
    platform: Platform, caller: Caller, template: Template, row: NewResource, upcoming: list[str]
) -> NewResource:
    above = list(templates.ancestry(platform, template.parents))

    def id_of(field: str, name: str) -> str:
        kind, _, bare = name.partition("/")
        if re.fullmatch("res_[0-9a-z]{20}", name):
            return name
        found = _named(platform, caller, bare, [kind]) if bare else None
        if found is None:
            found = _named(platform, caller, name, template.parents if field == "parents" else above)
        if found is None:
            raise Invalid.field(
                field, f'There is no resource "{name}" that you may read and that can be above this one.'
            )
        return found.id

    row = row.model_copy(deep=True)
    present = [name for name in row.parents if name not in upcoming]
    if len(present) < len(row.parents):
        row.references = None
    row.parents = [id_of("parents", name) for name in present]
    for name, reference in (row.references or {}).items():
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
