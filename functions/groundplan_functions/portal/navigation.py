"""The links that lead from page to page: the main menu, and the tabs and buttons of a resource or a run.

A page behind a tab extends `resources/frame.html`, given `resource`, or `runs/frame.html`, given `run` and
`resource`, and fills the block `tab`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from groundplan.domain.base.errors import Refusal
from groundplan.domain.identity.roles import Role, includes
from groundplan.domain.resources import moves
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.wire.resources import ResourceView
from groundplan.wire.runs import RunView
from groundplan_functions.portal.web import Request, address


@dataclass(frozen=True)
class Link:
    label: str
    href: str
    # Other paths under which it is the current one.
    also: tuple[str, ...] = ()


MAIN_MENU = [
    Link("Home", "/"),
    Link("Resources", "/resources", also=("/tree", "/costs")),
    Link("Runs", "/runs", also=("/batches",)),
    Link("Objects", "/objects"),
    Link("Catalogue", "/catalogue", also=("/blueprints",)),
    Link("Repositories", "/repositories"),
    Link("Administration", "/admin"),
]


# The search finds these too.
FURTHER_PAGES = [Link("Tree", "/tree"), Link("Batches", "/batches"), Link("Costs", "/costs")]
RUN_LISTS = [Link("Runs", "/runs"), Link("Batches", "/batches")]


def admin_sections(request: Request) -> dict[str, list[Link]]:
    """The administration's menu, by heading."""
    caller = request.caller
    catalogue = [
        Link("Templates", "/admin/templates"),
        Link("Blueprints", "/admin/blueprints"),
        Link("Integrations", "/admin/integrations"),
        Link("Storages", "/admin/storages"),
        Link("Git hosts", "/admin/git-hosts"),
    ]
    governance = [
        Link("Policies", "/admin/policies"),
        Link("Checks", "/admin/checks"),
        Link("Change freezes", "/admin/freezes"),
        Link("Approval and drift", "/admin/settings"),
        Link("Audit log", "/admin/audit"),
    ]
    identity = [Link("People", "/admin/people")]
    if caller.role:
        identity.append(Link("Grants", "/admin/grants"))
    identity.append(Link("Tokens", "/admin/tokens"))
    notifications = [Link("Subscriptions", "/admin/subscriptions")]
    manifests = []
    if caller.has("admin"):
        identity.append(Link("Signing key", "/admin/signing-key"))
        notifications += [Link("Slack", "/admin/slack"), Link("Dead letters", "/admin/dead-letters")]
        manifests.append(Link("Adopt states", "/admin/adopt"))
    if caller.has("write"):
        manifests.append(Link("Apply a file", "/admin/apply"))
    return {
        "Platform": catalogue,
        "Governance": governance,
        "Access": identity,
        "Notifications": notifications,
        "Bring in": manifests,
    }


def resource_trail(
    request: Request, resource: ResourceView, with_itself: bool = False
) -> list[tuple[str, str]]:
    """The ancestors in its path, as far as the caller may read them."""
    lineage, trail = access.load(platform(), resource.id, history=True), list[tuple[str, str]]()
    while lineage.resource.parents:
        lineage = lineage.of(lineage.resources[lineage.resource.parents[0]])
        if lineage.role(request.caller):
            trail.insert(0, (lineage.resource.name, f"/resources/{lineage.resource.id}"))
    itself = [(resource.name, f"/resources/{resource.id}")] if with_itself else []
    return [("Resources", "/resources"), *trail, *itself]


def resource_tabs(request: Request, resource: ResourceView) -> Iterator[Link]:
    here = f"/resources/{resource.id}"
    yield Link("Overview", here)
    if resource.draft:
        yield Link("Draft", f"{here}/draft")
    if not resource.abstract:
        yield Link("Runs", f"{here}/runs")
    yield Link("Graph", f"{here}/graph")
    if not resource.abstract and resource.last_run and _has_cluster(resource):
        yield Link("Kubernetes", f"{here}/cluster")
    yield Link("Revisions", f"{here}/revisions")
    if not resource.abstract and includes(_role(request, resource), "admin"):
        if resource.orphans:
            yield Link("Orphans", f"{here}/orphans")
        yield Link("State", f"{here}/state")
    yield Link("Access", f"{here}/access")
    yield Link("Audit trail", f"{here}/audit")
    if "edit" in resource.allowed_actions:
        yield Link("Settings", f"{here}/settings")


def resource_actions(request: Request, resource: ResourceView) -> Iterator[Link]:
    here = f"/resources/{resource.id}"
    allowed = resource.allowed_actions
    role = _role(request, resource)
    is_admin = includes(role, "admin")
    has_subtree = resource.child_count and "edit" in allowed
    if resource.blueprint and "edit" in allowed:
        order = address(f"/blueprints/{resource.blueprint.name}/order", root=resource.id)
        yield Link("Change its version or values…", order)
    if not resource.abstract and "edit" in allowed:
        yield Link("Dry run with other values…", f"{here}/dry-run")
    if is_admin and "dry_run" in allowed:
        yield Link("Repair…", f"{here}/repair")
    if has_subtree:
        yield Link("Check all below for drift…", address("/batches/check", under=resource.id))
    if "update" in allowed or (has_subtree and resource.abstract):
        yield Link("Update with all that depends on it…", address("/batches/cascade", root=resource.id))
    if has_subtree:
        yield Link("Promote another subtree to it…", f"{here}/promote")
    if role == "owner":
        yield Link("Approval settings…", f"{here}/approval")
    if role == "owner" and _may_move(request, resource):
        yield Link("Move…", f"{here}/move")
    if "release" in allowed:
        yield Link("Release…", f"{here}/release")
    if has_subtree and is_admin and not (resource.protected or resource.run):
        yield Link("Destroy with all below…", address("/batches/cascade", root=resource.id, action="destroy"))


def run_tabs(run: RunView) -> Iterator[Link]:
    yield Link("Plan and log", f"/runs/{run.id}")
    if run.plan:
        yield Link("Graph", f"/runs/{run.id}/graph")


def run_actions(request: Request, run: RunView) -> Iterator[Link]:
    if run.batch:
        yield Link("See its batch", f"/batches/{run.batch}")
    if run.plan and request.caller.has("admin"):
        yield Link("Try a policy", address("/admin/policies/_new", run=run.id))


def current(links: list[Link], path: str) -> Link | None:
    """The link with the longest path that leads to this one."""
    leading = [
        (len(start), -index, link)
        for index, link in enumerate(links)
        for start in (link.href.partition("?")[0], *link.also)
        if path == start or path.startswith(start + "/")
    ]
    return max(leading)[2] if leading else None


def _role(request: Request, resource: ResourceView) -> Role | None:
    if not resource.allowed_actions:
        return None
    if request.caller.has("owner"):
        return "owner"
    return access.load(platform(), resource.id, history=True).role(request.caller)


def _may_move(request: Request, resource: ResourceView) -> bool:
    if not (resource.parents or resource.missing_parents):
        return False
    caller = request.caller
    return caller.has("owner") or moves.owns_parents(access.load(platform(), resource.id), caller)


def _has_cluster(resource: ResourceView) -> bool:
    # Imported here because it loads the Kubernetes client, which most pages do without.
    from groundplan.services.kubernetes import cluster_access

    try:
        cluster_access.reach_of(platform(), access.load(platform(), resource.id))
    except Refusal:
        return False
    return True
