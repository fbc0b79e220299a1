"""Creating a resource."""

from datetime import datetime

from groundplan.adapters.store import retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, Forbidden, Invalid
from groundplan.domain.base.ids import new_id, now
from groundplan.domain.base.records import Record
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import Role, principal_subject
from groundplan.domain.resources import ancestry, names
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource, stack_claim
from groundplan.domain.resources.settings import Settings
from groundplan.domain.storages import check_path
from groundplan.domain.templates.template import Template
from groundplan.services import paths
from groundplan.services.integrations import selection
from groundplan.services.platform import Platform
from groundplan.services.resources import naming, views
from groundplan.services.resources.parents import check_fit, find_parents, require_provisioned
from groundplan.services.resources.settings_editor import SettingsEditor, scopes
from groundplan.services.state import claims
from groundplan.services.storages import backends, storages
from groundplan.services.templates import templates, versions
from groundplan.wire.resources import NewResource, ResourceView


def prepare(
    platform: Platform, caller: Caller, new: NewResource, faults: Faults, id: str | None = None
) -> SettingsEditor:
    """The resource as it would be, with all that is wrong with it. Nothing is written."""
    new = paths.with_ids(platform, caller, new, "parents")
    parents = _parents(platform, caller, new.parents)
    ancestors = {id for parent in parents for id in parent.resource.ancestors}
    new = paths.with_ids(platform, caller, new, "references", also=ancestors)
    template = platform.store.get(Template, new.template)
    if template is None:
        raise Invalid.field("template", templates.unknown(platform, new.template))
    lineage = _placed(platform, caller, new, template, parents)
    resource = lineage.resource
    if id and platform.store.get(Resource, id) is None:
        resource.id = id
    names.check_name(new.name, faults)
    names.check_description(new.description, faults)
    check_expiry(new.expires_at, faults)
    check_fit(template, [parent.resource for parent in parents], faults)
    editor = SettingsEditor(platform, caller, lineage, faults, [template])
    resource.settings = editor.apply(Settings(), _with_defaults(platform, lineage, new, faults))
    resource.description = editor.known_secrets(resource.settings).mask(resource.description)
    editor.relied_on += _choose_storage(platform, caller, lineage, new, faults)
    if not faults.errors:
        naming.take_name(platform, template, resource)
    return editor


@retried
def create(
    platform: Platform, caller: Caller, new: NewResource, id: str | None = None, before_parents: bool = False
) -> ResourceView:
    """Writes its parents in the same transaction, so a parent cannot be destroyed at the same moment.

    A batch may have set an `id` aside for it, and may create it `before_parents` are provisioned.
    """
    faults = Faults()
    editor = prepare(platform, caller, new, faults, id)
    lineage, resource = editor.lineage, editor.lineage.resource
    parents = [lineage.resources[id] for id in resource.parents]
    faults.raise_any()
    require_provisioned([each for each in parents if each.is_going_away or not before_parents])
    if new.storage_path and resource.storage:
        claims.take_over_if_there(platform, caller, resource)
    choose_stack(platform, resource)
    resource.expire_at(new.expires_at, *caller.authors)
    changes = {"name": FieldChange(after=new.name), **views.settings_changes(Settings(), resource.settings)}
    resource.applied_revisions = lineage.revisions
    resource.authors.record(dict.fromkeys(changes, caller.authors))
    with platform.store.transaction() as transaction:
        created = resource_event(resource, "resource.created", caller.name, changes)
        transaction.put(resource, created, resource.as_revision("created", caller.name))
        for parent in parents:
            parent.add_child(resource.id)
            transaction.put(parent)
        editor.guard(transaction)
    return views.view(platform, caller, lineage)


def foresee(platform: Platform, caller: Caller, template: Template, new: NewResource) -> Lineage:
    """A resource as it would stand under the parents chosen so far, for a form. Nothing is stored."""
    new = paths.with_ids(platform, caller, new, "parents")
    parents = _parents(platform, caller, new.parents) if new.parents else []
    lineage = _placed(platform, caller, new, template, parents)
    filled = _with_defaults(platform, lineage, new, Faults())
    lineage.resource.settings = Settings(version=filled.version, integrations=filled.integrations or [])
    return lineage


