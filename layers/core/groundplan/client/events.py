"""Events, as they are published."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime

from groundplan.client.errors import GroundplanError
from groundplan.client.transport import Transport, route
from groundplan.domain.base.ids import now
from groundplan.wire.events import CloudEvent
from groundplan.wire.identity import AuditFilter

# An event is dated before it is stored: mostly by milliseconds, at worst by the time that a function may
# run. So each look goes back a little, and now and then one goes back all the way.
_NEAR, _FAR = timedelta(seconds=3), timedelta(minutes=3)
_FAR_EVERY = timedelta(seconds=10)
_PAUSE_SECONDS = 0.5


class Events:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def list(self, where: AuditFilter | None = None) -> Iterator[CloudEvent]:
        return self._api.pages(route("events"), CloudEvent, where)

    def follow(self, where: AuditFilter | None = None) -> Iterator[CloudEvent]:
        """Each event once, from `since` or else from this call on, for ever. It waits out an outage."""
        date = self._api.send("GET", route("health")).headers.get("date")
        skew = parsedate_to_datetime(date) - now() if date else timedelta()
        where = where or AuditFilter()
        return self._follow(where, (where.since or now() + skew).astimezone(), skew)

    def _follow(self, where: AuditFilter, start: datetime, skew: timedelta) -> Iterator[CloudEvent]:
        seen: dict[str, datetime] = {}
        looked = looked_far = start
        while True:
            moment = now() + skew
            far = moment - looked_far >= _FAR_EVERY
            since = max(start, looked_far - _FAR if far else looked - _NEAR)
            # A resource's own list is not ordered by time, so each look at it would read all of its history.
            asked = {"since": since, "order": "asc", "resource": where.resource if looked == start else None}
            try:
                for event in self.list(where.model_copy(update=asked)):
                    if event.id not in seen and where.resource in (None, event.data.resource):
                        seen[event.id] = event.time
                        yield event
            except GroundplanError as error:
                if error.code not in ("unreachable", "unavailable", "busy"):
                    raise
            else:
                looked = moment
                if far:
                    looked_far = moment
                    seen = {id: at for id, at in seen.items() if at >= moment - _FAR}
            time.sleep(_PAUSE_SECONDS)
