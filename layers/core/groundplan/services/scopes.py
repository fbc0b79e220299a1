"""Which subtrees' lists hold all that a caller may read, so that a page costs what their own data costs."""

from groundplan.adapters.store import LAST, Span
from groundplan.adapters.store.queries import SCAN_BUDGET
from groundplan.domain.base.records import LISTS_FORMAT
from groundplan.domain.identity.principals import Caller
from groundplan.domain.relisting import RELISTINGS
from groundplan.domain.resources.listings import GRANTED_BY_PLACE
from groundplan.services import access
from groundplan.services.platform import Platform

# With more subtrees than this, merging their lists costs more than filtering the whole.
MOST = 12
# A filtered page of a subtree's own list gives up after this many entries.
_OWN_SCAN_BUDGET = 1000


def scan_budget(is_scoped: bool) -> int:
    return _OWN_SCAN_BUDGET if is_scoped else SCAN_BUDGET


def are_lists_complete(caller: Caller) -> bool:
    """False for a while after an upgrade. A reader then filters the lists that every release has kept."""
    return caller.organization.lists_format >= LISTS_FORMAT


def is_history_in_place(platform: Platform, caller: Caller) -> bool:
    """Whether each subtree's lists hold all of its runs and events. After a move, they follow it."""
    return are_lists_complete(caller) and not platform.store.ids(RELISTINGS, 1)


def granted(platform: Platform, caller: Caller) -> list[str] | None:
    """The highest resources on which the caller has a grant. None if they are too many, or not known yet."""
    if caller.subtree:
        return [caller.subtree]
    if not are_lists_complete(caller):
        return None
    places: set[str] = set()
    for subject in caller.subjects:
        listing, low = GRANTED_BY_PLACE.of(subject), ""
        while found := platform.store.orders(listing, 1, Span(low=low)):
            top = next((each for each in places if found[0].startswith(each)), found[0])
            places = {each for each in places if not each.startswith(top)} | {top}
            if len(places) > MOST:
                return None
            low = top + LAST
    return sorted(place.split("/")[-2] for place in places)


def of_history(platform: Platform, caller: Caller, ancestor: str | None = None) -> list[str] | None:
    """The subtrees whose runs and events to read. With None, the whole list must be filtered."""
    if (caller.role and not ancestor) or not is_history_in_place(platform, caller):
        return None
    if ancestor is None:
        return granted(platform, caller)
    # Somebody may name an account of which they read one team.
    is_readable = access.readable(platform, caller, [ancestor])
    return [ancestor] if is_readable else granted(platform, caller)


def of_approvals(platform: Platform, caller: Caller) -> list[str] | None:
    """The subtrees in which something may wait for the caller. With None, the whole list must be filtered."""
    is_scoped = not caller.has("owner") and is_history_in_place(platform, caller)
    return granted(platform, caller) if is_scoped else None
