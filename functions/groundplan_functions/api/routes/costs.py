from groundplan.domain.costs.cost import CostSum
from groundplan.services.platform import platform
from groundplan.services.resources import cost_sums
from groundplan_functions.api.routing import Cursor, Place, Routes, Text, caller

routes = Routes()


@routes.get("/v1/costs")
def sum_costs(root: Place = None, template: Text = None, cursor: Cursor = None) -> CostSum:
    """Add up the estimates of the resources that you may read, in a subtree or of a template"""
    return cost_sums.of(platform(), caller(), root, template, cursor)
