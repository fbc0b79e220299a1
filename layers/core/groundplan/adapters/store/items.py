"""How a record, its list entries and its claims look as table items."""

import hashlib
import json
import zlib
from functools import lru_cache
from typing import Any, TypeVar

from groundplan.adapters.artifacts import Artifacts
from groundplan.domain.base.formats import ITEM, Document, Format
from groundplan.domain.base.records import Entry, Listing, Record, Stored

R = TypeVar("R", bound=Record)
Item = dict[str, Any]

FORMAT = ITEM.current
SHARDS = 4
# A field this large goes to S3, so that an item stays far below 400 KB and a change of status stays cheap.
_SPILL_BYTES = 16 * 1024


def key(pk: str, sk: str = "-") -> Item:
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def record_key(kind: str, id: str) -> Item:
    return key(f"{kind}#{id}")


def claim_key(name: str) -> str:
    return "claim#" + hashlib.sha256(name.encode()).hexdigest()[:40]


def partitions(listing: Listing) -> list[str]:
    return [f"list#{listing.name}#{shard}" for shard in range(SHARDS if listing.wide else 1)]


def entry_key(entry: Entry, id: str) -> tuple[str, str]:
    choices = partitions(entry.listing)
    return choices[zlib.crc32(id.encode()) % len(choices)], f"{entry.order} {id}" if entry.order else id


def entry_keys(record: Record) -> frozenset[tuple[str, str]]:
    return frozenset(entry_key(entry, record.id) for entry in record.entries())


def encode(record: Record, artifacts: Artifacts) -> tuple[Item, Stored]:
    """The body is JSON text, because DynamoDB's own numbers stop at 38 digits and its maps at 32 levels."""
    old = record._stored
    stored = Stored(
        lock=old.lock + 1 if old else 1,
        entries=entry_keys(record),
        claims=frozenset(claim_key(claim.name) for claim in record.claims()),
    )
    fields = record.model_dump(mode="json")
    body = _text(fields)
    if record.SPILLS and len(body) > _SPILL_BYTES:
        for name in list(fields):
            if len(data := _text(fields[name]).encode()) > _SPILL_BYTES:
                stored.blobs[name] = hashlib.sha256(data).hexdigest()
                if old is None or old.blobs.get(name) != stored.blobs[name]:
                    artifacts.write(f"blobs/{stored.blobs[name]}", data)
                del fields[name]
        body = _text(fields)
    index = {"entries": sorted(stored.entries), "claims": sorted(stored.claims), "blobs": stored.blobs}
    item = {
        **record_key(record.KIND, record.id),
        "kind": {"S": record.KIND},
        "format": {"N": str(FORMAT)},
        "lock": {"N": str(stored.lock)},
        "body": {"S": body},
        "index": {"S": _text(index)},
    }
    return {**item, **expiry(record)}, stored


def expiry(record: Record) -> Item:
    moment = record.discard_after()
    return {"expires": {"N": str(int(moment.timestamp()))}} if moment else {}


def fields_of(item: Item, artifacts: Artifacts) -> dict[str, Any]:
    """As they were written, with those that lie in S3."""
    fields: dict[str, Any] = json.loads(item["body"]["S"])
    for name, blob in json.loads(item["index"]["S"])["blobs"].items():
        fields[name] = json.loads(_blob(artifacts, blob))
    return fields


def decode(cls: type[R], item: Item, artifacts: Artifacts, format: Format[Document] = ITEM) -> R:
    index, fields = json.loads(item["index"]["S"]), fields_of(item, artifacts)
    format.upgrade(Document(cls.KIND, fields), int(item["format"]["N"]))
    record = cls.model_validate(fields)
    record._stored = Stored(
        lock=int(item["lock"]["N"]),
        touch=item.get("relied_on", {}).get("S"),
        entries=frozenset(map(tuple, index["entries"])),
        claims=frozenset(index["claims"]),
        blobs=index["blobs"],
    )
    return record


@lru_cache(maxsize=32)
def _blob(artifacts: Artifacts, sha256: str) -> bytes:
    data = artifacts.read(f"blobs/{sha256}")
    if data is None:
        raise LookupError(f"The artifact bucket has lost blobs/{sha256}.")
    return data


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
