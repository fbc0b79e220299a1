"""Creating, changing and deleting integrations."""

from collections.abc import Iterator, Mapping
from functools import cache
from secrets import token_hex

from groundplan.adapters.clouds.aws import is_platform_role
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Faults
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.events.event import Event, FieldChange, differences, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.integrations.integration import SOURCE_KINDS, TEMPLATE_SCOPE, Integration
from groundplan.domain.integrations.kinds import DESTINATIONS, cleaned
from groundplan.domain.resources.listings import BY_INTEGRATION
from groundplan.domain.resources.resource import Resource
from groundplan.domain.storages import STORAGES_USING, Storage
from groundplan.domain.templates.template import TEMPLATES, VERSIONS_USING, Template, Version
from groundplan.domain.templates.watch import WATCHES_USING, Watch
from groundplan.services import paths, suggestions
from groundplan.services.integrations import credentials, locations, scopes
from groundplan.services.integrations.queries import find, view
from groundplan.services.platform import Platform
from groundplan.wire.integrations import IntegrationChange, IntegrationView, NewIntegration

_OWN = {"description", "scope", "default"}
_UNKNOWN_ACCOUNT = "unknown account"


@retried
def create(platform: Platform, caller: Caller, new: NewIntegration) -> IntegrationView:
    caller.require("admin", "create an integration")
    new = paths.with_ids(platform, caller, new, "scope")
    if platform.store.get(Integration, new.name):
        raise Conflict(
            f'An integration is already named "{new.name}". Choose another name.', code="name_taken"
        )
    integration = Integration(id=new.name, kind=new.kind, creator=caller.name, **new.model_dump(include=_OWN))
    if new.kind == "aws":
        # Nobody can choose it, so nobody can make the platform assume a role that trusts another's.
        integration.external_id = f"groundplan-{token_hex(16)}"
    faults = Faults()
    _check_scope(platform, integration, faults)
    secrets = _configure(platform, integration, new.config, new.secrets, faults)
    changes = _changes(None, {}, integration, secrets)
    platform.store.save(integration, integration_event("integration.created", caller.name, new.name, changes))
    return view(platform, caller, integration)


@retried
def change(
    platform: Platform, caller: Caller, name: str, change: IntegrationChange, revision: int | None = None
) -> IntegrationView:
    """No change sends a stored secret to a new destination, or cuts a resource off from its objects."""
    caller.require("admin", "change an integration")
    change = paths.with_ids(platform, caller, change, "scope")
    before = find(platform, name)
    scopes.require_revision("integration", before.revision, revision)
    integration = before.model_copy(update=change.model_dump(include=_OWN, exclude_none=True))
    faults = Faults()
    kept = credentials.secrets_of(platform, before)
    for field in set(change.unset) - {*before.config, *kept}:
        faults.add("unset", f'"{field}" is not set.' + faults.hint(field, [*before.config, *kept]))
    if (integration.scope, integration.default) != (before.scope, before.default):
        _check_scope(platform, integration, faults)
    config = {k: v for k, v in before.config.items() if k not in change.unset} | change.config
    given = {k: v for k, v in kept.items() if k not in change.unset} | change.secrets
    secrets = _configure(platform, integration, config, given, faults)
    keeps_old_secrets = bool(set(secrets) - set(change.secrets))
    if keeps_old_secrets and before.kind != "variables":
        for field in DESTINATIONS:
            if integration.config.get(field) != before.config.get(field):
                faults.add("secrets", f"Give the secrets again, since another {field} would receive them.")
    faults.raise_any()
    if not (changes := _changes(before, kept, integration, secrets)):
        return view(platform, caller, before)
    integration.revision = before.revision + 1
    integration.updated_at = now()
    if (integration.config, secrets) != (before.config, kept):
        integration.check = None
        integration.authors.record({"config": caller.authors})
    with platform.store.transaction() as transaction:
        has_new_login = integration.kind == "aws" and (
            secrets != kept or _login(integration) != _login(before)
        )
        if has_new_login:
            _require_same_account(platform, before, integration)
        if has_new_login or integration.scope != before.scope or _target(integration) != _target(before):
            _require_users_unharmed(platform, before, integration)
            transaction.exclude_reliers(integration)
        transaction.put(integration, integration_event("integration.updated", caller.name, name, changes))
    return view(platform, caller, integration)


@retried
def delete(platform: Platform, caller: Caller, name: str) -> None:
    caller.require("admin", "delete an integration")
    integration = find(platform, name)
    lead = f'Cannot delete the integration "{name}" while it is in use'
    scopes.refuse_users(lead, _users(platform, name, outside=None), "Take it off them first.")
    with platform.store.transaction() as transaction:
        transaction.delete(integration)
        transaction.put(integration_event("integration.deleted", caller.name, name))


def integration_event(
    type: EventType, actor: str, name: str, changes: Mapping[str, FieldChange] | None = None
) -> Event:
    return event(type, actor, f"integrations/{name}", changes, name=name)


