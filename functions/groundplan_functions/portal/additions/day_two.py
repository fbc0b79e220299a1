"""The ways into repairs, state, cascades and upgrades."""

from collections.abc import Iterator

from groundplan.domain.identity.roles import Role, includes
from groundplan.wire.resources import ResourceView
from groundplan.wire.runs import RunView
from groundplan_functions.portal.additions import Link
from groundplan_functions.portal.web import Request, address


def _role(request: Request, resource: ResourceView) -> Role | None:
    from groundplan.services import access
    from groundplan.services.platform import platform

    if not resource.allowed_actions or request.caller.has("owner"):
        return "owner" if resource.allowed_actions else None
    return access.load(platform(), resource.id, history=True).role(request.caller)


def navigation(request: Request, _: None) -> Iterator[Link]:
    yield Link("Batches", "/batches", 40)


def resource_tabs(request: Request, resource: ResourceView) -> Iterator[Link]:
    here = f"/resources/{resource.id}"
    if not resource.abstract and includes(_role(request, resource), "admin"):
        if resource.orphans:
            yield Link("Orphans", f"{here}/orphans", 64)
        yield Link("State", f"{here}/state", 65)


def resource_actions(request: Request, resource: ResourceView) -> Iterator[Link]:
    here, may, role = f"/resources/{resource.id}", resource.allowed_actions, _role(request, resource)
    admin = includes(role, "admin")
    if not resource.abstract and "edit" in may:
        yield Link("Dry run with other values…", f"{here}/dry-run", 10)
    if admin and "dry_run" in may:
        yield Link("Repair…", f"{here}/repair", 20)
    if resource.child_count and "edit" in may:
        yield Link("Check all below for drift…", address("/batches/check", under=resource.id), 30)
        if resource.abstract or "update" in may:
            yield Link("Update with all below…", address("/batches/cascade", root=resource.id), 31)
        if admin and not (resource.protected or resource.run):
            destroy = address("/batches/cascade", root=resource.id, action="destroy")
            yield Link("Destroy with all below…", destroy, 80)
    if role == "owner":
        yield Link("Approval settings…", f"{here}/approval", 40)
    if "release" in may:
        yield Link("Release…", f"{here}/release", 70)


def run_actions(request: Request, run: RunView) -> Iterator[Link]:
    if run.batch:
        yield Link("See its batch", f"/batches/{run.batch}", 20)
