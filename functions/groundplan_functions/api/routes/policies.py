from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.services.policies import policies
from groundplan.wire.policies import NewPolicy, PolicyChange, PolicyView
from groundplan_functions.api.revisions import expected_revision, tagged
from groundplan_functions.api.routing import Cursor, Limit, Place, Routes, caller

routes = Routes()


@routes.post("/v1/policies", 201)
def create_policy(body: NewPolicy) -> PolicyView:
    """Attach a policy

    It is in force at once, and is checked in the background. A broken one denies every plan in its scope.
    """
    return tagged(policies.create(platform(), caller(), body))


@routes.get("/v1/policies")
def list_policies(scope: Place = None, limit: Limit = 50, cursor: Cursor = None) -> Items[PolicyView]:
    """List policies"""
    return policies.page(platform(), caller(), scope, limit, cursor)


@routes.get("/v1/policies/<policy>")
def read_policy(policy: str) -> PolicyView:
    """Read a policy"""
    return tagged(policies.view(policies.find(platform(), caller(), policy)))


@routes.patch("/v1/policies/<policy>")
def change_policy(policy: str, body: PolicyChange) -> PolicyView:
    """Change a policy; an edit that turns out broken is undone"""
    return tagged(policies.change(platform(), caller(), policy, body, expected_revision()))


@routes.delete("/v1/policies/<policy>")
def delete_policy(policy: str) -> None:
    """Delete a policy"""
    policies.delete(platform(), caller(), policy)
