"""What Groundplan asks of a git host, by the REST routes that GitHub and Gitea share.

A kind of host implements the abstract methods, and overrides any other in which it differs.
"""

import base64
import hmac
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import count, islice
from typing import IO, ClassVar, NamedTuple
from urllib.parse import quote, urlsplit

import httpx2

from groundplan.adapters.network_errors import cause_of
from groundplan.domain.base import limits
from groundplan.domain.base.errors import TooLarge, Unavailable
from groundplan.domain.base.model import Json
from groundplan.domain.identity.git_accounts import UNLINKED_ADDRESS
from groundplan.domain.integrations.configs import Config
from groundplan.domain.repositories.history import Commit, HostedPullRequest
from groundplan.domain.repositories.pull_request import Verdict
from groundplan.domain.templates.tags import MOST_TAGS

MOST_PULL_REQUESTS = 300
MOST_COMMITS = 1000
ARCHIVE_BYTES = 100 * limits.MB
_ARCHIVE_SECONDS = 40
_SECONDS = 10
_LONGEST_PAUSE = 3600


class HostError(Unavailable):
    """`status` is None if the host gave no answer that could be read."""

    code = "git_host_failed"

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status

    @property
    def is_absence(self) -> bool:
        """Hosts answer with any of these for a commit that they do not have."""
        return self.status in (400, 404, 422)


class RateLimited(HostError):
    def __init__(self, detail: str, seconds: float) -> None:
        super().__init__(detail)
        self.seconds = seconds


class Identity(NamedTuple):
    login: str
    install_url: str | None = None


class Facts(NamedTuple):
    full_name: str
    default_branch: str
    is_public: bool


class TreeEntry(NamedTuple):
    sha: str
    # Git's own: 040000 is a folder, 120000 a link and 160000 a submodule.
    mode: str
    size: int


class Delivery(NamedTuple):
    """All that is taken from a webhook. Everything else is asked of the host."""

    full_name: str
    is_about_tag: bool


@cache
def http() -> httpx2.Client:
    return httpx2.Client(timeout=_SECONDS, headers={"user-agent": "Groundplan"})


