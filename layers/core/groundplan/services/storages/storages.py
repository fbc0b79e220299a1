"""Storages."""

from collections.abc import Mapping

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Faults, NotFound
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.base.paging import Items
from groundplan.domain.base.records import Record
from groundplan.domain.events.event import Event, FieldChange, differences, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION, SYSTEM
from groundplan.domain.integrations import configs
from groundplan.domain.integrations.integration import SANDBOX, Integration
from groundplan.domain.resources.listings import BY_STORAGE
from groundplan.domain.resources.resource import Resource
from groundplan.domain.storages import CONFIGS, DEFAULT, STORAGES, S3Config, Storage
from groundplan.services import access, paths, suggestions
from groundplan.services.integrations import credentials, scopes, selection
from groundplan.services.integrations.edit import integration_event
from groundplan.services.integrations.visibility import Visibility
from groundplan.services.platform import Platform
from groundplan.wire.storages import NewStorage, StorageChange, StorageView

_OWN = {"description", "scope", "integration"}
_PUBLIC = {*_OWN, "kind", "revision", "creator", "created_at", "updated_at"}


class Seeded(Record):
    """Says that something was made once, so that it stays away if it is deleted."""

    KIND = "seeded"


def view(caller: Caller, storage: Storage) -> StorageView:
    config = storage.config if caller.has("admin") else None
    return StorageView(id=storage.id, name=storage.id, config=config, **storage.model_dump(include=_PUBLIC))


def find(platform: Platform, name: str) -> Storage:
    """For the platform itself and for admins of the organization, who see every storage."""
    if (storage := platform.store.get(Storage, name)) is None:
        raise NotFound(suggestions.unknown(platform, "storage", name, STORAGES))
    return storage


def choose(
    platform: Platform, caller: Caller, name: str | None, scopes: set[str], faults: Faults
) -> Storage | None:
    try:
        storage = Visibility(platform, caller, scopes).find(Storage, name or DEFAULT)
    except NotFound as absent:
        faults.add("storage", absent.detail, denying=absent.denied)
        return None
    if storage.scope not in scopes:
        faults.add("storage", f'"{storage.id}" can be used only within {storage.scope}.')
        return None
    return storage


@retried
def ensure_defaults(platform: Platform) -> None:
    deployment = platform.deployment
    records: list[Record] = []
    if platform.store.get(Storage, DEFAULT) is None:
        config = {
            "bucket": deployment.state_bucket,
            "region": deployment.region,
            "kms_key_id": deployment.key_arn,
        }
        storage = Storage(
            id=DEFAULT, kind="s3", description="The platform's own bucket", config=config, creator=SYSTEM
        )
        records += [storage, _event("storage.created", SYSTEM, DEFAULT, _changes(None, storage))]
    if deployment.local and platform.store.get(Seeded, SANDBOX) is None:
        records.append(Seeded(id=SANDBOX))
        if platform.store.get(Integration, SANDBOX) is None:
            records += [_sandbox(platform), integration_event("integration.created", SYSTEM, SANDBOX)]
    platform.store.save(*records)


def _sandbox(platform: Platform) -> Integration:
    # Logs mask these keys. A common word such as "test" would be masked wherever it stands.
    keys = {
        "access_key_id": "GROUNDPLANSANDBOXKEY",
        "secret_access_key": "any-secret-opens-the-simulated-cloud",
    }
    return Integration(
        id=SANDBOX,
        kind="aws",
        description="The simulated AWS",
        default=True,
        config={"region": platform.deployment.region},
        secrets=platform.keyring.seal(keys),
        secret_names=sorted(keys),
        external_id=f"groundplan-{SANDBOX}",
        creator=SYSTEM,
    )


@retried
def create(platform: Platform, caller: Caller, new: NewStorage) -> StorageView:
    caller.require("admin", "create a storage")
    new = paths.with_ids(platform, caller, new, "scope")
    if platform.store.get(Storage, new.name):
        raise Conflict(f'A storage is already named "{new.name}". Choose another name.', code="name_taken")
    storage = Storage(id=new.name, creator=caller.name, **new.model_dump(exclude={"name"}))
    with platform.store.transaction() as transaction:
        transaction.rely_on(*_accept(platform, storage, Faults()))
        transaction.put(storage, _event("storage.created", caller.name, new.name, _changes(None, storage)))
    return view(caller, storage)


def read(platform: Platform, caller: Caller, name: str) -> StorageView:
    access.require_member(platform, caller)
    return view(caller, Visibility(platform, caller).find(Storage, name))


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[StorageView]:
    access.require_member(platform, caller)
    found = platform.store.select(Storage, [STORAGES], limit, cursor, Visibility(platform, caller).keep)
    return found.show(lambda storage: view(caller, storage))


