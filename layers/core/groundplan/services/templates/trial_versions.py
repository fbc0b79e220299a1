"""Removes trial versions whose time is up."""

from groundplan.adapters.store import Span, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Unreadable
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.templates.template import TRIALS, Version
from groundplan.services import unreadable
from groundplan.services.platform import Platform
from groundplan.services.templates import versions

_MOST_AT_ONCE = 100


def remove_expired(platform: Platform, deadline: Deadline) -> None:
    for id in deadline.limit(platform.store.ids(TRIALS, _MOST_AT_ONCE, Span(high=sortable(now())))):
        try:
            _remove(platform, id)
        except Unreadable as failure:
            unreadable.set_aside(platform, failure)


@retried
def _remove(platform: Platform, id: str) -> None:
    """No resource can name a trial, and a dry run that has ended does not need its version."""
    version = platform.store.get(Version, id)
    if version and version.expires_at and version.expires_at <= now():
        with platform.store.transaction() as transaction:
            versions.remove(platform, transaction, version, SYSTEM)
