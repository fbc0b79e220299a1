"""Creates or changes what one entry describes, through the use cases of its own routes.

A field that an entry leaves out stays as it is.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel

from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.blueprints.blueprint import BlueprintVersion
from groundplan.domain.checks.check import PlanCheck
from groundplan.domain.events.event import PREFIX
from groundplan.domain.identity.principals import Caller, Principal
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.notifications.subscriptions import SUBSCRIBED_BY, Subscription
from groundplan.domain.policies import Policy
from groundplan.domain.storages import Storage
from groundplan.domain.templates.template import Template, Version, version_id
from groundplan.services import access, paths
from groundplan.services.blueprints import blueprints
from groundplan.services.checks import checks
from groundplan.services.identity import grants, principals, settings
from groundplan.services.integrations import edit as integrations
from groundplan.services.notifications import subscriptions
from groundplan.services.platform import Platform
from groundplan.services.policies import policies
from groundplan.services.storages import storages
from groundplan.services.templates import templates, versions
from groundplan.wire.blueprints import NewBlueprint
from groundplan.wire.checks import CheckChange, NewCheck
from groundplan.wire.configuration import PrincipalFields, SettingsFields, TemplateFields, VersionFields
from groundplan.wire.identity import NewGrant, NewPrincipal, PrincipalChange, SubtreeUpdate
from groundplan.wire.integrations import IntegrationChange, NewIntegration
from groundplan.wire.notifications import NewSubscription
from groundplan.wire.policies import NewPolicy, PolicyChange
from groundplan.wire.storages import NewStorage, StorageChange
from groundplan.wire.templates import NewTemplate, NewVersion, TemplateChange, VersionChange

M = TypeVar("M", bound=BaseModel)
_DEFAULTS = {"default_version", "watch"}


def _as(model: type[M], entry: BaseModel, without: set[str] | None = None) -> M:
    """With the fields that the entry gives, as far as the model has them."""
    names = (entry.model_fields_set & model.model_fields.keys()) - (without or set())
    return model(**{name: getattr(entry, name) for name in names})


def _require_same(entry: BaseModel, field: str, stored: object) -> None:
    if field in entry.model_fields_set and getattr(entry, field) != stored:
        raise Invalid.field(field, "It exists with another, which cannot be changed.")


def _principal(platform: Platform, caller: Caller, entry: PrincipalFields) -> None:
    existing = platform.store.get(Principal, entry.name)
    if existing is None:
        principals.create(platform, caller, _as(NewPrincipal, entry))
    else:
        caller.require("admin", "create a principal")
        _require_same(entry, "kind", existing.kind)
    change = _as(PrincipalChange, entry)
    if change.model_fields_set if existing else entry.trusts or entry.disabled:
        principals.change(platform, caller, entry.name, change)


def _template(platform: Platform, caller: Caller, entry: TemplateFields) -> None:
    if (existing := platform.store.get(Template, entry.name)) is None:
        templates.create(platform, caller, _as(NewTemplate, entry, _DEFAULTS))
        return
    versions.publishable(platform, caller, entry.name)
    _require_same(entry, "abstract", existing.abstract)
    # A publisher may name the template to list its versions.
    if (change := _as(TemplateChange, entry, _DEFAULTS)).model_fields_set:
        templates.change(platform, caller, entry.name, change)


def _template_defaults(platform: Platform, caller: Caller, entry: TemplateFields) -> None:
    existing = versions.publishable(platform, caller, entry.name)
    # Saving a watch again would make the caller its publisher.
    differing = (
        name for name in entry.model_fields_set & _DEFAULTS if getattr(entry, name) != getattr(existing, name)
    )
    if given := {name: getattr(entry, name) for name in differing}:
        templates.change(platform, caller, entry.name, TemplateChange(**given))


def _version(platform: Platform, caller: Caller, entry: VersionFields) -> None:
    existing = platform.store.get(Version, version_id(entry.template, entry.version))
    if existing is None or existing.status == "failed":
        versions.create(platform, caller, entry.template, _as(NewVersion, entry))
        return
    versions.publishable(platform, caller, entry.template)
    if entry.source.model_dump(exclude={"upload"}) != existing.source.model_dump(exclude={"upload"}):
        raise Conflict(
            "It exists with another source, and a version's code never changes. Choose another label.",
            code="name_taken",
        )
    for field in ("kind", "integrations", "untagged_types"):
        _require_same(entry, field, getattr(existing, field))
    _require_same(entry, "engine", existing.requested_engine)
    change = _as(VersionChange, entry)
    if "variables" in entry.model_fields_set:
        change.replace = "all"
        change.expose = entry.expose if "expose" in entry.model_fields_set else existing.expose
    versions.change(platform, caller, entry.template, entry.version, change)


def _blueprint(platform: Platform, caller: Caller, entry: NewBlueprint) -> None:
    caller.require("admin", "publish a blueprint")
    existing = platform.store.get(BlueprintVersion, version_id(entry.name, entry.version))
    if existing is None or existing.text.splitlines() != entry.definition.splitlines():
        blueprints.publish(platform, caller, entry)


def _integration(platform: Platform, caller: Caller, entry: NewIntegration) -> None:
    caller.require("admin", "create or change an integration")
    if (existing := platform.store.get(Integration, entry.name)) is None:
        integrations.create(platform, caller, entry)
        return
    _require_same(entry, "kind", existing.kind)
    integrations.change(platform, caller, entry.name, _as(IntegrationChange, entry))


def _storage(platform: Platform, caller: Caller, entry: NewStorage) -> None:
    caller.require("admin", "create or change a storage")
    if (existing := platform.store.get(Storage, entry.name)) is None:
        storages.create(platform, caller, entry)
        return
    _require_same(entry, "kind", existing.kind)
    storages.change(platform, caller, entry.name, _as(StorageChange, entry))


def _policy(platform: Platform, caller: Caller, entry: NewPolicy) -> None:
    if platform.store.get(Policy, entry.name) is None:
        policies.create(platform, caller, entry)
        return
    _require_same(
        paths.with_ids(platform, caller, entry, "scope"),
        "scope",
        policies.find(platform, caller, entry.name).scope,
    )
    policies.change(platform, caller, entry.name, _as(PolicyChange, entry))


def _check(platform: Platform, caller: Caller, entry: NewCheck) -> None:
    if (existing := platform.store.get(PlanCheck, entry.name)) is None:
        checks.create(platform, caller, entry)
        return
    caller.require("admin", "change a check")
    _require_same(paths.with_ids(platform, caller, entry, "scope"), "scope", existing.scope)
    checks.change(platform, caller, entry.name, _as(CheckChange, entry))


def _settings(platform: Platform, caller: Caller, entry: SettingsFields) -> None:
    if entry.scope == ORGANIZATION:
        settings.change(platform, caller, entry)
        return
    if "drift" in entry.model_fields_set:
        raise Invalid.field("drift", "It can be set only for the organization.")
    id = paths.id_of(platform, caller, "scope", entry.scope)
    access.lineage(platform, caller, id, "owner", "change its approval settings")
    own = settings.read_subtree(platform, caller, id).own
    if own.merged(entry.approval) != own:
        settings.change_subtree(platform, caller, id, _as(SubtreeUpdate, entry))


def _subscription(platform: Platform, caller: Caller, entry: NewSubscription) -> str | None:
    """A subscription has no name and cannot be changed, so one that differs in anything is a further one."""
    scope = paths.id_of(platform, caller, "scope", entry.scope or ORGANIZATION)
    types = {PREFIX + each.strip().removeprefix(PREFIX) for each in entry.types or ()}
    wanted = (entry.channel, entry.target.strip(), scope, types, caller.limit, None)
    own = platform.store.each(Subscription, SUBSCRIBED_BY.of(caller.name))
    if any(
        (each.channel, each.target, each.scope, set(each.types), each.limit, each.ended) == wanted
        for each in own
    ):
        return None
    return subscriptions.create(platform, caller, entry).secret


def _grant(platform: Platform, caller: Caller, entry: NewGrant) -> None:
    grants.grant(platform, caller, entry)


# By the kind of entry. One may give a secret that it has made.
WRITERS: dict[str, Callable[[Platform, Caller, Any], str | None]] = {
    "principal": _principal,
    "template": _template,
    "integration": _integration,
    "storage": _storage,
    "version": _version,
    "template_defaults": _template_defaults,
    "blueprint": _blueprint,
    "policy": _policy,
    "check": _check,
    "settings": _settings,
    "subscription": _subscription,
    "grant": _grant,
}
