from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.services.repositories import decisions, queries, repositories
from groundplan.wire.repositories import (
    AllowedCommit,
    MergeApproval,
    MergeView,
    NewRepository,
    PullRequestView,
    RepositoryChange,
    RepositoryView,
)
from groundplan.wire.runs import Remark
from groundplan_functions.api.revisions import expected_tag, hashed
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()
_ONE = "/v1/repositories/<repository>"


@routes.post("/v1/repositories", 201)
def connect_repository(body: NewRepository) -> RepositoryView:
    """Connect a repository"""
    return hashed(repositories.connect(platform(), caller(), body))


@routes.get("/v1/repositories")
def list_repositories(limit: Limit = 50, cursor: Cursor = None) -> Items[RepositoryView]:
    """List connected repositories"""
    return queries.page(platform(), caller(), limit, cursor)


@routes.get(_ONE)
def read_repository(repository: str) -> RepositoryView:
    """Read a repository's connection"""
    return hashed(queries.read(platform(), caller(), repository))


@routes.patch(_ONE)
def change_repository(repository: str, body: RepositoryChange) -> RepositoryView:
    """Change a repository's connection"""
    return hashed(repositories.change(platform(), caller(), repository, body, expected_tag()))


@routes.delete(_ONE)
def disconnect_repository(repository: str) -> None:
    """Disconnect a repository, leaving all that it has made"""
    repositories.disconnect(platform(), caller(), repository)


@routes.post(f"{_ONE}/sync", 202)
def sync_repository(repository: str) -> RepositoryView:
    """Look for new commits and pull requests now"""
    return repositories.request_sync(platform(), caller(), repository)


@routes.post(f"{_ONE}/apply", 202)
def apply_repository(repository: str) -> RepositoryView:
    """Apply the branch as it is, as a merge of your own"""
    return repositories.request_apply(platform(), caller(), repository)


@routes.get(f"{_ONE}/pull-requests")
def list_pull_requests(
    repository: str, open: bool = False, limit: Limit = 50, cursor: Cursor = None
) -> Items[PullRequestView]:
    """List a repository's pull requests, newest first, or only the open ones"""
    return decisions.pull_requests(platform(), caller(), repository, open, limit, cursor)


@routes.get(f"{_ONE}/pull-requests/<number>")
def read_pull_request(repository: str, number: int) -> PullRequestView:
    """Read what has been tried out for a pull request"""
    return decisions.read_pull_request(platform(), caller(), repository, number)


@routes.post(f"{_ONE}/pull-requests/<number>/allow")
def allow_pull_request(repository: str, number: int, body: AllowedCommit) -> PullRequestView:
    """Let the modules of one commit run, with a read-only role"""
    return decisions.allow(platform(), caller(), repository, number, body.commit)


@routes.post(f"{_ONE}/pull-requests/<number>/retry")
def retry_pull_request(repository: str, number: int) -> PullRequestView:
    """Forecast a pull request again"""
    return decisions.retry(platform(), caller(), repository, number)


@routes.get(f"{_ONE}/merges")
def list_merges(repository: str, limit: Limit = 50, cursor: Cursor = None) -> Items[MergeView]:
    """List a repository's merges, newest first"""
    return decisions.merges(platform(), caller(), repository, limit, cursor)


@routes.get(f"{_ONE}/merges/<merge>")
def read_merge(repository: str, merge: str) -> MergeView:
    """Read a merge"""
    return decisions.read_merge(platform(), caller(), repository, merge)


@routes.post(f"{_ONE}/merges/<merge>/approve")
def approve_merge(repository: str, merge: str, body: MergeApproval) -> MergeView:
    """Approve a merge's changes that have no plan"""
    return decisions.decide(platform(), caller(), repository, merge, "approved", body.digest, body.comment)


@routes.post(f"{_ONE}/merges/<merge>/reject")
def reject_merge(repository: str, merge: str, body: Remark) -> MergeView:
    """Reject a merge that waits for an owner"""
    return decisions.decide(platform(), caller(), repository, merge, "rejected", None, body.comment)
