"""Moving a resource. Its services are imported on demand, since a read does without them."""

from groundplan.services.platform import platform
from groundplan.wire.moves import MovePreview, NewParents
from groundplan.wire.resources import ResourceView
from groundplan_functions.api.revisions import expected_revision, tagged
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.post("/v1/resources/<id>/move")
def move_resource(id: str, body: NewParents) -> ResourceView | MovePreview:
    """Move a resource and its subtree to other parents, or preview that

    Nothing is applied. The resource shows `moving` until all its descendants are listed in their new place.
    """
    from groundplan.services.moves import move, preview

    if body.preview:
        return preview.preview(platform(), caller(), id, body.parents)
    return tagged(move.move(platform(), caller(), id, body.parents, expected_revision()))
