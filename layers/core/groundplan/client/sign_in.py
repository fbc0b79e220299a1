"""The portal's side doors: signing the CLI in through a browser, and a browser in through the CLI."""

import secrets
import ssl
import time
from collections.abc import Callable

import httpx2

from groundplan.client.connection import Connection
from groundplan.client.errors import GroundplanError
from groundplan.client.logins import Login
from groundplan.client.replies import read_problem, read_reply
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.base.model import Model

_WAIT_SECONDS = 600
_PAUSE_SECONDS = 1.5


class _Address(Model):
    url: str
    code: str = ""


def _post(url: str, path: str, token: str = "", **form: str) -> httpx2.Response:
    address = httpx2.URL(url)
    headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    trusted = address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        with httpx2.Client(timeout=40, trust_env=not is_loopback(address.host), verify=trusted) as http:
            reply = http.post(url + path, data=form, headers=headers)
    except httpx2.RequestError as error:
        raise GroundplanError(
            f"Cannot reach {url}: {error}. Check that it is running.", "unreachable"
        ) from None
    if not reply.is_success:
        raise read_problem(reply)
    return reply


def portal_link(connection: Connection) -> str:
    """Only a local platform gives one."""
    return read_reply(_Address, _post(connection.url, "/auth/links", connection.token)).url


def log_in(url: str, prompt: Callable[[str, str], None]) -> Login:
    """`prompt` is given the page to open and the code to type there."""
    secret, give_up = secrets.token_urlsafe(32), time.monotonic() + _WAIT_SECONDS
    first = read_reply(_Address, _post(url, "/auth/cli", secret=secret))
    prompt(first.url, first.code)
    while time.monotonic() < give_up:
        time.sleep(_PAUSE_SECONDS)
        try:
            reply = _post(url, "/auth/cli", secret=secret)
        except GroundplanError as error:
            if error.status is None or error.status == 429 or error.status >= 500:
                continue
            raise
        if reply.status_code == 201:
            return read_reply(Login, reply)
    raise GroundplanError("Nobody typed the code within 10 minutes. Run the command again.", "timeout")
