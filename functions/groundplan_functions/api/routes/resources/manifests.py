from groundplan.services.manifests import apply
from groundplan.services.platform import platform
from groundplan.wire.manifests import AppliedRow, RowToApply
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.post("/v1/resources/apply")
def apply_resource(body: RowToApply) -> AppliedRow:
    """Create a resource or bring it in line with its description, found by template and name"""
    return apply.apply(platform(), caller(), body)
