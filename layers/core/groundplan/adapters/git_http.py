"""Lists a repository's refs by git's smart HTTP protocol, which takes one GET and no git program."""

import socket
import time
from ipaddress import ip_address
from urllib.parse import urlsplit

import httpx2

from groundplan.adapters.network_errors import cause_of
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.notifications.webhook_targets import may_reach
from groundplan.wire.jobs import GitCredential

_SECONDS = 8
_MOST_BYTES = 32 * limits.MB
_MOST_REDIRECTS = 3
_ADVERTISEMENT = "application/x-git-upload-pack-advertisement"


def is_within_reach(address: str, local: bool) -> bool:
    """False for SSH, and for a host that only the runner's network may know."""
    if not address.startswith(("https://", "http://")):
        return False
    try:
        answers = socket.getaddrinfo(urlsplit(address).hostname, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return False
    return all(may_reach(ip_address(answer[4][0]), local) for answer in answers)


def advertised_refs(address: str, credentials: list[GitCredential]) -> str:
    host = urlsplit(address).netloc.lower()
    login = next(
        (
            (each.username or "x-access-token", each.token.strip())
            for each in credentials
            if each.token and each.host.lower() == host
        ),
        None,
    )
    give_up = time.monotonic() + _SECONDS
    try:
        # Some hosts speak the protocol only to a client whose name begins with "git/".
        with httpx2.Client(auth=login, timeout=_SECONDS, headers={"user-agent": "git/groundplan"}) as http:
            url = httpx2.URL(f"{address.rstrip('/')}/info/refs?service=git-upload-pack")
            for _ in range(_MOST_REDIRECTS):
                with http.stream("GET", url) as reply:
                    if reply.next_request is None:
                        _require_advertisement(reply, had_login=login is not None)
                        return _read(reply, give_up)
                    moved = reply.next_request.url
                if (moved.scheme, moved.netloc) != (url.scheme, url.netloc) or time.monotonic() > give_up:
                    break
                url = moved
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unavailable(f"{host} did not answer ({cause_of(error)}).") from None
    raise Unavailable(f"{host} redirects elsewhere. If the repository has moved, watch its new address.")


def _require_advertisement(reply: httpx2.Response, had_login: bool) -> None:
    status = reply.status_code
    if status in (401, 403) and had_login:
        raise Unavailable(f"The server did not accept the git integration's token (HTTP {status}).")
    if status == 401:
        raise Unavailable(
            "The repository is private or does not exist. Give the watch a git integration with a token for "
            "its host."
        )
    if status == 404:
        raise Unavailable("There is no repository at that address, or the credentials do not reach it.")
    if status != 200:
        raise Unavailable(f"The server answered with HTTP {status}.")
    if not reply.headers.get("content-type", "").startswith(_ADVERTISEMENT):
        raise Unavailable("That address does not answer as a git repository does.")


def _read(reply: httpx2.Response, give_up: float) -> str:
    content = bytearray()
    for piece in reply.iter_bytes():
        content += piece
        if len(content) > _MOST_BYTES or time.monotonic() > give_up:
            raise Unavailable("The list of the repository's refs is too long, or comes too slowly.")
    if not content.endswith(b"0000"):
        raise Unavailable("The list of the repository's refs was cut off.")
    return content.decode(errors="replace")
