"""Git hosts and connected repositories."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.wire.repositories import (
    AllowedCommit,
    GitHostChange,
    GitHostView,
    MergeApproval,
    MergeView,
    NewGitHost,
    NewRepository,
    PullRequestView,
    RepositoryChange,
    RepositoryView,
)
from groundplan.wire.runs import Remark


class GitHosts:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, host: NewGitHost) -> GitHostView:
        return self._api.call("POST", route("git-hosts"), GitHostView, host)

    def get(self, name: str) -> GitHostView:
        return self._api.call("GET", route("git-hosts", name), GitHostView)

    def list(self) -> Iterator[GitHostView]:
        return self._api.pages(route("git-hosts"), GitHostView)

    def edit(self, name: str, change: GitHostChange) -> GitHostView:
        return self._api.call("PATCH", route("git-hosts", name), GitHostView, change)

    def delete(self, name: str) -> None:
        self._api.send("DELETE", route("git-hosts", name))


class Repositories:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def connect(self, repository: NewRepository) -> RepositoryView:
        return self._api.call("POST", route("repositories"), RepositoryView, repository)

    def get(self, name: str) -> RepositoryView:
        return self._api.call("GET", route("repositories", name), RepositoryView)

    def list(self) -> Iterator[RepositoryView]:
        return self._api.pages(route("repositories"), RepositoryView)

    def edit(
        self, name: str, change: RepositoryChange, *, if_match: RepositoryView | None = None
    ) -> RepositoryView:
        return self._api.call("PATCH", route("repositories", name), RepositoryView, change, if_match=if_match)

    def disconnect(self, name: str) -> None:
        self._api.send("DELETE", route("repositories", name))

    def sync(self, name: str) -> RepositoryView:
        """Asks for a sync, and does not wait for it."""
        return self._api.call("POST", route("repositories", name, "sync"), RepositoryView)

    def apply(self, name: str) -> RepositoryView:
        """Asks for a merge of the branch as it is, and does not wait for it."""
        return self._api.call("POST", route("repositories", name, "apply"), RepositoryView)


class PullRequests:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self, repository: str, number: int) -> PullRequestView:
        return self._api.call("GET", _pull_request(repository, number), PullRequestView)

    def list(self, repository: str, *, only_open: bool = False) -> Iterator[PullRequestView]:
        path = route("repositories", repository, "pull-requests")
        return self._api.pages(path, PullRequestView, {"open": only_open or None})

    def allow(self, repository: str, number: int, commit: str) -> PullRequestView:
        path = _pull_request(repository, number, "allow")
        return self._api.call("POST", path, PullRequestView, AllowedCommit(commit=commit))

    def retry(self, repository: str, number: int) -> PullRequestView:
        return self._api.call("POST", _pull_request(repository, number, "retry"), PullRequestView)


def _pull_request(repository: str, number: int, *more: str) -> str:
    return route("repositories", repository, "pull-requests", str(number), *more)


class Merges:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self, repository: str, merge: str) -> MergeView:
        return self._api.call("GET", route("repositories", repository, "merges", merge), MergeView)

    def list(self, repository: str) -> Iterator[MergeView]:
        return self._api.pages(route("repositories", repository, "merges"), MergeView)

    def approve(self, repository: str, merge: str, digest: str, comment: str | None = None) -> MergeView:
        path = route("repositories", repository, "merges", merge, "approve")
        return self._api.call("POST", path, MergeView, MergeApproval(digest=digest, comment=comment))

    def reject(self, repository: str, merge: str, comment: str | None = None) -> MergeView:
        path = route("repositories", repository, "merges", merge, "reject")
        return self._api.call("POST", path, MergeView, Remark(comment=comment))
