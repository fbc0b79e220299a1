from groundplan.services.operations import doctor
from groundplan.services.platform import platform
from groundplan.wire.operations import Checkup
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.get("/v1/doctor")
def examine_deployment() -> Checkup:
    """Check roles, quotas, mail, dead letters and the sweep"""
    return doctor.examine(platform(), caller())
