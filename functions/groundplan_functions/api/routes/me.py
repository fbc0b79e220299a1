from groundplan.services.identity import principals
from groundplan.wire.identity import PrincipalView
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.get("/v1/me")
def read_me() -> PrincipalView:
    """Read the calling principal"""
    return principals.view(caller().principal, caller().organization)
