"""An order for a blueprint's instance, and what the instance's resources remember of it."""

from typing import NamedTuple

from groundplan.adapters.files.manifests.rows import entry_of
from groundplan.adapters.files.manifests.yaml_rows import fields_of
from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Forbidden, Invalid, NotFound
from groundplan.domain.base.model import Json
from groundplan.domain.base.values import Value
from groundplan.domain.blueprints import substitution
from groundplan.domain.blueprints.blueprint import BlueprintVersion
from groundplan.domain.blueprints.instance import INSTANCES_NAMED, Instance
from groundplan.domain.events.event import differences, resource_event
from groundplan.domain.hcl import check_value, convert
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, known_secrets, paths
from groundplan.services.blueprints import blueprints
from groundplan.services.platform import Platform
from groundplan.services.resources import views
from groundplan.wire.blueprints import BlueprintOrder
from groundplan.wire.manifests import FileEntry


class Order(NamedTuple):
    instance: Instance
    entries: list[FileEntry]
    # The id of the instance's root, if it exists.
    root: str | None
    # Of the entries that get a stored secret which the caller is not entitled to see.
    guarded_lines: list[int]


def read_order(platform: Platform, caller: Caller, order: BlueprintOrder) -> Order:
    """The entries are saved with the caller's own roles, so a blueprint gives nobody a right."""
    order = paths.with_ids(platform, caller, order, "parents")
    root = find_root(platform, caller, order)
    earlier = root.blueprint if root else None
    try:
        _, version = blueprints.find(
            platform, order.name, order.version or (earlier.version if earlier else None)
        )
    except NotFound as absent:
        raise Invalid.field("blueprint", absent.detail) from None
    given = _values(platform, version, order, earlier)
    known = {substitution.NAME: order.instance} | {
        substitution.VARIABLE + name: given.get(name, variable.default)
        for name, variable in version.variables.items()
    }
    entries = _entries(version, known)
    entries[0].parents = root.parents if root else order.parents or []
    if root and (root.template, root.name) != (entries[0].template, entries[0].name):
        raise Conflict(
            f"The root of this instance is {root.title}, and version {version.label} describes it as "
            f"{entries[0].template}/{entries[0].name}. Rename it, or order another instance."
        )
    values = {
        name: platform.keyring.keep(value, version.variables[name].secret) for name, value in given.items()
    }
    _refuse_secrets_in_clear(platform, caller, entries[0].parents, root, values)
    instance = Instance(name=order.name, version=version.label, instance=order.instance, variables=values)
    guarded = _guarded_lines(platform, caller, order, version, root) if root else []
    return Order(instance, entries, root.id if root else None, guarded)


def _guarded_lines(
    platform: Platform, caller: Caller, order: BlueprintOrder, version: BlueprintVersion, root: Resource
) -> list[int]:
    if root.blueprint is None or access.load(platform, root.id).allows(caller, "admin"):
        return []
    kept = {
        substitution.VARIABLE + name
        for name, value in root.blueprint.variables.items()
        if value.secret and (order.variables or {}).get(name) is None
    }
    return [part.line for part in version.parts if not kept.isdisjoint(substitution.expressions(part.fields))]


def require_no_new_holder(existing: Resource | None, secrets: list[str]) -> None:
    """Whoever creates a resource is its admin, and can reveal what it was given."""
    if existing is None or not set(secrets) <= existing.proposed.variables.keys():
        raise Forbidden(
            "This would pass a stored secret of the instance on. "
            "Give the secret again, or ask an admin of the instance."
        )


def require_secrets_hidden(platform: Platform, instance: Instance, part: Resource) -> None:
    """Publishing checks this too, but a later version of a template can make a variable sensitive."""
    known = known_secrets.KnownSecrets(
        platform, [each.sealed for each in part.proposed.variables.values() if each.sealed]
    )
    for name in (name for name, value in instance.variables.items() if known.found_in(value.plain)):
        raise Invalid(f"{part.title} keeps the value of {name} as a secret, and the blueprint would show it.")


def find_root(platform: Platform, caller: Caller, order: BlueprintOrder) -> Resource | None:
    namesakes = platform.store.first(
        Resource, INSTANCES_NAMED.of(order.name, order.instance), 10 * limits.PAGE
    )
    found = [
        each
        for each in access.lineages(platform, namesakes, versions=False).values()
        if each.role(caller) and (order.parents is None or set(order.parents) == set(each.resource.parents))
    ]
    if len(found) > 1:
        places = ", ".join(each.path for each in found[:5])
        raise Invalid.field(
            "blueprint.parents", f"Several instances have this name: {places}. Give its parents."
        )
    return found[0].resource if found else None


