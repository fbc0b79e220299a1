"""Gitea, through the token of an account that has write access to the repositories."""

from itertools import count
from typing import Annotated

from groundplan.adapters.git_hosts.base import MOST_COMMITS, Host, HostError, Identity, commit_of
from groundplan.domain.base.model import Json
from groundplan.domain.integrations.configs import Config, shaped
from groundplan.domain.repositories.history import Commit


class GiteaCredentials(Config):
    token: Annotated[str, shaped(r"[!-~]+", "an access token")]


class Gitea(Host):
    TITLE = "Gitea"
    Credentials = GiteaCredentials
    SIGNATURE_HEADER = "x-gitea-signature"
    PAGE_SIZE = {"limit": 50}

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/v1"

    def authorization(self) -> str:
        return f"token {self.credentials['token']}"

    def identity(self) -> Identity:
        return Identity(self.get("/user")["login"])

    def commits_between(self, base: str, head: str) -> list[Commit]:
        found = self.get(
            f"{self.repository_path}/compare/{base}...{head}", files="false", verification="false"
        )
        return list(map(commit_of, found["commits"][:MOST_COMMITS]))

    def tree_items(self, sha: str) -> list[Json]:
        items: list[Json] = []
        for page in count(1):
            found = self.get(f"{self.repository_path}/git/trees/{sha}", page=page)
            items += found["tree"] or []
            if not found["tree"] or len(items) >= found["total_count"]:
                break
        return items

    def archive_path(self, commit: str) -> str:
        return f"{self.repository_path}/archive/{commit}.tar.gz"

    def pull_requests_of(self, commit: str) -> list[Json]:
        try:
            return [self.get(f"{self.repository_path}/commits/{commit}/pull")]
        except HostError as error:
            if error.status != 404:
                raise
            return []


HOST = Gitea
