from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from groundplan.domain.base import limits
from groundplan.services import promotions
from groundplan.services.platform import platform
from groundplan.wire.promotions import SideBySide
from groundplan_functions.api.routing import Routes, caller

routes = Routes()

_Subtree = Annotated[str, Query(max_length=limits.PATH, description="An id or a path.")]


@routes.get("/v1/promotions")
def compare_subtrees(source: _Subtree, target: _Subtree) -> SideBySide:
    """Set two subtrees side by side

    To carry versions and values from one to the other, start a batch with `promotion`.
    """
    return promotions.compare(platform(), caller(), source, target)
