"""The sweep's heartbeat, and the marks that an export and an import leave."""

from groundplan.adapters.store import retried
from groundplan.domain.base.ids import now
from groundplan.domain.events.event import Event, event
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.operations import ARRIVAL, SWEEP, Arrival, Pulse
from groundplan.services.platform import Platform


@retried
def beat(platform: Platform) -> None:
    pulse = platform.store.get(Pulse, SWEEP) or Pulse()
    pulse.at = now()
    platform.store.save(pulse)


def is_importing(platform: Platform) -> bool:
    arrival = platform.store.get(Arrival, ARRIVAL)
    return arrival is not None and not arrival.whole


def exported(export: str, operator: str) -> Event:
    return event("platform.exported", SYSTEM, "settings", name=export, requesters=[operator])


def imported(export: str, operator: str) -> Event:
    return event("platform.imported", SYSTEM, "settings", name=export, requesters=[operator])
