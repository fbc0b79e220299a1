"""Entity tags: a revision number, or else a hash of the view."""

from typing import Protocol, TypeVar

from groundplan.domain.base.errors import StaleRevision
from groundplan.domain.base.model import Model
from groundplan.domain.base.preconditions import tag_of
from groundplan_functions.api.routing import exchange


class _Revised(Protocol):
    revision: int


M = TypeVar("M", bound=Model)
R = TypeVar("R", bound=_Revised)


def tagged(view: R) -> R:
    exchange.get().reply_headers["ETag"] = f'"{view.revision}"'
    return view


def hashed(view: M) -> M:
    exchange.get().reply_headers["ETag"] = f'"{tag_of(view)}"'
    return view


def expected_tag() -> str | None:
    tag = exchange.get().headers.get("if-match", "*").strip()
    return None if tag == "*" else tag.removeprefix("W/").strip('"')


def expected_revision() -> int | None:
    if (number := expected_tag()) is None:
        return None
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        raise StaleRevision("If-Match does not hold the ETag of a read. Read it again.")
    return int(number)
