"""Reading one resource."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import NotFound, did_you_mean
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.resources import views
from groundplan.wire.resources import ResourceView, Revealed


def read(platform: Platform, caller: Caller, resource_id: str) -> ResourceView:
    return views.view(platform, caller, access.lineage(platform, caller, resource_id))


@retried
def reveal(platform: Platform, caller: Caller, resource_id: str, name: str) -> Revealed:
    resource = access.lineage(platform, caller, resource_id, "admin", "reveal its outputs").resource
    if name not in resource.outputs:
        raise NotFound(
            f'{resource.title} has no output "{name[:100]}".' + did_you_mean(name, resource.outputs)
        )
    revealed = {f"outputs.{name}": FieldChange(sensitive=resource.outputs[name].secret)}
    platform.store.save(resource, resource_event(resource, "resource.output_revealed", caller.name, revealed))
    return Revealed(value=platform.keyring.open(resource.outputs[name]))
