"""The owner of a source ends other resources' references to it."""

from itertools import islice

from groundplan.adapters.store import retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Invalid
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.listings import REFERRERS
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, paths
from groundplan.services.platform import Platform
from groundplan.services.resources import edit, staleness
from groundplan.wire.referrers import Severance, Severed

_UNNAMED_AT_ONCE = 20


def sever(platform: Platform, caller: Caller, source_id: str, wanted: Severance) -> Severed:
    """A referrer keeps what it has applied, and can be destroyed. To be updated it needs another value."""
    access.lineage(platform, caller, source_id, "owner", "sever references to it")
    if not (wanted.referrers or wanted.unnamed):
        raise Invalid.field("referrers", "Name a referrer, or set `unnamed`.")
    wanted = paths.with_ids(platform, caller, wanted, "referrers")
    named = access.lineages(
        platform, platform.store.many(Resource, wanted.referrers).values(), versions=False
    )
    faults = Faults()
    for id in wanted.referrers:
        if not (id in named and named[id].role(caller) and source_id in named[id].resource.referred_ids):
            faults.add(
                "referrers", f"There is no resource {id[:100]} that refers to it and that you may read."
            )
    faults.raise_any()
    unnamed = _unnamed(platform, caller, source_id) if wanted.unnamed else []
    done = sum(
        _sever_one(platform, caller, source_id, id)
        for id in dict.fromkeys([*wanted.referrers, *unnamed[:_UNNAMED_AT_ONCE]])
    )
    return Severed(count=done, has_more=len(unnamed) > _UNNAMED_AT_ONCE)


def _unnamed(platform: Platform, caller: Caller, source_id: str) -> list[str]:
    """Its owner may read all that is below it, so these are all in the list."""
    ids = iter(each.id for each in platform.store.each(Resource, REFERRERS.of(source_id)))
    found: list[str] = []
    while len(found) <= _UNNAMED_AT_ONCE and (some := list(islice(ids, limits.PAGE))):
        readable = access.readable(platform, caller, some)
        found += [id for id in some if id not in readable]
    return found


@retried
def _sever_one(platform: Platform, caller: Caller, source_id: str, referrer_id: str) -> bool:
    """Both resources get an event. That of the source does not name the referrer to the source's readers."""
    lineage = access.load(platform, referrer_id, history=True)
    referrer = lineage.resource
    if referrer.deleted or source_id not in referrer.referred_ids:
        return False
    source = lineage.resources[source_id]
    variables = referrer.sever(source_id, caller.name)
    changes = {f"references.{name}": FieldChange(before=source_id, after=None) for name in variables}
    with platform.store.transaction() as transaction:
        transaction.put(referrer, referrer.revise("edited", caller.name))
        transaction.put(resource_event(referrer, "reference.severed", caller.name, changes))
        transaction.put(source, resource_event(source, "referrer.severed", caller.name))
        try:
            edit.void_run(platform, transaction, caller, referrer)
        except Conflict:
            who = lineage.path if lineage.role(caller) else "A referrer"
            raise Conflict(
                f"{who} is being applied. Sever it when that has ended.", code="run_in_progress"
            ) from None
        staleness.refresh(transaction, lineage)
    return True
