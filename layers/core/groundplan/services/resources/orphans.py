"""Objects that never reached the state, and what an admin can say about them."""

from groundplan.adapters.store import Page, retried
from groundplan.adapters.store.pages import bad_cursor, from_cursor, to_cursor
from groundplan.domain.base.errors import Conflict, Faults, Invalid, did_you_mean
from groundplan.domain.base.masking import NOT_AN_ID, SECRET_ID, has_secret_id
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.events.types import EventType
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, known_secrets
from groundplan.services.platform import Platform
from groundplan.wire.orphans import Dismissal, Identification


def page(
    platform: Platform, caller: Caller, resource_id: str, limit: int, cursor: str | None
) -> Items[Orphan]:
    orphans, position = (
        access.lineage(platform, caller, resource_id).resource.orphans,
        from_cursor(cursor) or "0",
    )
    if not (position.isascii() and position.isdigit()):
        raise bad_cursor()
    start = int(position)
    found = orphans[start : start + limit]
    positions = [str(start + index + 1) for index in range(len(found))]
    following = to_cursor(positions[-1]) if start + limit < len(orphans) else None
    return Page(found, positions, following).show(lambda orphan: orphan)


@retried
def identify(platform: Platform, caller: Caller, resource_id: str, given: Identification) -> Orphan:
    """The next plan imports it, and that plan needs approval like any other."""
    lineage = _open(platform, caller, resource_id)
    resource = lineage.resource
    there = [orphan for orphan in resource.orphans if orphan.address == given.address]
    if not there:
        raise Invalid.field("address", _unknown(resource, given.address))
    if given.id == SECRET_ID:
        raise Invalid.field("id", NOT_AN_ID)
    # Of several at one address, the one that is most in need of an id.
    old = min(there, key=lambda each: (each.id != given.id, each.id is not None, each.importable))
    new = Orphan(address=given.address, id=given.id, identified=old.identified or old.id != given.id)
    if has_secret_id(given.address) or known_secrets.around(platform, lineage).found_in(given.id):
        resource.secret_orphan_ids[given.address] = platform.keyring.seal(given.id)
        new.id = SECRET_ID
    reason = known_secrets.around(platform, lineage).mask(given.reason)
    resource.orphans.remove(old)
    resource.name_orphans([new])
    # A destroy can now reach it.
    resource.has_objects |= resource.used is not None
    changes = {f"orphans.{new.address}": FieldChange(before=old.id, after=new.id)}
    event = resource_event(resource, "resource.orphan_identified", caller.name, changes, reason=reason)
    platform.store.save(resource, event)
    return new


@retried
def dismiss(platform: Platform, caller: Caller, resource_id: str, dismissal: Dismissal) -> None:
    lineage = _open(platform, caller, resource_id)
    resource = lineage.resource
    faults = Faults()
    known = {(orphan.address, orphan.id) for orphan in resource.orphans}
    gone: dict[str, list[str | None]] = {}
    for index, each in enumerate(dismissal.orphans):
        gone.setdefault(each.address, []).append(each.id)
        if (each.address, each.id) not in known and not faults.full:
            other_id = any(address == each.address for address, _ in known)
            message = "It is listed with another id." if other_id else _unknown(resource, each.address)
            faults.add(f"orphans[{index}]", message)
    faults.raise_any()
    resource.orphans = [each for each in resource.orphans if each.id not in gone.get(each.address, [])]
    changes = {f"orphans.{address}": FieldChange(before=ids) for address, ids in gone.items()}
    type: EventType = "resource.orphans_dismissed"
    reason = known_secrets.around(platform, lineage).mask(dismissal.reason)
    platform.store.save(resource, resource_event(resource, type, caller.name, changes, reason=reason))


def _open(platform: Platform, caller: Caller, resource_id: str) -> Lineage:
    """A run's plan was made from the orphans as they stood."""
    lineage = access.lineage(platform, caller, resource_id, "admin", "resolve its orphans")
    resource = lineage.resource
    if run := resource.run:
        raise Conflict(
            f"Cannot resolve the orphans of {resource.title}: its {run.action} run {run.id} has not ended. "
            "Wait for it, or cancel it.",
            code="run_in_progress",
        )
    return lineage


def _unknown(resource: Resource, address: str) -> str:
    hint = did_you_mean(address, {orphan.address for orphan in resource.orphans[:100]})
    return f"{resource.title} names no orphan at {address[:200]}.{hint}"
