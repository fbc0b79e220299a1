"""The approval settings of a resource and its descendants."""

from groundplan.services.identity import settings
from groundplan.services.platform import platform
from groundplan.wire.identity import SubtreeSettings, SubtreeUpdate
from groundplan_functions.api.revisions import expected_tag, hashed
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.get("/v1/resources/<id>/settings")
def read_subtree_settings(id: str) -> SubtreeSettings:
    """Read the approval settings in force for a resource"""
    return hashed(settings.read_subtree(platform(), caller(), id))


@routes.patch("/v1/resources/<id>/settings")
def change_subtree_settings(id: str, body: SubtreeUpdate) -> SubtreeSettings:
    """Change the approval settings of a resource and its descendants"""
    return hashed(settings.change_subtree(platform(), caller(), id, body, expected_tag()))


@routes.delete("/v1/resources/<id>/settings")
def reset_subtree_settings(id: str) -> None:
    """Go back to the inherited approval settings"""
    settings.change_subtree(platform(), caller(), id, None)
