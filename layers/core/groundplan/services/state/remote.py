"""A state document that holds only a resource's public outputs. The real state file is never opened."""

import uuid

from groundplan.domain.base.errors import NotFound
from groundplan.domain.identity.principals import Caller
from groundplan.domain.state.remote import type_of
from groundplan.services import access, known_secrets
from groundplan.services.platform import Platform
from groundplan.wire.state import RemoteOutput, RemoteState


def read(platform: Platform, caller: Caller, resource_id: str) -> RemoteState:
    lineage = access.lineage(platform, caller, resource_id)
    resource = lineage.resource
    # tofu shows no reply's text. It words a 404 as "No stored state was found", and any other as a number.
    if resource.abstract:
        raise NotFound(f"{lineage.title} is abstract, so it has no outputs.", code="no_outputs")
    if resource.state != "provisioned":
        raise NotFound(f"{lineage.title} has no outputs until it is provisioned.", code="no_outputs")
    secrets = known_secrets.in_view(platform, lineage)
    return RemoteState(
        serial=resource.authors.revision,
        lineage=str(uuid.uuid5(uuid.NAMESPACE_URL, f"groundplan:{resource.id}")),
        outputs={
            name: RemoteOutput(value=output.plain, type=type_of(output.plain))
            for name, output in resource.outputs.items()
            if not (output.secret or secrets.found_in(output.plain))
        },
    )
