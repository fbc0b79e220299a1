"""Requests to the API: signed, repeated where that is safe, and paged."""

import json
import random
import ssl
import time
import uuid
import weakref
from collections.abc import Iterator, Mapping
from typing import IO, Any
from urllib.parse import quote

import httpx2
from pydantic import BaseModel

from groundplan.client.connection import Connection
from groundplan.client.errors import GroundplanError
from groundplan.client.replies import M, read_problem, read_reply
from groundplan.domain.base import limits
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.base.paging import Items

Query = Mapping[str, str | int | bool | None] | BaseModel | None

_LONGEST_PAUSE = 20.0
# API Gateway answers within 30 s.
_TIMEOUT = httpx2.Timeout(40, connect=10)
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


def route(*segments: str | int) -> str:
    """A name stays one segment, whatever it holds."""
    for segment in segments:
        if segment in ("", ".", ".."):
            raise GroundplanError(f'"{segment}" is not a name or an id.', "invalid")
        # API Gateway decodes a path before it routes, so quoting would not keep these inside the name.
        if "/" in str(segment) or "?" in str(segment):
            raise GroundplanError(f'Nothing has the name or id "{segment}".', "not_found")
    return "/v1/" + "/".join(quote(str(segment), safe="", errors="replace") for segment in segments)


class Transport:
    def __init__(self, connection: Connection, retries: int) -> None:
        self.url = connection.url
        self._authorization = f"Bearer {connection.token}"
        self._retries = retries
        # No proxy can reach this machine's loopback, and plain HTTP needs no certificates, which load slowly.
        address = httpx2.URL(self.url)
        self._http = httpx2.Client(
            timeout=_TIMEOUT, trust_env=not is_loopback(address.host), verify=_trusted(address)
        )
        self._etags: dict[int, str] = {}

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        method: str,
        path: str,
        model: type[M],
        body: BaseModel | None = None,
        *,
        query: Query = None,
        if_match: BaseModel | None = None,
    ) -> M:
        reply = self.send(method, path, body, query=query, if_match=if_match)
        found = read_reply(model, reply)
        if etag := reply.headers.get("etag"):
            self._etags[id(found)] = etag
            weakref.finalize(found, self._etags.pop, id(found), None)
        return found

    def pages(self, path: str, model: type[M], query: Query = None) -> Iterator[M]:
        shape: Any = Items.__class_getitem__(model)
        cursor = None
        while True:
            asked = {**_parameters(query), "limit": limits.PAGE, "cursor": cursor}
            page = self.call("GET", path, shape, query=asked)
            yield from page.items
            if not (cursor := page.next):
                return

    def send(
        self,
        method: str,
        path: str,
        body: BaseModel | None = None,
        *,
        query: Query = None,
        if_match: BaseModel | None = None,
    ) -> httpx2.Response:
        headers = {"Authorization": self._authorization, "Accept": "application/json"}
        if method == "POST":
            headers["Idempotency-Key"] = str(uuid.uuid4())
        if body is not None:
            headers["Content-Type"] = "application/json"
        if if_match is not None:
            if id(if_match) not in self._etags:
                raise GroundplanError("`if_match` takes what this client's `get` returned.", "invalid")
            headers["If-Match"] = self._etags[id(if_match)]
        try:
            request = self._http.build_request(
                method, self.url + path, params=_parameters(query), headers=headers, content=_content(body)
            )
        except (ValueError, httpx2.InvalidURL) as error:
            raise GroundplanError(f"The request cannot be sent: {error}", "invalid") from None
        return self._exchange(request)

    def put_file(self, url: str, file: IO[bytes]) -> None:
        """A presigned address needs no token, and gets none."""
        for attempt in range(self._retries + 1):
            _pause(attempt)
            file.seek(0)
            try:
                reply = self._http.put(url, content=file)
            except httpx2.RequestError as error:
                failure = GroundplanError(f"The upload failed: {_cause(error)}.", "unreachable")
                continue
            if reply.is_success:
                return
            status = reply.status_code
            failure = GroundplanError(f"The upload was refused with HTTP {status}.", "upload_failed", status)
            if status < 500:
                break
        raise failure

    def get_file(self, url: str, file: IO[bytes]) -> None:
        try:
            with self._http.stream("GET", url) as reply:
                file.writelines(reply.raise_for_status().iter_bytes())
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            raise GroundplanError(
                f"The download was refused with HTTP {status}.", "download_failed", status
            ) from None
        except httpx2.RequestError as error:
            raise GroundplanError(f"The download failed: {_cause(error)}.", "unreachable") from None

    def _exchange(self, request: httpx2.Request) -> httpx2.Response:
        # A PATCH has no key to tell a repeat by, and a second one could undo somebody's edit in between.
        repeatable = request.method != "PATCH"
        may_have_arrived = False
        asked_to_wait = ""
        for attempt in range(self._retries + 1):
            _pause(attempt, asked_to_wait)
            try:
                reply = self._http.send(request)
            except httpx2.RequestError as error:
                may_have_arrived |= not isinstance(error, _NOT_SENT)
                unsure = may_have_arrived and request.method != "GET"
                advice = "Look whether the change was made." if unsure else "Check that it is running."
                failure = GroundplanError(
                    f"Cannot reach {self.url}: {_cause(error)}. {advice}", "unreachable"
                )
            else:
                deleted_before = may_have_arrived and (request.method, reply.status_code) == ("DELETE", 404)
                if reply.is_success or deleted_before:
                    return reply
                failure = read_problem(reply)
                if reply.status_code not in (429, 502, 503, 504) and failure.code != "request_in_progress":
                    break
                # The platform has waited for the cluster already.
                if failure.code == "cluster_unreachable":
                    break
                may_have_arrived |= reply.status_code in (502, 504)
                asked_to_wait = reply.headers.get("retry-after", "")
            if may_have_arrived and not repeatable:
                break
        raise failure


def _trusted(address: httpx2.URL) -> bool | ssl.SSLContext:
    """For plain HTTP, a context that would trust nobody."""
    return address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _parameters(query: Query) -> dict[str, Any]:
    given = query.model_dump(mode="json", exclude_unset=True) if isinstance(query, BaseModel) else query
    return {name: value for name, value in (given or {}).items() if value is not None}


def encoded(body: BaseModel) -> bytes:
    fields = body.model_dump(mode="json", exclude_unset=True, by_alias=True, warnings=False)
    return json.dumps(fields, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


def _content(body: BaseModel | None) -> bytes | None:
    if body is None:
        return None
    content = encoded(body)
    if len(content) > limits.BODY_BYTES:
        raise GroundplanError(f"A request may hold {limits.BODY_BYTES // limits.MB} MB.", "too_large")
    return content


def _pause(attempt: int, asked_to_wait: str = "") -> None:
    if attempt:
        backoff = random.uniform(0.5, 1) * 0.25 * 2 ** (attempt - 1)
        time.sleep(min(int(asked_to_wait) if asked_to_wait.isdecimal() else backoff, _LONGEST_PAUSE))


def _cause(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__
