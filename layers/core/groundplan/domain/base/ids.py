"""Identifiers, digests and the time."""

import hashlib
import json
import secrets
import time
from datetime import UTC, datetime

from groundplan.domain.base.model import Json

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"


def new_id(prefix: str) -> str:
    """Ids sort by the microsecond they were made in, which gives lists their order."""
    number = (time.time_ns() // 1000) << 45 | secrets.randbits(45)
    return prefix + "_" + "".join(_ALPHABET[number >> shift & 31] for shift in range(95, -5, -5))


def now() -> datetime:
    return datetime.now(UTC)


def sortable(moment: datetime) -> str:
    """A time as text that sorts as the time does."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    # An offset can take the first or the last day of the calendar past its edge.
    within = min(max(aware, datetime.min.replace(tzinfo=UTC)), datetime.max.replace(tzinfo=UTC))
    return within.astimezone(UTC).isoformat(timespec="microseconds")[:26]


def canonical(value: Json) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode(
        errors="surrogatepass"
    )


def digest(value: Json) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()
