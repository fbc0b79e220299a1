"""The one way by which a refused attempt reaches the audit log.

The API's and the portal's handlers pass every error here. So does any code that answers with a refusal
instead of raising it, such as the result of one row or one plan among many.
"""

import logging

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Forbidden, Refusal
from groundplan.domain.events.event import event, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.resources.resource import Resource
from groundplan.services.platform import Platform

_log = logging.getLogger("groundplan")


def record(platform: Platform, caller: Caller, attempt: str, error: Exception) -> None:
    """Stores `access.refused` if the caller lacked a right. It never raises, so the refusal is answered."""
    if isinstance(error, Forbidden) or (isinstance(error, Refusal) and error.denied):
        try:
            _store(platform, caller, attempt, error)
        except Exception:
            _log.exception("A refused attempt could not be audited")


@retried
def _store(platform: Platform, caller: Caller, attempt: str, refusal: Refusal) -> None:
    facts = {"reason": attempt[:300], "error": refusal.shared_detail}
    resource = platform.store.get(Resource, refusal.denied) if refusal.denied else None
    if resource is None:
        platform.store.save(event("access.refused", caller.name, ORGANIZATION, None, "refused", **facts))
        return
    refused = resource_event(resource, "access.refused", caller.name, None, "refused", None, **facts)
    platform.store.save(resource, refused)
