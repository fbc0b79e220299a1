"""Sending a Standard Webhook to an address that a user chose."""

import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address
from urllib.parse import urlsplit

from standardwebhooks import Webhook

from groundplan.adapters.network_errors import cause_of
from groundplan.domain.base.ids import now
from groundplan.domain.notifications.deliveries import Gone, Undelivered
from groundplan.domain.notifications.webhook_targets import PRIVATE, may_reach

SECONDS = 15
_CONNECT_SECONDS = 4
_LONGEST_WAIT = 900


def seconds_to_wait(retry_after: str | None) -> int | None:
    text = (retry_after or "").strip()
    return max(1, min(int(text[:9]), _LONGEST_WAIT)) if text.isascii() and text.isdigit() else None


def send(url: str, secret: str, id: str, body: str, *, local: bool) -> str:
    moment = now()
    headers = {
        "content-type": "application/cloudevents+json; charset=utf-8",
        "user-agent": "Groundplan",
        "webhook-id": id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": Webhook(secret).sign(id, moment, body),
    }
    try:
        status, retry_after = _post(url, headers, body.encode(), local)
    except (OSError, HTTPException, ValueError) as error:
        raise Undelivered(f"The receiver did not answer: {cause_of(error)}.") from None
    if status == 410:
        raise Gone("HTTP 410", final=True)
    if 300 <= status < 400:
        raise Undelivered(f"HTTP {status}. Redirects are not followed: subscribe with the new address.")
    if not 200 <= status < 300:
        raise Undelivered(
            f"HTTP {status}", wait=seconds_to_wait(retry_after) if status in (429, 503) else None
        )
    return f"HTTP {status}"


def _post(url: str, headers: dict[str, str], body: bytes, local: bool) -> tuple[int, str | None]:
    """Opens the socket itself, so that the address connected to is the one that was checked."""
    parts, started = urlsplit(url), time.monotonic()
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    with ExitStack() as held:
        line = held.enter_context(_connect(_addresses(host, port, local), port))
        line.settimeout(SECONDS)
        # A socket's timeout starts again with each byte, so a receiver could trickle its answer for ever.
        guard = threading.Timer(
            SECONDS - (time.monotonic() - started), _cut, [held.enter_context(line.dup())]
        )
        guard.daemon = True
        guard.start()
        held.callback(guard.cancel)
        if parts.scheme == "https":
            line = held.enter_context(_tls().wrap_socket(line, server_hostname=host))
        http = HTTPConnection(host, port)
        http.sock = line
        path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        http.request("POST", path, body, {"host": parts.netloc, "connection": "close", **headers})
        reply = held.enter_context(http.getresponse())
        return reply.status, reply.getheader("retry-after")


def _addresses(host: str, port: int, local: bool) -> list[str]:
    answers = sorted(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda each: each[0])
    found = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    if not all(may_reach(ip_address(address), local) for address in found):
        raise Undelivered(PRIVATE, final=True)
    return found


def _connect(addresses: list[str], port: int) -> socket.socket:
    *others, last = addresses[:3]
    for address in others:
        with suppress(OSError):
            return socket.create_connection((address, port), _CONNECT_SECONDS)
    return socket.create_connection((last, port), _CONNECT_SECONDS)


def _cut(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
