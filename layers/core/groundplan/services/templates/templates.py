"""Templates."""

from collections.abc import Iterable

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Faults, Forbidden, Invalid, NotFound, did_you_mean
from groundplan.domain.base.paging import Items
from groundplan.domain.base.preconditions import require_unchanged
from groundplan.domain.events.event import differences, event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.listings import BY_TEMPLATE
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import (
    CHILD_TEMPLATES,
    TEMPLATES,
    VERSIONS,
    Template,
    Version,
    version_id,
)
from groundplan.domain.templates.watch import Watch
from groundplan.services import access, suggestions
from groundplan.services.platform import Platform
from groundplan.services.templates import default_version, watch_checks, watch_settings
from groundplan.wire.templates import NewTemplate, TemplateChange, TemplateView

_AUDITED = {"description", "parents", "abstract", "names", "labels", "default_version", "watch"}
# What a publisher may change. Null clears each of them.
_PUBLISHERS_FIELDS = {"default_version", "watch"}


def view(template: Template) -> TemplateView:
    return TemplateView(**template.model_dump(), name=template.id)


def details(platform: Platform, template: Template) -> TemplateView:
    default = default_version.of(platform, template)
    shown = view(template)
    shown.effective_default_version = default.label if default else None
    shown.watch_status = watch_settings.status(platform, template)
    return shown


def unknown(platform: Platform, name: str) -> str:
    return suggestions.unknown(platform, "template", name, TEMPLATES)


def find(platform: Platform, name: str) -> Template:
    if (template := platform.store.get(Template, name)) is None:
        raise NotFound(unknown(platform, name))
    return template


def publishable(platform: Platform, caller: Caller, name: str) -> Template:
    access.require_member(platform, caller)
    template = find(platform, name)
    if not template.may_be_published_by(caller):
        raise Forbidden(
            f"To publish versions of {name} you need admin on the organization, or write on template:{name}."
        )
    return template


def ancestry(platform: Platform, names: Iterable[str]) -> dict[str, Template]:
    """Those templates that exist, and all their ancestors."""
    found: dict[str, Template] = {}
    wanted = set(names)
    while wanted:
        generation = platform.store.many(Template, wanted)
        found |= generation
        wanted = {parent for template in generation.values() for parent in template.parents} - set(found)
    return found


def _check_parents(platform: Platform, name: str, parents: list[str]) -> list[Template]:
    """Refuses unknown parents and cycles. Returns the ancestors, which the transaction must rely on."""
    faults = Faults()
    above = ancestry(platform, parents)
    for parent in parents:
        if parent != name and parent not in above:
            faults.add("parents", unknown(platform, parent))
    if len(set(parents)) < len(parents):
        faults.add("parents", "Name each parent template once.")
    if name in parents or name in above:
        faults.add("parents", f"That would form a cycle: {name} would be its own ancestor.")
    faults.raise_any()
    return list(above.values())


@retried
def create(platform: Platform, caller: Caller, new: NewTemplate) -> TemplateView:
    caller.require("admin", "create a template")
    if platform.store.get(Template, new.name):
        raise Conflict(f'A template is already named "{new.name}". Choose another name.', code="name_taken")
    template = Template(id=new.name, creator=caller.name, **new.model_dump(exclude={"name"}))
    changes = differences({}, template.model_dump(include=_AUDITED))
    with platform.store.transaction() as transaction:
        transaction.rely_on(*_check_parents(platform, new.name, new.parents))
        if template.watch:
            changes |= watch_settings.save(platform, transaction, caller, template)
        transaction.put(
            template,
            event("template.created", caller.name, f"templates/{new.name}", changes, template=new.name),
        )
    return details(platform, template)


def read(platform: Platform, caller: Caller, name: str) -> TemplateView:
    access.require_member(platform, caller)
    return details(platform, find(platform, name))


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[TemplateView]:
    access.require_member(platform, caller)
    return platform.store.page(Template, TEMPLATES, limit, cursor).show(view)


@retried
def change(
    platform: Platform, caller: Caller, name: str, change: TemplateChange, tag: str | None = None
) -> TemplateView:
    given = change.model_fields_set
    if not given or given - _PUBLISHERS_FIELDS:
        caller.require("admin", "change a template")
    before = publishable(platform, caller, name)
    require_unchanged(view(before), tag)
    cleared = given & _PUBLISHERS_FIELDS
    template = before.model_copy(
        update={field: value for field, value in change if value is not None or field in cleared}
    )
    template.names_switched |= template.names != before.names
    with platform.store.transaction() as transaction:
        if template.default_version not in (None, before.default_version):
            transaction.rely_on(_named_default(platform, template))
        if template.parents != before.parents:
            transaction.rely_on(*_check_parents(platform, name, template.parents))
        if set(before.parents) - set(template.parents):
            _require_no_resource(platform, name, "take a parent template from")
            transaction.exclude_reliers(template)
        changes = differences(before.model_dump(include=_AUDITED), template.model_dump(include=_AUDITED))
        if "watch" in given:
            changes |= watch_settings.save(platform, transaction, caller, template)
        if changes:
            transaction.put(
                template, event("template.updated", caller.name, f"templates/{name}", changes, template=name)
            )
    return details(platform, template)


def check_watch(platform: Platform, caller: Caller, name: str) -> TemplateView:
    """Looks for new tags now, and imports again those that failed."""
    template = publishable(platform, caller, name)
    watch_settings.try_again(platform, name)
    watch_checks.check(platform, name)
    return details(platform, template)


def _named_default(platform: Platform, template: Template) -> Version:
    label = template.default_version or ""
    version = platform.store.get(Version, version_id(template.id, label))
    if version is None:
        hint = did_you_mean(label, default_version.labels(platform, template.id))
        raise Invalid.field("default_version", f'The template {template.id} has no version "{label}".{hint}')
    if not version.may_be_default:
        standing = version.lifecycle if version.status == "ready" else version.status
        raise Invalid.field(
            "default_version", f"The default must be ready and active, and {label} is marked {standing}."
        )
    return version


@retried
def delete(platform: Platform, caller: Caller, name: str) -> None:
    caller.require("admin", "delete a template")
    template = find(platform, name)
    _require_no_resource(platform, name, "delete")
    if children := platform.store.first(Template, CHILD_TEMPLATES.of(name), 5):
        names = ", ".join(child.id for child in children)
        raise Conflict(f"Cannot delete {name}: it is a parent of the templates {names}.", code="in_use")
    if versions := platform.store.first(Version, VERSIONS.of(name), 5):
        labels = ", ".join(version.label for version in versions)
        raise Conflict(f"Cannot delete {name}: it has versions ({labels}). Delete them first.", code="in_use")
    with platform.store.transaction() as transaction:
        transaction.delete(template)
        if watch := platform.store.get(Watch, name):
            transaction.delete(watch)
        transaction.put(event("template.deleted", caller.name, f"templates/{name}", template=name))


def _require_no_resource(platform: Platform, name: str, verb: str) -> None:
    if users := platform.store.first(Resource, BY_TEMPLATE.of(name), 5):
        titles = ", ".join(resource.title for resource in users)
        raise Conflict(f"Cannot {verb} {name}: resources use it ({titles}).", code="in_use")