class Host(ABC):
    """One repository of a host, or with an empty `full_name` the host itself."""

    TITLE: ClassVar[str]
    Credentials: ClassVar[type[Config]]
    SIGNATURE_HEADER: ClassVar[str]
    PAGE_SIZE: ClassVar[dict[str, int]]
    HEADERS: ClassVar[dict[str, str]] = {}

    def __init__(self, url: str, credentials: Mapping[str, str], full_name: str = "") -> None:
        self.url = url
        self.credentials = credentials
        self.full_name = full_name
        self.repository_path = f"/repos/{quote(full_name)}"
        self._trees: dict[str, dict[str, TreeEntry]] = {}
        self._blobs: dict[str, bytes] = {}

    @property
    @abstractmethod
    def api_url(self) -> str: ...

    @abstractmethod
    def authorization(self) -> str: ...

    @abstractmethod
    def identity(self) -> Identity:
        """Of the account that the credentials act as."""

    @abstractmethod
    def commits_between(self, base: str, head: str) -> list[Commit]:
        """Those that `head` has and `base` lacks, in any order."""

    @abstractmethod
    def tree_items(self, sha: str) -> list[Json]: ...

    @abstractmethod
    def archive_path(self, commit: str) -> str:
        """Of a tar.gz file whose content lies in one folder."""

    @abstractmethod
    def pull_requests_of(self, commit: str) -> list[Json]: ...

    @classmethod
    def is_signed(cls, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        expected = hmac.new(secret.encode(), body, "sha256").hexdigest()
        sent = headers.get(cls.SIGNATURE_HEADER, "").removeprefix("sha256=")
        return hmac.compare_digest(expected.encode(), sent.encode(errors="replace"))

    @classmethod
    def delivery(cls, body: bytes) -> Delivery | None:
        """None if it is about no repository."""
        try:
            payload = json.loads(body)
            is_about_tag = payload.get("ref_type") == "tag" or str(payload.get("ref")).startswith(
                "refs/tags/"
            )
            return Delivery(str(payload["repository"]["full_name"]), is_about_tag)
        except (ValueError, LookupError, TypeError, AttributeError):
            return None

    def facts(self) -> Facts:
        found = self.get(self.repository_path)
        return Facts(found["full_name"], found["default_branch"], is_public=not found["private"])

    def head_of(self, branch: str) -> str:
        commit = self.get(f"{self.repository_path}/branches/{quote(branch)}")["commit"]
        return str(commit.get("sha") or commit["id"])

    def tags(self) -> dict[str, str]:
        """Each with its commit."""
        listed = islice(self.pages(f"{self.repository_path}/tags"), MOST_TAGS)
        return {each["name"]: each["commit"]["sha"] for each in listed}

    def open_pull_requests(self, branch: str) -> list[HostedPullRequest]:
        """Those into that branch, newest first."""
        listed = self.pages(f"{self.repository_path}/pulls", state="open", base=branch, base_branch=branch)
        wanted = (each for each in listed if each["base"]["ref"] == branch)
        return list(map(_pull_request, islice(wanted, MOST_PULL_REQUESTS)))

    def merged_as(self, commit: str, branch: str) -> HostedPullRequest | None:
        """The pull request whose merge into that branch ended in this commit."""
        for each in self.pull_requests_of(commit):
            if each["merged_at"] and (each["merge_commit_sha"], each["base"]["ref"]) == (commit, branch):
                path = f"{self.repository_path}/pulls/{each['number']}"
                commits = islice(self.pages(f"{path}/commits"), MOST_COMMITS)
                return _pull_request(self.get(path), tuple(map(commit_of, commits)))
        return None

    def tree(self, sha: str) -> dict[str, TreeEntry]:
        """By name, what lies directly in a commit's root or in a tree."""
        if sha not in self._trees:
            self._trees[sha] = {
                each["path"]: TreeEntry(each["sha"], each["mode"].zfill(6), each.get("size", 0))
                for each in self.tree_items(sha)
            }
        return self._trees[sha]

    def blob(self, sha: str) -> bytes:
        if sha not in self._blobs:
            content = self.get(f"{self.repository_path}/git/blobs/{sha}")["content"]
            self._blobs[sha] = base64.b64decode(content or "")
        return self._blobs[sha]

    def download(self, commit: str, file: IO[bytes]) -> None:
        give_up = time.monotonic() + _ARCHIVE_SECONDS
        url, headers = self.api_url + self.archive_path(commit), {"authorization": self.authorization()}
        # GitHub redirects to another host, to which the client does not pass the token on.
        with self._answering(), http().stream("GET", url, headers=headers, follow_redirects=True) as reply:
            if not reply.is_success:
                reply.read()
                raise self._refusal(reply)
            for piece in reply.iter_bytes():
                file.write(piece)
                if file.tell() > ARCHIVE_BYTES:
                    raise TooLarge(
                        f"The repository's archive is larger than {ARCHIVE_BYTES // limits.MB} MB."
                    )
                if time.monotonic() > give_up:
                    raise HostError(f"{self.hostname} sends the repository's archive too slowly.")

    def find_comment(self, number: int, login: str, marker: str) -> int | None:
        for each in islice(self.pages(f"{self.repository_path}/issues/{number}/comments"), MOST_COMMITS):
            if _login(each["user"]) == login and each["body"].startswith(marker):
                return int(each["id"])
        return None

    def write_comment(self, number: int, comment: int | None, text: str) -> int:
        """Makes a new one if that comment has been deleted."""
        if comment:
            try:
                self.send("PATCH", f"{self.repository_path}/issues/comments/{comment}", {"body": text})
                return comment
            except HostError as error:
                if error.status != 404:
                    raise
        made = self.send("POST", f"{self.repository_path}/issues/{number}/comments", {"body": text})
        return int(self.json_of(made)["id"])

    def set_status(self, commit: str, context: str, state: Verdict, description: str, url: str) -> None:
        body = {"context": context, "state": state, "description": description[:140], "target_url": url}
        self.send("POST", f"{self.repository_path}/statuses/{commit}", body)

    @property
    def hostname(self) -> str:
        return urlsplit(self.url).netloc

    def get(self, path: str, **query: str | int) -> Json:
        return self.json_of(self.send("GET", path, query=query))

    def pages(self, path: str, **query: str | int) -> Iterator[Json]:
        """The next page's address is not taken from the reply, since the token would follow it anywhere."""
        for page in count(1):
            reply = self.send("GET", path, query={**query, **self.PAGE_SIZE, "page": page})
            yield from self.json_of(reply)
            if "next" not in reply.links:
                return

    def send(
        self,
        method: str,
        path: str,
        body: Json = None,
        query: Mapping[str, str | int] | None = None,
        authorization: str | None = None,
    ) -> httpx2.Response:
        """With an empty `authorization`, it sends none."""
        authorization = self.authorization() if authorization is None else authorization
        headers = {
            "accept": "application/json",
            **self.HEADERS,
            **({"authorization": authorization} if authorization else {}),
        }
        with self._answering():
            reply = http().request(method, self.api_url + path, json=body, params=query, headers=headers)
        if not reply.is_success:
            raise self._refusal(reply)
        return reply

    def json_of(self, reply: httpx2.Response) -> Json:
        try:
            return reply.json()
        except ValueError:
            raise HostError(f"{self.hostname} does not answer as {self.TITLE} does.") from None

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise HostError(f"{self.hostname} did not answer ({cause_of(error)}).") from None

    def _refusal(self, reply: httpx2.Response) -> HostError:
        """It never quotes the reply, which could hold anything."""
        status = reply.status_code
        if (seconds := _seconds_to_wait(reply)) is not None:
            return RateLimited(f"{self.hostname} asks for a pause, since its rate limit is reached.", seconds)
        request = f"{reply.request.method} {reply.request.url.path}"
        causes = {
            301: "The repository has moved. Connect it at its new address.",
            401: "It does not accept the credentials.",
            403: "The credentials lack a permission for that.",
            404: "That does not exist, or the credentials do not reach it.",
        }
        cause = causes.get(status, "")
        return HostError(f"{self.hostname} answered {request} with HTTP {status}. {cause}".strip(), status)


def _seconds_to_wait(reply: httpx2.Response) -> float | None:
    if reply.status_code not in (403, 429):
        return None
    retry_after, reset = (reply.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    if retry_after.isdecimal():
        seconds = float(retry_after)
    elif reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        seconds = float(reset) - time.time()
    elif reply.status_code == 429 or "rate limit" in reply.text.lower():
        seconds = 60
    else:
        return None
    return min(max(seconds, 1), _LONGEST_PAUSE)


def _login(user: Json) -> str | None:
    """A deleted user, or a mail address that the host does not know, has none."""
    return (user or {}).get("login") or None


def commit_of(found: Json) -> Commit:
    parents = tuple(each["sha"] for each in found["parents"] or ())
    author = _login(found["author"]) or UNLINKED_ADDRESS
    return Commit(found["sha"], parents, found["commit"]["message"].strip(), author)


def _pull_request(found: Json, commits: tuple[Commit, ...] = ()) -> HostedPullRequest:
    head, base = found["head"], found["base"]
    return HostedPullRequest(
        number=found["number"],
        title=found["title"],
        url=found["html_url"],
        author=_login(found["user"]) or "ghost",
        branch=head["ref"],
        commit=head["sha"],
        # A fork that has been deleted leaves no repository. On Gitea, anybody who can read may also open a
        # pull request by pushing to `refs/for/`, and it then has no branch.
        is_fork=(head["repo"] or {}).get("id") != base["repo"]["id"] or head["ref"].startswith("refs/pull/"),
        merged_by=_login(found.get("merged_by")),
        commits=commits,
    )
