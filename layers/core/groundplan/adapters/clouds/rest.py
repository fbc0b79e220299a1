"""Plain HTTPS to a service that the platform has no SDK for. A failure is a Refusal that names its cause."""

import json
import re
import ssl
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2

from groundplan.adapters.network_errors import cause_of
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Refusal, TooLarge, Unavailable
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.base.model import Json

_TIMEOUT = httpx2.Timeout(10, connect=4)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx2.Headers
    content: bytes


@dataclass(frozen=True)
class Rest:
    """`lead` starts every message, such as "Cannot use the state gs://a/b"."""

    lead: str
    code: str = "credentials_failed"
    tls: ssl.SSLContext | None = None

    def send(
        self, method: str, url: str, expected: Collection[int] = (), most: int = limits.MB * 8, **request: Any
    ) -> Reply:
        """Follows no redirect, since that would carry a secret to a host that nobody named."""
        try:
            address = urlsplit(url)
        except ValueError:
            raise Conflict(f"{self.lead}: its address is not valid.", code=self.code) from None
        # Certificates load slowly, and plain HTTP needs none.
        tls = self.tls or (address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        # With a transport of its own a client uses no proxy, and none could reach this machine's loopback.
        direct = httpx2.HTTPTransport(verify=tls) if is_loopback(address.hostname) else None
        try:
            with (
                httpx2.Client(timeout=_TIMEOUT, verify=tls, transport=direct) as http,
                http.stream(method, url, **request) as response,
            ):
                content = bytearray()
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > most:
                        raise TooLarge(f"{self.lead}: it is larger than {most // limits.MB} MB.")
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise Unavailable(
                f"{self.lead}: {address.hostname} did not answer ({cause_of(error)}).", code=self.code
            ) from None
        reply = Reply(response.status_code, response.headers, bytes(content))
        if response.is_success or reply.status in expected:
            return reply
        raise self.refusal(reply)

    def json(self, method: str, url: str, **request: Any) -> dict[str, Json]:
        return self.parse(self.send(method, url, **request))

    def parse(self, reply: Reply) -> dict[str, Json]:
        try:
            found = json.loads(reply.content)
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            raise self.unexpected()
        return found

    def token(self, url: str, form: dict[str, str]) -> str:
        token = self.json("POST", url, data=form).get("access_token")
        if not isinstance(token, str):
            raise self.unexpected()
        return token

    def unexpected(self) -> Refusal:
        return Unavailable(f"{self.lead}: the answer is not one that this service gives.", code=self.code)

    def refusal(self, reply: Reply) -> Refusal:
        kind = Unavailable if reply.status >= 500 or reply.status in (408, 429) else Conflict
        return kind(f"{self.lead}: the answer was HTTP {reply.status}{_cause(reply)}.", code=self.code)


def _cause(reply: Reply) -> str:
    """OAuth, Google, Azure and Kubernetes each have a field of their own for it."""
    text = reply.content[:20_000].decode(errors="replace")
    found = re.search(r'"(?:error_description|message)"\s*:\s*("(?:[^"\\]|\\["\\/bfnrt]|\\u00\d\d)*")', text)
    said = json.loads(found[1], strict=False) if found else "".join(re.findall(r"<Message>([^<]*)", text)[:1])
    parts = [reply.headers.get("x-ms-error-code", ""), "".join(said.splitlines()[:1])[:300].rstrip(".")]
    return f" ({': '.join(filter(None, parts))})" if any(parts) else ""
