"""Adoption: one row of a manifest becomes a resource on a state that exists.

A row is idempotent, so an adoption that stopped can also be finished by sending its rows again.
"""

import re

from groundplan.adapters.store import NEWEST_FIRST, retried
from groundplan.domain.base.errors import Conflict, Faults, Invalid, NotFound, Refusal, Unavailable
from groundplan.domain.identity.principals import Caller
from groundplan.domain.manifests import AdoptionVerdict
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import DEFAULT_WORKSPACE
from groundplan.domain.runs.plans import Plan
from groundplan.domain.runs.run import RUNS_OF, Run
from groundplan.domain.storages import Storage, check_path, check_workspace
from groundplan.domain.templates.template import Template
from groundplan.services import access
from groundplan.services.events import refusals
from groundplan.services.jobs import task_artifacts
from groundplan.services.manifests import rows
from groundplan.services.platform import Platform
from groundplan.services.resources import create, edit, views
from groundplan.services.resources.settings_editor import SettingsEditor
from groundplan.services.runs import start
from groundplan.services.state import claims
from groundplan.services.storages import storages
from groundplan.wire.manifests import Adoption, ManifestRow
from groundplan.wire.resources import NewResource, ResourceChange
from groundplan.wire.runs import NewRun

_TAGS = re.compile(r"(tags|tags_all|labels|effective_labels|terraform_labels)($|[.\[])")


def adopt(platform: Platform, caller: Caller, new: ManifestRow) -> Adoption:
    """What is wrong with the row is its result, not a refusal, so that the other rows can go on."""
    caller.require("admin", "adopt states")
    try:
        return _advance(platform, caller, new)
    except Refusal as refusal:
        if isinstance(refusal, Unavailable) and refusal.code == "busy":
            raise
        refusals.record(platform, caller, f"adopt {new.resource.template}/{new.resource.name}", refusal)
        result = Adoption(
            name=new.resource.name, template=new.resource.template, status="error", detail=refusal.detail
        )
        if refusal.code == "parent_not_provisioned":
            result.status = "deferred"
        return result


def _advance(platform: Platform, caller: Caller, new: ManifestRow) -> Adoption:
    """Does whatever the row still lacks: the check of its state, its resource, and the first run."""
    saved = save(platform, caller, new, rows.resolve(platform, caller, new), rows.Saving())
    if new.preview:
        return saved
    started = _start(platform, caller, saved.resource or "")
    return result_of(platform, started).model_copy(update={"objects": saved.objects})


def save(
    platform: Platform, caller: Caller, new: ManifestRow, resolved: rows.Resolved, saving: rows.Saving
) -> Adoption:
    """Makes or corrects the row's resource, and starts no run."""
    caller.require("admin", "adopt states")
    template, row, existing = resolved
    if existing:
        _require_same(platform, existing, row, new)
    if existing and existing.state != "provision":
        return result_of(platform, existing)
    if existing and new.preview:
        return _preview_correction(platform, caller, new, template, row, existing)
    objects = None if template.abstract or existing else _objects_in_state(platform, row)
    result = Adoption(name=row.name, template=row.template, status="ready", objects=objects)
    if new.preview:
        return _foreseen(result, rows.check_values(platform, caller, new, row), new)
    if existing:
        change = _correction(platform, caller, template, row, access.load(platform, existing.id))
        result.resource = edit.edit(platform, caller, existing.id, change).id
    else:
        result.resource = create.create(platform, caller, row, saving.id, saving.before_parents).id
    _note_secrets(platform, result.resource, row)
    return result


def _correction(
    platform: Platform, caller: Caller, template: Template, row: NewResource, lineage: Lineage
) -> ResourceChange:
    """Gives a resource whose adoption is not complete what its row would give a new one."""
    change = rows.replacement(row, views.view(platform, caller, lineage))
    defaults = create.foresee(platform, caller, template, row).resource.settings
    change.version = defaults.version
    change.integrations = defaults.integrations
    change.workspace = row.workspace or DEFAULT_WORKSPACE
    change.description = row.description
    resource = lineage.resource
    change.unset += [
        name
        for name, value in resource.proposed.variables.items()
        if name not in (row.variables or {}) and resource.secrets_from_row.get(name) == value.fingerprint
    ]
    return change


@retried
def _note_secrets(platform: Platform, resource_id: str, row: NewResource) -> None:
    """A corrected row removes the secrets that it gave earlier, and keeps those that were set by hand."""
    resource = platform.store.must(Resource, resource_id)
    given = {
        name: value.fingerprint
        for name, value in resource.proposed.variables.items()
        if value.secret and name in (row.variables or {})
    }
    if given != resource.secrets_from_row:
        resource.secrets_from_row = given
        platform.store.save(resource)


