from groundplan.services.platform import platform
from groundplan.services.state import remote
from groundplan.wire.state import RemoteState
from groundplan_functions.api.routing import Routes, caller

routes = Routes("tofu")


@routes.get("/v1/resources/<id>/remote-state")
def read_remote_state(id: str) -> RemoteState:
    """Read the outputs that are not sensitive, as a state for `terraform_remote_state`

    For the `http` backend. It also takes Basic authentication, with a token as the password.
    """
    return remote.read(platform(), caller(), id)
