from groundplan.domain.base.paging import Items
from groundplan.services.checks import checks
from groundplan.services.platform import platform
from groundplan.wire.checks import CheckChange, CheckView, NewCheck
from groundplan_functions.api.revisions import expected_revision, tagged
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/checks", 201)
def create_check(body: NewCheck) -> CheckView:
    """Attach a command that runs after each plan"""
    return tagged(checks.create(platform(), caller(), body))


@routes.get("/v1/checks")
def list_checks(limit: Limit = 50, cursor: Cursor = None) -> Items[CheckView]:
    """List checks"""
    return checks.page(platform(), caller(), limit, cursor)


@routes.get("/v1/checks/<check>")
def read_check(check: str) -> CheckView:
    """Read a check"""
    return tagged(checks.view(checks.find(platform(), caller(), check)))


@routes.patch("/v1/checks/<check>")
def change_check(check: str, body: CheckChange) -> CheckView:
    """Change a check"""
    return tagged(checks.change(platform(), caller(), check, body, expected_revision()))


@routes.delete("/v1/checks/<check>")
def delete_check(check: str) -> None:
    """Delete a check"""
    checks.delete(platform(), caller(), check)