def _parents(platform: Platform, caller: Caller, ids: list[str]) -> list[Lineage]:
    if not ids:
        caller.require("create", "create a resource without a parent")
    return find_parents(platform, caller, ids, "create", "create a child of it")


def _placed(
    platform: Platform, caller: Caller, new: NewResource, template: Template, parents: list[Lineage]
) -> Lineage:
    """The new resource in its hierarchy, without settings yet."""
    known = {id: each for parent in parents for id, each in parent.resources.items()}
    creators_role: Role = caller.limit.role if caller.limit else "admin"
    if creators_role != "admin" and (new.protected or new.expires_at):
        raise Forbidden("Protection and expiry need the role admin, and this token is limited to less.")
    resource = Resource(
        **new.model_dump(include={"name", "description", "parents", "protected"}),
        id=new_id("res"),
        stack=new.name,
        template=template.id,
        abstract=template.abstract,
        lists_all_referrers=True,
        settings=Settings(),
        editors=sorted(caller.authors),
        grants={principal_subject(caller.name): creators_role},
        state="provisioned" if template.abstract else "provision",
        status="done" if template.abstract else "ready",
        creator=caller.name,
    )
    ancestry.place(resource, known)
    if len(resource.ancestors) > limits.ANCESTORS:
        raise Invalid.field("parents", f"A resource may have {limits.ANCESTORS} ancestors in all.")
    return Lineage(resource, known)


def _with_defaults(platform: Platform, lineage: Lineage, new: NewResource, faults: Faults) -> NewResource:
    resource, filled = lineage.resource, new.model_copy()
    if new.version is None and not resource.abstract:
        if version := versions.default(platform, resource.template):
            filled.version = version.label
        else:
            faults.add(
                "version", f"The template {resource.template} has no version that is ready and active."
            )
    if new.integrations is None:
        filled.integrations = [
            name for id in resource.parents for name in lineage.resources[id].settings.integrations
        ]
        if not filled.integrations and not resource.abstract:
            filled.integrations = selection.defaults(platform, scopes(lineage))
    return filled


def _choose_storage(
    platform: Platform, caller: Caller, lineage: Lineage, new: NewResource, faults: Faults
) -> list[Record]:
    resource = lineage.resource
    if resource.abstract:
        for name in (name for name in ("storage", "storage_path") if getattr(new, name) is not None):
            faults.add(name, "An abstract resource has none.")
        return []
    resource.storage_path = (
        f"resources/{resource.id}.tfstate" if new.storage_path is None else new.storage_path
    )
    if message := check_path(resource.storage_path):
        faults.add("storage_path", message)
    storage = storages.choose(platform, caller, new.storage, scopes(lineage), faults)
    if storage is None or faults.errors:
        return []
    if message := backends.path_fault(platform, storage, resource.storage_path, resource.settings.workspace):
        faults.add("storage_path", message)
    resource.storage, resource.workspace = storage.id, resource.settings.workspace
    resource.state_files = {resource.workspace: storage.location(resource.storage_path, resource.workspace)}
    return [storage]


def check_expiry(moment: datetime | None, faults: Faults) -> None:
    if moment and not (moment > now() and moment.year < 3000):
        faults.add("expires_at", "It must lie in the future, and before the year 3000.")


def choose_stack(platform: Platform, resource: Resource) -> None:
    """Colons divide a URN's parts, so no two stacks of a template may be the same up to their first colon."""
    name = resource.name
    root = name.partition(":")[0]
    holders = {platform.store.claimant(stack_claim(resource.template, each)) for each in {name, root}}
    if holders <= {None, resource.id}:
        resource.stack = name
        resource.stack_root = root if root != name else None
    else:
        resource.stack = f"{name.replace(':', '-')}-{resource.id[-8:]}"
        resource.stack_root = None
