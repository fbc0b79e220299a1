"""Fills an empty platform from an export. Every write can be made again, so a second try finishes."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache
from itertools import islice

from groundplan.adapters.keyring import SIGNING_KEY_SECONDS, SigningKey
from groundplan.adapters.store import items
from groundplan.adapters.store.items import Item
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import digest, now
from groundplan.domain.base.records import Record
from groundplan.domain.events.event import Event
from groundplan.domain.identity.principals import Principal, Token
from groundplan.domain.identity.roles import ADMIN
from groundplan.domain.integrations.integration import SANDBOX, Integration
from groundplan.domain.notifications.slack import SlackApp
from groundplan.domain.notifications.subscriptions import Subscription
from groundplan.domain.operations import Arrival
from groundplan.domain.policies import Policy
from groundplan.domain.resources.resource import Resource
from groundplan.domain.storages import DEFAULT, Storage
from groundplan.domain.templates.template import Template
from groundplan.services.operations import upkeep
from groundplan_infra.backup.adapt import Adaptation
from groundplan_infra.backup.archive import Archive, Shelf, Totals
from groundplan_infra.backup.export import Report
from groundplan_infra.backup.kinds import record_of, sealed_in
from groundplan_infra.backup.site import Site

# What people make, each with the one that a new platform has. All else is history, such as a smoke test's.
_MADE: dict[type[Record], str | None] = {
    **dict.fromkeys((Template, Policy, Subscription, SlackApp)),
    Principal: ADMIN,
    Storage: DEFAULT,
    Integration: SANDBOX,
}


class Import:
    def __init__(self, archive: Archive, site: Site, say: Callable[[str], None]) -> None:
        self._archive, self._site, self._say = archive, site, say
        self._wrap = cache(site.wrap)
        self._files: dict[tuple[Shelf, str], bytes] = {}
        self._items: dict[tuple[str, str], str] = {}
        self._counts = Counter[str]()

    def run(self) -> Report:
        site, origin = self._site, self._archive.origin
        adaptation = Adaptation(origin, site.deployment, map(record_of, self._archive.records()))
        present = self._require_empty()
        site.put(site.items_of(Arrival(export=origin.id)))
        self._say("Writing states and artifacts")
        for shelf, key, data in self._archive.files():
            self._write_file(shelf, key, adaptation.file(shelf, key, data))
        self._say("Writing records")
        self._write_records(adaptation, present)
        new_key_known = time.monotonic() + SIGNING_KEY_SECONDS
        self._say("Reading everything back")
        self._verify()
        time.sleep(max(new_key_known - time.monotonic(), 0))
        site.put(site.items_of(upkeep.imported(origin.id, site.operator())))
        site.put(site.items_of(Arrival(export=origin.id, whole=True)))
        files = Counter[str](shelf for shelf, _ in self._files)
        totals = Totals(records=self._counts, files=files, sha256=self._archive.totals.sha256)
        return Report(export=origin.id, totals=totals, notes=adaptation.notes)

    def _require_empty(self) -> dict[str, Item]:
        """Gives what is there, by key, without its events."""
        found = (item for item in self._site.records() if item["kind"]["S"] != Event.KIND)
        present = {item["pk"]["S"]: item for item in found}
        records = {key: record_of(self._site.carried(item)) for key, item in present.items()}
        arrival = next((each for each in records.values() if isinstance(each, Arrival)), None)
        resources = {
            key: each for key, each in records.items() if isinstance(each, Resource) and not each.deleted
        }
        if arrival and not arrival.whole:
            if arrival.export != self._archive.origin.id:
                raise _not_empty(f"part of another export, {arrival.export}")
            if used := [each.title for key, each in resources.items() if present[key]["lock"]["N"] != "1"]:
                raise _not_empty(f"changes to {used[0]} that were made after this import began")
            return present
        made = [each for each in records.values() if _MADE.get(type(each), each.id) != each.id]
        names = [f"the {each.KIND} {each.id}" for each in (*made, *resources.values())]
        if names or arrival:
            raise _not_empty(", ".join(names[:5]) or "an earlier import")
        return present

    def _write_file(self, shelf: Shelf, key: str, data: bytes) -> None:
        bucket = self._site.buckets[shelf]
        # The buckets are versioned, so a second try would otherwise keep everything twice.
        if (there := bucket.read(key)) != data:
            if shelf == "state" and there:
                raise _not_empty(f"another state file at {key}")
            bucket.write(key, data)
        self._files[shelf, key] = hashlib.sha256(data).digest()

    def _write_records(self, adaptation: Adaptation, present: dict[str, Item]) -> None:
        site = self._site
        # It is a default, and the export may have another.
        if sandbox := present.pop(_key(Integration.KIND, SANDBOX), None):
            site.remove(sandbox)
        tokens, records = list[Record](), self._adapted(adaptation)
        while batch := list(islice(records, 200)):
            tokens += (each for each in batch if isinstance(each, Token))
            self._put([each for each in batch if not isinstance(each, Token)], present)
        # Last, so that nobody signs in to half a platform.
        self._put(tokens, present)
        self._keep_admin(adaptation, present, {token.id for token in tokens})

    def _adapted(self, adaptation: Adaptation) -> Iterator[Record]:
        # The table may drop a lapsed record at any moment, and it would then be missed in the count.
        soon = now() + timedelta(hours=1)
        for carried in self._archive.records():
            record = record_of(carried)
            is_admin = isinstance(record, Principal) and record.id == ADMIN
            if is_admin or (record.discard_after() or soon) < soon or not adaptation.keeps(record):
                continue
            if isinstance(record, SigningKey):
                record.wrapped = self._wrap(carried.data_keys[record.wrapped])
                for rotation in record.rotations:
                    rotation.wrapped = self._wrap(carried.data_keys[rotation.wrapped])
            for sealed in sealed_in(record):
                sealed.key = self._wrap(carried.data_keys[sealed.key])
            yield record

    def _keep_admin(self, adaptation: Adaptation, present: dict[str, Item], arrived: set[str]) -> None:
        """The export's admin takes the place of this platform's, whose tokens stay good."""
        site, admin = self._site, adaptation.admin
        own = Principal.model_validate(site.carried(present[_key(Principal.KIND, ADMIN)]).fields)
        admin.disabled = False
        if own.email and not admin.email and own.email.lower() not in adaptation.emails:
            admin.email = own.email
        found = (
            record_of(site.carried(item)) for item in present.values() if item["kind"]["S"] == Token.KIND
        )
        tokens = [each for each in found if isinstance(each, Token) and each.id not in arrived]
        living = [token for token in tokens if token.lives_for(own)]
        for token in living:
            token.epoch = admin.epoch
        site.put(item for token in living for item in site.items_of(token))
        self._put([admin], present)

    def _put(self, records: list[Record], present: dict[str, Item]) -> None:
        site = self._site
        written = [item for record in records for item in site.items_of(record)]
        # Only the insertion of an event is published. History arrives as a change, and is not sent again.
        site.put(items.record_key(each.KIND, each.id) for each in records if isinstance(each, Event))
        site.put(written)
        self._items |= {_place(item): digest(item) for item in written}
        self._counts.update(record.KIND for record in records)
        for record in records:
            if replaced := present.get(_key(record.KIND, record.id)):
                site.remove_pointers(replaced, keep=self._items)

    def _verify(self) -> None:
        wrong = dict(self._items)
        for item in self._site.scan():
            if wrong.get(_place(item)) == digest(item):
                del wrong[_place(item)]
        faults = [pk for pk, _ in wrong]
        for (shelf, key), sha256 in self._files.items():
            data = self._site.buckets[shelf].read(key)
            if data is None or hashlib.sha256(data).digest() != sha256:
                faults.append(f"{shelf}/{key}")
        if faults:
            raise Conflict(
                f"{len(faults)} things differ from what was written, such as {faults[0]}. "
                "Let nobody use the platform, and run the import again.",
                code="import_differs",
            )


def _key(kind: str, id: str) -> str:
    return _place(items.record_key(kind, id))[0]


def _place(item: Item) -> tuple[str, str]:
    return item["pk"]["S"], item["sk"]["S"]


def _not_empty(what: str) -> Conflict:
    return Conflict(f"This platform is not empty: it holds {what}. Import into a new one.")
