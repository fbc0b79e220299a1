"""GitHub, through an App. Each repository gets a token of its own, which lasts an hour."""

import time
from collections.abc import Mapping
from datetime import datetime
from itertools import count
from typing import Annotated, NamedTuple
from urllib.parse import quote, urlsplit

import httpx2
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AfterValidator

from groundplan.adapters.git_hosts.base import MOST_COMMITS, Host, HostError, Identity, commit_of
from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Json
from groundplan.domain.integrations.configs import Config, FileText, shaped
from groundplan.domain.repositories.history import Commit

PERMISSIONS = {"contents": "read", "metadata": "read", "pull_requests": "write", "statuses": "write"}
_EVENTS = ["pull_request", "push"]
# A token is replaced this long before it expires.
_MARGIN_SECONDS = 300


class _Token(NamedTuple):
    text: str
    good_until: float


# By a digest of the App's credentials and the repository.
_tokens: dict[str, _Token] = {}


def _rsa_key(text: str) -> str:
    try:
        is_rsa = isinstance(load_pem_private_key(text.encode(), None), RSAPrivateKey)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        is_rsa = False
    if not is_rsa:
        raise ValueError("Must be the App's private key, as in the .pem file that GitHub gives")
    return text


class GitHubCredentials(Config):
    app_id: Annotated[str, shaped(r"[A-Za-z0-9.]{1,40}", "the App's id or its client id")]
    private_key: Annotated[FileText, AfterValidator(_rsa_key)]


class GitHub(Host):
    TITLE = "GitHub"
    Credentials = GitHubCredentials
    SIGNATURE_HEADER = "x-hub-signature-256"
    PAGE_SIZE = {"per_page": 100}
    # Later versions may leave out `merge_commit_sha`.
    HEADERS = {"x-github-api-version": "2022-11-28"}

    @property
    def api_url(self) -> str:
        name = urlsplit(self.url).netloc
        return (
            f"https://api.{name}"
            if name == "github.com" or name.endswith(".ghe.com")
            else f"{self.url}/api/v3"
        )

    @property
    def _token_key(self) -> str:
        return digest([self.url, dict(self.credentials), self.full_name])

    def authorization(self) -> str:
        token = _tokens.get(self._token_key)
        if token is None or token.good_until < time.time():
            token = _tokens[self._token_key] = self._new_token()
        return f"Bearer {token.text}"

    def _as_app(self, method: str, path: str, body: Json = None) -> Json:
        # GitHub allows ten minutes, by a clock that may differ from ours.
        claims = {
            "iss": self.credentials["app_id"],
            "iat": int(time.time()) - 60,
            "exp": int(time.time()) + 480,
        }
        signed = jwt.encode(claims, self.credentials["private_key"], "RS256")
        return self.json_of(self.send(method, path, body, authorization=f"Bearer {signed}"))

    def _new_token(self) -> _Token:
        try:
            installation = self._as_app("GET", f"{self.repository_path}/installation")["id"]
        except HostError as error:
            if error.status != 404:
                raise
            raise HostError(
                f"The App is not installed on {self.full_name}, or that does not exist.", 404
            ) from None
        only = {"repositories": [self.full_name.partition("/")[2]], "permissions": PERMISSIONS}
        made = self._as_app("POST", f"/app/installations/{installation}/access_tokens", only)
        return _Token(made["token"], datetime.fromisoformat(made["expires_at"]).timestamp() - _MARGIN_SECONDS)

    def send(
        self,
        method: str,
        path: str,
        body: Json = None,
        query: Mapping[str, str | int] | None = None,
        authorization: str | None = None,
    ) -> httpx2.Response:
        """A token that was revoked before its time is replaced once."""
        try:
            return super().send(method, path, body, query, authorization)
        except HostError as error:
            if error.status != 401 or authorization is not None or not _tokens.pop(self._token_key, None):
                raise
        return super().send(method, path, body, query)

    def identity(self) -> Identity:
        return _identity_of(self._as_app("GET", "/app"))

    def commits_between(self, base: str, head: str) -> list[Commit]:
        commits: list[Json] = []
        for page in count(1):
            found = self.get(f"{self.repository_path}/compare/{base}...{head}", page=page, **self.PAGE_SIZE)
            commits += found["commits"]
            if not found["commits"] or len(commits) >= min(found["total_commits"], MOST_COMMITS):
                break
        return list(map(commit_of, commits))

    def tree_items(self, sha: str) -> list[Json]:
        return list(self.get(f"{self.repository_path}/git/trees/{sha}")["tree"])

    def archive_path(self, commit: str) -> str:
        return f"{self.repository_path}/tarball/{commit}"

    def pull_requests_of(self, commit: str) -> list[Json]:
        return list(self.pages(f"{self.repository_path}/commits/{commit}/pulls"))

    def convert_manifest(self, code: str) -> tuple[dict[str, str], str | None, Identity]:
        """The credentials, webhook secret and identity of the App that was just made. A code works once."""
        path = f"/app-manifests/{quote(code, safe='')}/conversions"
        app = self.json_of(self.send("POST", path, authorization=""))
        return {"app_id": str(app["id"]), "private_key": app["pem"]}, app["webhook_secret"], _identity_of(app)


def _identity_of(app: Json) -> Identity:
    return Identity(f"{app['slug']}[bot]", f"{app['html_url']}/installations/new")


def manifest(home_url: str, redirect_url: str, webhook_url: str | None) -> dict[str, Json]:
    """GitHub refuses a webhook that the internet cannot reach, so a local platform gives none."""
    hooks = {"hook_attributes": {"url": webhook_url}, "default_events": _EVENTS} if webhook_url else {}
    return {
        "description": "Forecasts pull requests, and applies what is merged.",
        "url": home_url,
        "redirect_url": redirect_url,
        "public": False,
        "default_permissions": PERMISSIONS,
        **hooks,
    }


def registration_url(url: str, organization: str | None) -> str:
    """Where a browser posts the manifest."""
    return f"{url}{f'/organizations/{quote(organization)}' if organization else ''}/settings/apps/new"


HOST = GitHub
