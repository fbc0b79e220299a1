from groundplan.services.batches import approvals
from groundplan.services.platform import platform
from groundplan.wire.batches import ApprovalResults, Approvals
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.post("/v1/approvals")
def approve_plans(body: Approvals) -> ApprovalResults:
    """Approve a listed set of plans, each checked as if approved alone"""
    return approvals.approve(platform(), caller(), body)