def _preview_correction(
    platform: Platform,
    caller: Caller,
    new: ManifestRow,
    template: Template,
    row: NewResource,
    existing: Resource,
) -> Adoption:
    lineage, faults = access.load(platform, existing.id), Faults()
    change = _correction(platform, caller, template, row, lineage)
    settings = SettingsEditor(platform, caller, lineage, faults).apply(
        existing.proposed, change, change.unset
    )
    faults.raise_any()
    result = result_of(platform, existing)
    if settings.fingerprint != existing.proposed.fingerprint:
        result = Adoption(name=row.name, template=row.template, status="ready", resource=existing.id)
    return _foreseen(result, rows.outlook(new, lineage, settings), new)


def _foreseen(result: Adoption, outlook: rows.Outlook, new: ManifestRow) -> Adoption:
    result.passes_down = outlook.passes_down
    if new.blocked:
        result.status = "deferred"
        result.detail = f"It waits for {', '.join(new.blocked)}."
    elif outlook.obstacle:
        result.status = "error"
        result.detail = outlook.obstacle
    return result


def _require_same(platform: Platform, existing: Resource, row: NewResource, new: ManifestRow) -> None:
    """A namesake may be another team's, and the rows below this one would then land under that team."""
    # In a preview, the row's parents lack those that are yet to be made.
    if set(row.parents) != set(existing.parents) or len(row.parents) < len(new.resource.parents):
        raise rows.under_other_parents(platform, existing)
    same_path = (existing.storage, existing.storage_path) == (row.storage or "default", row.storage_path)
    same_file = same_path and (row.workspace or DEFAULT_WORKSPACE) in existing.state_files
    if not existing.abstract and not (existing.adopted and same_file):
        raise Conflict(f"{existing.title} exists already, and was not adopted from this state.")


def _objects_in_state(platform: Platform, row: NewResource) -> int | None:
    storage: Storage = storages.find(platform, row.storage or "default")
    path = row.storage_path
    workspace = row.workspace or DEFAULT_WORKSPACE
    if not path:
        raise Invalid.field("storage_path", "Say where the state is.")
    if message := check_path(path) or check_workspace(workspace):
        raise Invalid(message)
    return claims.objects_to_adopt(platform, storage, path, workspace)


@retried
def _start(platform: Platform, caller: Caller, resource_id: str) -> Resource:
    lineage = access.load(platform, resource_id)
    if lineage.resource.state == "provision" and lineage.resource.run is None:
        with platform.store.transaction() as transaction:
            run = start.begin(platform, transaction, caller, lineage, NewRun(action="provision"))
            run.adopting = True
    return lineage.resource


def read(platform: Platform, caller: Caller, resource_id: str) -> Adoption:
    resource = access.lineage(platform, caller, resource_id).resource
    if not (resource.adopted or resource.abstract):
        raise NotFound(f"{resource.title} was not adopted.")
    return result_of(platform, resource)


def result_of(platform: Platform, resource: Resource) -> Adoption:
    result = Adoption(name=resource.name, template=resource.template, status="adopted", resource=resource.id)
    runs = [] if resource.abstract else platform.store.first(Run, RUNS_OF.of(resource.id), 10, NEWEST_FIRST)
    run = next((each for each in runs if each.action == "provision"), None)
    if run and run.plan:
        result.summary = run.plan.summary
        result.verdict = verdict_on(platform, run.plan)
    if run:
        result.run = run.id
        result.detail = run.error
    if resource.state != "provision" or (run and run.status == "done"):
        return result
    if run is None:
        result.status = "ready"
    elif run.ended:
        result.status = "error"
    elif run.status == "approval_pending":
        result.status = "approval_pending"
    else:
        result.status = "planning"
    return result


def verdict_on(platform: Platform, plan: Plan) -> AdoptionVerdict:
    if plan.summary.changes_nothing:
        return "no_changes"
    return "only_tags" if _only_tags(platform, plan) else "differences"


def _only_tags(platform: Platform, plan: Plan) -> bool:
    if set(plan.summary.model_dump(exclude_defaults=True)) != {"change"}:
        return False
    return all(
        not change.attributes_omitted and all(_TAGS.match(attribute.path) for attribute in change.attributes)
        for change in task_artifacts.changes(platform, plan)
        if change.action == "change"
    )