@retried
def change(
    platform: Platform, caller: Caller, name: str, change: StorageChange, revision: int | None = None
) -> StorageView:
    """A storage that holds states cannot be pointed elsewhere, or lose a resource from its scope."""
    caller.require("admin", "change a storage")
    change = paths.with_ids(platform, caller, change, "scope")
    before = find(platform, name)
    faults = Faults()
    scopes.require_revision("storage", before.revision, revision)
    storage = before.model_copy(update=change.model_dump(include=_OWN, exclude_none=True))
    for field in set(change.unset) - set(before.config):
        faults.add("unset", f'"{field}" is not set.' + faults.hint(field, before.config))
    storage.config = {k: v for k, v in before.config.items() if k not in change.unset} | change.config
    if storage.integration is None and storage.config != before.config:
        faults.add("integration", "Is required for any config but that of the platform's own bucket.")
    relied_on = _accept(platform, storage, faults)
    if not (changes := _changes(before, storage)):
        return view(caller, before)
    storage.revision = before.revision + 1
    storage.updated_at = now()
    with platform.store.transaction() as transaction:
        _require_users_unharmed(platform, before, storage)
        transaction.exclude_reliers(storage)
        transaction.rely_on(*relied_on)
        transaction.put(storage, _event("storage.updated", caller.name, name, changes))
    return view(caller, storage)


@retried
def delete(platform: Platform, caller: Caller, name: str) -> None:
    """The bucket and its files stay."""
    caller.require("admin", "delete a storage")
    storage = find(platform, name)
    users = paths.titles(platform, platform.store.each(Resource, BY_STORAGE.of(name), batch=6))
    lead = f'Cannot delete the storage "{name}" while it holds the state of resources'
    scopes.refuse_users(lead, users, "Delete or release them first.")
    with platform.store.transaction() as transaction:
        transaction.delete(storage)
        transaction.put(_event("storage.deleted", caller.name, name))


def _accept(platform: Platform, storage: Storage, faults: Faults) -> list[Integration]:
    """Validates the storage and normalizes its config. Returns the integration to rely on."""
    deployment = platform.deployment
    shape = CONFIGS[storage.kind]
    config = configs.read(shape, storage.config, "config", deployment.local, faults)
    if isinstance(config, S3Config) and config.bucket in (
        deployment.artifact_bucket,
        deployment.audit_bucket,
    ):
        faults.add("config.bucket", "This bucket holds the platform's own files. Name another.")
    if (enclosing := scopes.enclosing(platform, storage.scope)) is None:
        faults.add("scope", f'Must be "{ORGANIZATION}" or the id or path of a resource.')
    found = platform.store.get(Integration, storage.integration) if storage.integration else None
    if storage.integration and found is None:
        faults.add("integration", selection.unknown(platform, storage.integration))
    elif found and found.kind != shape.INTEGRATION:
        faults.add(
            "integration", f"A storage of the kind {storage.kind} needs one of the kind {shape.INTEGRATION}."
        )
    elif found and enclosing and found.scope not in enclosing:
        faults.add(
            "integration", f'"{found.id}" can be used only within {found.scope}; narrow the scope to it.'
        )
    elif found and config and bool(storage.config.get("endpoint")) != ("endpoint" in found.config):
        faults.add(
            "config.endpoint", "For an emulator, both the storage and its integration need an endpoint."
        )
    faults.raise_any()
    assert config
    storage.config = config.model_dump(exclude_defaults=True)
    return [found] if found else []


def _require_users_unharmed(platform: Platform, before: Storage, after: Storage) -> None:
    users = platform.store.each(Resource, BY_STORAGE.of(after.id))
    if _place(platform, before) != _place(platform, after):
        lead = f'Cannot move the storage "{after.id}" while it holds the state of resources'
        scopes.refuse_users(lead, paths.titles(platform, users), "Make another storage instead.")
    elif before.scope != after.scope:
        lead = f'Cannot give "{after.id}" that scope while it is used outside it'
        outside = paths.titles(platform, (user for user in users if after.scope not in scopes.around(user)))
        scopes.refuse_users(lead, outside, "Choose a wider scope.")


def _place(platform: Platform, storage: Storage) -> list[Json]:
    """A bucket's name is unique within one cloud, and a local platform reaches up to three."""
    config = storage.settings
    place = [getattr(config, name) for name in config.PLACE]
    if storage.integration is None:
        return [*place, "platform" if platform.deployment.local else None]
    integration = platform.store.must(Integration, storage.integration)
    if integration.kind == "aws":
        return [*place, credentials.aws_account(platform, integration).endpoint]
    return [*place, integration.config.get("environment")]


def _changes(before: Storage | None, after: Storage) -> dict[str, FieldChange]:
    audited = _OWN | {"kind"}
    return {
        **differences(
            before.model_dump(include=audited) if before else {}, after.model_dump(include=audited)
        ),
        **differences(before.config if before else {}, after.config, "config."),
    }


def _event(type: EventType, actor: str, name: str, changes: Mapping[str, FieldChange] | None = None) -> Event:
    return event(type, actor, f"storages/{name}", changes, name=name)
