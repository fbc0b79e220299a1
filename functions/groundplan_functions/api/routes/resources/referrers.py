from groundplan.services.platform import platform
from groundplan.services.resources import referrers
from groundplan.wire.referrers import ReferrerPage, Severance, Severed
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.get("/v1/resources/<id>/referrers")
def list_referrers(id: str, limit: Limit = 50, cursor: Cursor = None) -> ReferrerPage:
    """List the resources that refer to its outputs, and count those that you may not read"""
    return referrers.page(platform(), caller(), id, limit, cursor)


@routes.post("/v1/resources/<id>/referrers/sever")
def sever_referrers(id: str, body: Severance) -> Severed:
    """End other resources' references to it"""
    # Imported here because it loads all that an edit needs, which a read does without.
    from groundplan.services.resources import sever

    return sever.sever(platform(), caller(), id, body)