def _was_secret(earlier: Instance | None, name: str) -> bool:
    return earlier is not None and name in earlier.variables and earlier.variables[name].secret


def _values(
    platform: Platform, version: BlueprintVersion, order: BlueprintOrder, earlier: Instance | None
) -> dict[str, Json]:
    """Those that are given, now or earlier. An earlier one whose variable has gone is dropped."""
    faults = Faults()
    given = {
        name: platform.keyring.open(value)
        for name, value in (earlier.variables if earlier else {}).items()
        if name in version.variables and (order.variables is None or value.secret)
    }
    for name in (name for name in given if _was_secret(earlier, name) and not version.variables[name].secret):
        if name not in (order.variables or {}):
            faults.add(
                f"blueprint.variables.{name}",
                "It was a secret, and this version would show it. Give it anew.",
            )
    # A secret reads as null, so sending back what was read changes nothing.
    given |= {name: value for name, value in (order.variables or {}).items() if value is not None}
    for name in (name for name in given if name not in version.variables):
        hint = faults.hint(name, version.variables)
        faults.add(f"blueprint.variables.{name}", f"Version {version.label} has no such variable.{hint}")
    for name, variable in version.variables.items():
        if name in given:
            for path, message in check_value(variable, given[name]):
                faults.add(f"blueprint.variables.{name}{path}", message)
        elif variable.required:
            faults.add(f"blueprint.variables.{name}", "It is required.")
    faults.raise_any()
    return {name: convert(version.variables[name].type, value) for name, value in given.items()}


def _refuse_secrets_in_clear(
    platform: Platform, caller: Caller, parents: list[str], root: Resource | None, values: dict[str, Value]
) -> None:
    """Every reader of the root sees these values, so none may repeat a secret."""
    around = [root] if root else platform.store.many(Resource, parents).values()
    brought = [value.sealed for value in values.values() if value.sealed]
    known = [known_secrets.KnownSecrets(platform, brought)]
    lineages = access.lineages(platform, around).values()
    known += [known_secrets.around(platform, each) for each in lineages if each.allows(caller, "create")]
    for name, value in values.items():
        if any(each.found_in(value.plain) for each in known):
            raise Invalid.field(f"blueprint.variables.{name}", "It holds a secret, and would be shown.")


def _entries(version: BlueprintVersion, known: dict[str, Json]) -> list[FileEntry]:
    faults, entries = Faults(), []
    for part in version.parts:
        if not substitution.substitute(part.when, known):
            continue
        try:
            fields = fields_of(part.line, part.filled(known, version.secrets), None, faults)
        except Invalid as refusal:
            faults.add(f"line {part.line}", refusal.detail)
            continue
        if entry := entry_of(part.line, fields, {}, faults):
            entries.append(entry)
    faults.raise_any()
    return entries


def require_own(existing: Resource, root: str | None) -> None:
    """An order must not take over a namesake, which a later version could then offer to destroy."""
    if root is None or root not in (existing.id, existing.part_of):
        raise Conflict(
            f"{existing.title} exists already, and is no part of this instance. Choose another name.",
            code="name_taken",
        )


def remember(platform: Platform, transaction: Transaction, actor: str, id: str, instance: Instance) -> None:
    root = platform.store.must(Resource, id)
    earlier = root.blueprint
    if root.deleted or (earlier and earlier.last_order != instance.last_order):
        return
    before = earlier.model_dump(exclude={"variables", "last_order"}) if earlier else {}
    changes = differences(before, instance.model_dump(exclude={"variables", "last_order"}), "blueprint.")
    changes |= views.value_changes(
        earlier.variables if earlier else {}, instance.variables, "blueprint.variables."
    )
    if changes:
        root.blueprint = instance.model_copy(deep=True)
        transaction.put(root, resource_event(root, "resource.updated", actor, changes))


@retried
def mark_part(platform: Platform, id: str, root: str) -> None:
    resource = platform.store.must(Resource, id)
    if resource.part_of != root:
        resource.part_of = root
        platform.store.save(resource)
