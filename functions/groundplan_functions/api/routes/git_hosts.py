from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.services.repositories import hosts
from groundplan.wire.repositories import GitHostChange, GitHostView, NewGitHost
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/git-hosts", 201, secret=True)
def create_git_host(body: NewGitHost) -> GitHostView:
    """Add a GitHub App or a Gitea server"""
    return hosts.create(platform(), caller(), body)


@routes.get("/v1/git-hosts")
def list_git_hosts(limit: Limit = 50, cursor: Cursor = None) -> Items[GitHostView]:
    """List git hosts"""
    return hosts.page(platform(), caller(), limit, cursor)


@routes.get("/v1/git-hosts/<git_host>")
def read_git_host(git_host: str) -> GitHostView:
    """Read a git host"""
    return hosts.read(platform(), caller(), git_host)


@routes.patch("/v1/git-hosts/<git_host>")
def change_git_host(git_host: str, body: GitHostChange) -> GitHostView:
    """Replace a git host's credentials or its webhook secret"""
    return hosts.change(platform(), caller(), git_host, body)


@routes.delete("/v1/git-hosts/<git_host>")
def delete_git_host(git_host: str) -> None:
    """Delete a git host that no repository uses"""
    hosts.delete(platform(), caller(), git_host)
