"""A resource as its reader sees it. A secret's `plain` is None, so nothing here can show one."""

from groundplan.domain.base import limits
from groundplan.domain.base.ids import canonical
from groundplan.domain.base.model import Json
from groundplan.domain.base.values import Value
from groundplan.domain.blueprints.instance import Instance
from groundplan.domain.events.event import FieldChange, differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.resources import locks, secret_references
from groundplan.domain.resources.actions import allowed_actions
from groundplan.domain.resources.changes import stale_reasons
from groundplan.domain.resources.inheritance import Resolution, resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import CHILDREN
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import DEFAULT_WORKSPACE, Input, Settings
from groundplan.domain.templates.variables import RuledVariable
from groundplan.services import known_secrets
from groundplan.services.platform import Platform
from groundplan.services.resources import validation
from groundplan.wire.resources import (
    Comparison,
    InputView,
    InstanceView,
    OutputView,
    ResourceView,
    SettingsView,
    StagedView,
)


def settings_view(settings: Settings) -> SettingsView:
    variables = {name: value.plain for name, value in settings.variables.items()}
    workspace = None if settings.workspace == DEFAULT_WORKSPACE else settings.workspace
    return SettingsView(**{**dict(settings), "variables": variables, "workspace": workspace})


def instance_view(instance: Instance) -> InstanceView:
    variables = {name: value.plain for name, value in instance.variables.items()}
    return InstanceView(**{**dict(instance), "variables": variables})


def value_changes(before: dict[str, Value], after: dict[str, Value], prefix: str) -> dict[str, FieldChange]:
    changes = {}
    for name in {**before, **after}:
        old, new = before.get(name), after.get(name)
        if (old and old.fingerprint) != (new and new.fingerprint):
            secret = bool((old and old.secret) or (new and new.secret))
            changes[prefix + name] = (
                FieldChange(sensitive=True)
                if secret
                else FieldChange(before=old and old.plain, after=new and new.plain)
            )
    return changes


def settings_changes(before: Settings, after: Settings) -> dict[str, FieldChange]:
    def flat(settings: Settings) -> dict[str, Json]:
        return {
            **settings.model_dump(include={"version", "labels", "integrations", "workspace"}),
            **{f"providers.{name}": each.model_dump() for name, each in settings.providers.items()},
            **{
                f"references.{name}": each.model_dump()
                | ({"severed": True} if name in settings.severed_references else {})
                for name, each in settings.references.items()
            },
            **{f"secret_references.{name}": str(each) for name, each in settings.secret_references.items()},
            **{f"run_options.{name}": value for name, value in settings.run_options if value is not None},
            **{
                f"{group}.{each.name}": each.model_dump(exclude={"name"}, exclude_none=True)
                for group in ("dependency_tags", "dependency_configs")
                for each in getattr(settings, group)
            },
        }

    return differences(flat(before), flat(after)) | value_changes(
        before.variables, after.variables, "variables."
    )


def comparison(current: Settings, proposed: Settings) -> Comparison:
    changes = settings_changes(current, proposed)
    # Both sides hold each value already.
    for change in changes.values():
        if len(canonical([change.before, change.after])) > limits.MB // 16:
            change.before = change.after = "(too long to repeat)"
    return Comparison(current=settings_view(current), proposed=settings_view(proposed), changes=changes)


def _input(item: Input, variable: RuledVariable | None = None) -> InputView:
    return InputView(
        value=None if item.sensitive else item.value.plain,
        sensitive=item.sensitive,
        source=item.source,
        locked=item.locked or bool(variable and variable.locked),
        hidden=bool(variable and variable.hidden),
    )


def _warnings(platform: Platform, lineage: Lineage, resolution: Resolution) -> list[str]:
    settings = lineage.resource.proposed
    errors = resolution.disagreements.errors + resolution.gaps.errors
    errors += validation.broken_rules(lineage, settings, resolution)
    warnings = [f"{e.field}: {e.message}" for e in errors]
    warnings += [
        f"{e.field}: {e.message} This one is ignored." for e, _ in locks.overriding(lineage, settings)
    ]
    unusable = secret_references.faults(lineage, settings, platform.deployment.local)
    warnings += [f"{field}: {message}" for field, message in unusable]
    label = settings.version
    if label and (warning := lineage.version(label).lifecycle_warning):
        warnings.append(warning)
    return [*warnings, *_warnings_of_its_place(lineage)][:100]


def _warnings_of_its_place(lineage: Lineage) -> list[str]:
    resource = lineage.resource
    scopes = (ORGANIZATION, resource.id, *resource.ancestors)
    integrations = filter(None, map(lineage.integrations.get, resource.proposed.integration_names))
    return [
        *(
            f'integrations: It has been moved out of the scope of "{each.id}". Replace that one.'
            for each in integrations
            if each.scope not in scopes
        ),
        *(
            f"parents: Its template has gained the parent template {name}. Move it under a resource of that."
            for name in lineage.missing_parents
        ),
    ]


def _children(platform: Platform, resource: Resource) -> list[str]:
    if len(resource.some_children) == resource.child_count:
        return resource.some_children
    return platform.store.ids(CHILDREN.of(resource.id), limits.PAGE)


def view(platform: Platform, caller: Caller, lineage: Lineage) -> ResourceView:
    resource = lineage.resource
    resolution = resolve(lineage, resource.proposed)
    variables = lineage.version(resource.proposed.version).variables if resource.proposed.version else {}
    draft = resource.draft
    reasons = stale_reasons(lineage)
    computed = {
        "children": _children(platform, resource),
        "run": resource.run and resource.run.id,
        "allowed_actions": allowed_actions(lineage, caller),
        "missing": resolution.missing,
        "warnings": _warnings(platform, lineage, resolution),
        "inputs": {name: _input(item, variables[name]) for name, item in resolution.inputs.items()},
        "tags": {name: _input(item) for name, item in resolution.tags.items()},
        "outputs": {
            name: OutputView(value=v.plain, sensitive=v.secret) for name, v in resource.outputs.items()
        },
        "draft": draft and StagedView(**dict(settings_view(draft.settings)), editors=draft.editors),
        "failed_run": resource.failed_run,
        "approval_required": lineage.approval(caller.organization).required,
        "path": lineage.path,
        "blueprint": resource.blueprint and instance_view(resource.blueprint),
        "moving": resource.moving,
        "missing_parents": lineage.missing_parents,
        "stale": bool(reasons),
        "stale_reasons": reasons[: limits.PAGE],
        "orphans": resource.orphans[: limits.PAGE],
    }
    shown = ResourceView(**{**dict(resource), **dict(settings_view(resource.settings)), **computed})
    return _bounded(known_secrets.in_view(platform, lineage).hide(shown))


def _bounded(shown: ResourceView) -> ResourceView:
    """Inputs go first, since they repeat the variables or an ancestor's outputs."""
    excess = len(shown.model_dump_json().encode()) - limits.REPLY_BYTES
    for values in (shown.inputs, shown.outputs) if excess > 0 else ():
        for size, name in sorted(
            ((len(canonical(item.value)), name) for name, item in values.items()), reverse=True
        ):
            if excess > 0 and size > 1024:
                values[name].value = None
                values[name].omitted = True
                excess -= size
    return shown
