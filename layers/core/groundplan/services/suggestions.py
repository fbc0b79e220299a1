"""The message for a name that does not exist, with the closest one that does."""

from groundplan.domain.base.errors import did_you_mean
from groundplan.domain.base.records import Listing
from groundplan.services.platform import Platform

_NAMES_COMPARED = 500


def unknown(platform: Platform, what: str, name: str, listing: Listing) -> str:
    known = platform.store.ids(listing, _NAMES_COMPARED)
    return f'There is no {what} "{name[:100]}".' + did_you_mean(name, known)


def has_words(query: str, *texts: str) -> bool:
    """Whether a search of the catalogue finds something with these texts."""
    whole = " ".join(texts).lower()
    return all(word in whole for word in query.lower().split())
