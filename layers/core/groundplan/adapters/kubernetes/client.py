"""Requests to one cluster. A failure is a Refusal that names its cause."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, urlsplit

import httpx2

from groundplan.adapters.kubernetes.connection import Connection
from groundplan.adapters.network_errors import cause_of
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Invalid, TooLarge, Unavailable
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.base.model import Json

CONNECT_SECONDS = 4
REPLY_BYTES = 32 * limits.MB

Query = Mapping[str, str | int]


class ClusterRefusal(Conflict):
    """The cluster answered with an error. `message` is its own, and may quote what was sent."""

    code = "cluster_refused"

    def __init__(self, status: int, reply: Mapping[str, Json]) -> None:
        self.status = status
        self.message = str(reply.get("message") or f"HTTP {status}")[:4000]
        self.reason = str(reply.get("reason", ""))
        self.details: dict[str, Json] = reply["details"] if isinstance(reply.get("details"), dict) else {}
        if status == 401:
            self.message = "the credentials were not accepted"
        super().__init__(f"The cluster refused: {self.message.rstrip('.')}.")


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    namespaced: bool

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = f"/namespaces/{segment(namespace)}" if self.namespaced and namespace else ""
        one = f"/{segment(name)}" if name is not None else ""
        return f"{_group_path(self.api_version)}{scope}/{segment(self.plural)}{one}"


def segment(name: str) -> str:
    """A name as one step of a path."""
    if name in ("", ".", "..") or "/" in name or "%" in name:
        raise Invalid(f'Nothing in a cluster can be named "{name[:100]}".')
    return quote(name, safe=":")


class Cluster:
    """Follows no redirect. `seconds` bounds each silence of the server."""

    def __init__(self, connection: Connection, seconds: float = 10) -> None:
        self.connection = connection
        self._address = urlsplit(connection.server).netloc.rpartition("@")[2]
        self._kinds: dict[str, dict[str, Kind]] = {}
        direct = connection.proxy or is_loopback(urlsplit(connection.server).hostname)
        self._http = httpx2.Client(
            timeout=httpx2.Timeout(seconds, connect=CONNECT_SECONDS),
            verify=connection.tls,
            # With a transport of its own a client ignores the environment's proxy.
            transport=httpx2.HTTPTransport(verify=connection.tls, proxy=connection.proxy) if direct else None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, query: Query | None = None) -> dict[str, Json]:
        return self.send("GET", path, query=query)

    def find(self, path: str) -> dict[str, Json] | None:
        try:
            return self.get(path)
        except ClusterRefusal as refusal:
            if refusal.status == 404:
                return None
            raise

    def items(self, path: str, query: Query | None = None) -> Iterator[dict[str, Json]]:
        """Every item of a list, page by page."""
        asked: dict[str, str | int] = {"limit": 250, **(query or {})}
        while True:
            page = self.get(path, asked)
            yield from page.get("items") or []
            if not (cursor := page.get("metadata", {}).get("continue")):
                return
            asked["continue"] = cursor

    def kinds(self, api_version: str, *, fresh: bool = False) -> dict[str, Kind]:
        """What the cluster serves in one group and version, by name; nothing when it does not know that."""
        if fresh or api_version not in self._kinds:
            served = (self.find(_group_path(api_version)) or {}).get("resources") or []
            self._kinds[api_version] = {
                one["kind"]: Kind(api_version, one["kind"], one["name"], bool(one["namespaced"]))
                for one in served
                if "/" not in one["name"]
            }
        return self._kinds[api_version]

    def send(
        self,
        method: str,
        path: str,
        body: Json = None,
        query: Query | None = None,
        content_type: str = "application/json",
    ) -> dict[str, Json]:
        with self.stream(method, path, body, query, content_type) as reply:
            content = _read(reply, REPLY_BYTES + 1)
        if len(content) > REPLY_BYTES:
            raise TooLarge(f"The cluster's answer is larger than {REPLY_BYTES // limits.MB} MB.")
        if (found := _parsed(content)) is None:
            raise self._unreachable("it does not answer as Kubernetes does")
        return found

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        body: Json = None,
        query: Query | None = None,
        content_type: str = "application/json",
    ) -> Iterator[httpx2.Response]:
        """A successful reply whose body has not been read."""
        name = self.connection.server_name
        for first in (True, False):
            signed = self.connection.headers()
            try:
                with self._http.stream(
                    method,
                    self.connection.server + path,
                    params=dict(query or {}),
                    # The server reads some bodies as YAML, which has no escaped surrogate pairs.
                    content=None if body is None else json.dumps(body, ensure_ascii=False).encode(),
                    headers=signed | {"Content-Type": content_type, "User-Agent": "groundplan"},
                    extensions={"sni_hostname": name} if name else {},
                ) as reply:
                    if reply.is_success:
                        yield reply
                        return
                    refusal = ClusterRefusal(reply.status_code, _parsed(_read(reply, limits.MB)) or {})
            except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
                late = isinstance(error, httpx2.TimeoutException)
                raise self._unreachable("it did not answer in time" if late else cause_of(error)) from None
            if not (first and refusal.status == 401):
                raise refusal
            self.connection.token.discard()

    def _unreachable(self, cause: str) -> Unavailable:
        return Unavailable(
            f"Cannot reach the cluster at {self._address}: {cause}. "
            "Check that it runs, and that Groundplan's network can reach it.",
            code="cluster_unreachable",
        )


def _group_path(api_version: str) -> str:
    group, _, version = api_version.rpartition("/")
    return f"/apis/{segment(group)}/{segment(version)}" if group else f"/api/{segment(version)}"


def _read(reply: httpx2.Response, most: int) -> bytes:
    content = bytearray()
    for chunk in reply.iter_bytes():
        content += chunk
        if len(content) >= most:
            break
    return bytes(content)


def _parsed(content: bytes) -> dict[str, Json] | None:
    try:
        found = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None