def _configure(
    platform: Platform,
    integration: Integration,
    config: Mapping[str, Json],
    secrets: Mapping[str, str],
    faults: Faults,
) -> dict[str, str]:
    """Sets the config and the secrets, and returns the secrets. Any fault found so far is raised instead."""
    integration.config, clean = cleaned(integration.kind, config, secrets, platform.deployment.local, faults)
    for field in ("role_arn", "read_only_role_arn"):
        role = integration.config.get(field, "")
        if integration.kind == "aws" and is_platform_role(platform.deployment, role):
            faults.add(
                f"config.{field}",
                "This is one of Groundplan's own roles, which no module may get. Make another role.",
            )
    faults.raise_any()
    integration.secrets = platform.keyring.seal(clean) if clean else None
    integration.secret_names = sorted(clean)
    return clean


def _check_scope(platform: Platform, integration: Integration, faults: Faults) -> None:
    template = integration.scope.removeprefix(TEMPLATE_SCOPE)
    if template == integration.scope:
        if scopes.enclosing(platform, integration.scope) is None:
            faults.add(
                "scope", f'Must be "{ORGANIZATION}", the id or path of a resource, or {TEMPLATE_SCOPE}NAME.'
            )
    elif integration.kind not in SOURCE_KINDS:
        faults.add("scope", "Only a git or registry integration can have a template as its scope.")
    elif platform.store.get(Template, template) is None:
        faults.add("scope", suggestions.unknown(platform, "template", template, TEMPLATES))
    elif integration.default:
        faults.add("default", "Only resources take defaults, and this scope holds none.")


def _changes(
    before: Integration | None, kept: dict[str, str], after: Integration, secrets: dict[str, str]
) -> dict[str, FieldChange]:
    audited = _OWN | {"kind"}
    return {
        **differences(
            before.model_dump(include=audited) if before else {}, after.model_dump(include=audited)
        ),
        **differences(before.config if before else {}, after.config, "config."),
        **{name: FieldChange(sensitive=True) for name in differences(kept, secrets, "secrets.")},
    }


def _target(integration: Integration) -> list[Json]:
    """Where its runs make things, as far as the config shows."""
    config = integration.config
    if integration.kind == "aws":
        account = config["role_arn"].split(":")[4] if config.get("role_arn") else _UNKNOWN_ACCOUNT
        return [config["region"], account, "profile" in config]
    names = {"azure": ("subscription_id", "environment"), "google": ("project",)}.get(integration.kind, ())
    return [config.get(name) for name in names]


def _require_users_unharmed(platform: Platform, before: Integration, after: Integration) -> None:
    if after.scope != before.scope:
        lead = f'Cannot give "{after.id}" that scope while it is used outside it'
        scopes.refuse_users(lead, _users(platform, after.id, outside=after.scope), "Take it off them first.")
    # Access keys do not name their account. `_require_same_account` has asked AWS for it.
    parts = zip(_target(before), _target(after), strict=True)
    if any(old != new and _UNKNOWN_ACCOUNT not in (old, new) for old, new in parts):
        users = platform.store.each(Resource, BY_INTEGRATION.of(after.id))
        scopes.refuse_users(
            f'Cannot point "{after.id}" elsewhere, because these would lose sight of their infrastructure',
            paths.titles(platform, (user for user in users if user.holds_infrastructure or user.run)),
            "Make another integration instead.",
        )


def _login(integration: Integration) -> list[Json]:
    return [integration.config.get(name) for name in ("role_arn", "profile")]


def _require_same_account(platform: Platform, before: Integration, after: Integration) -> None:
    """Old keys may be revoked by now, so the account that a resource's last apply noted comes first."""
    ask = cache(lambda is_new: locations.account_of(platform, after if is_new else before))

    def is_cut_off(user: Resource) -> bool:
        if user.used is None or not user.holds_infrastructure:
            return False
        if user.used.locations is None:
            accounts: list[str | None] = [None] if after.id in user.used.integrations else []
        else:
            accounts = [each.account for each in user.used.locations.values() if each.integration == after.id]
        return any(ask(True) and (each or ask(False)) not in (None, ask(True)) for each in accounts)

    users = platform.store.each(Resource, BY_INTEGRATION.of(after.id))
    scopes.refuse_users(
        f'Cannot point "{after.id}" at another account, because these would lose sight of their objects',
        paths.titles(platform, filter(is_cut_off, users)),
        "Make another integration instead.",
    )


def _users(platform: Platform, name: str, outside: str | None) -> Iterator[str]:
    """Names what uses the integration outside a scope; with None, all that uses it."""
    users = platform.store.each(Resource, BY_INTEGRATION.of(name))
    yield from paths.titles(platform, (user for user in users if outside not in scopes.around(user)))
    for storage in platform.store.each(Storage, STORAGES_USING.of(name)):
        if outside not in (scopes.enclosing(platform, storage.scope) or {ORGANIZATION}):
            yield f"the storage {storage.id}"
    for version in platform.store.each(Version, VERSIONS_USING.of(name)):
        if outside not in (ORGANIZATION, TEMPLATE_SCOPE + version.template):
            yield f"the version {version.template} {version.label}"
    for watch in platform.store.each(Watch, WATCHES_USING.of(name)):
        if outside not in (ORGANIZATION, TEMPLATE_SCOPE + watch.id):
            yield f"the watch of {watch.id}"
