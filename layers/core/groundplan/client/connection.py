"""Which platform to talk to, and as whom."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from groundplan.client import logins
from groundplan.client.errors import GroundplanError
from groundplan.domain.base.loopback import is_loopback


class Connection(NamedTuple):
    url: str
    token: str


def user_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "groundplan"


def find_address(url: str | None = None) -> str:
    """A running local platform comes before a login, so that a trial never reaches production by mistake."""
    url = (url or os.environ.get("GROUNDPLAN_URL", "")).strip().rstrip("/").removesuffix("/v1")
    url = url or next((c.url for c in _local()), "") or next(reversed(logins.read(user_folder())), "")
    if not url:
        raise GroundplanError(
            "No platform was found. Start one with `groundplan up`, sign in with `groundplan login URL`, "
            "or set GROUNDPLAN_URL and GROUNDPLAN_TOKEN.",
            "not_configured",
        )
    _check_address(url)
    return url


def find_connection(url: str | None = None, token: str | None = None) -> Connection:
    """A stored token goes to its own platform only."""
    url = find_address(url)
    token = (token or os.environ.get("GROUNDPLAN_TOKEN", "")).strip()
    if not token and (login := logins.read(user_folder()).get(url)) and login.lives:
        token = login.token
    token = token or next((c.token for c in _local() if c.url == url), "")
    if not token:
        raise GroundplanError(
            f"There is no token for {url}. Run `groundplan login`, or set GROUNDPLAN_TOKEN.", "not_configured"
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise GroundplanError(
            "The token holds a space or a stray character. Copy it again.", "not_configured"
        )
    return Connection(url, token)


@contextmanager
def announced(data: Path) -> Iterator[None]:
    """Lets this user's clients find the platform that this process runs on `data`."""
    note = user_folder() / "running" / str(os.getpid())
    with suppress(OSError):
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_bytes(os.fsencode(data.absolute()))
    try:
        yield
    finally:
        with suppress(OSError):
            note.unlink()


def _local() -> Iterator[Connection]:
    """The working folder is never searched: a cloned repository could send secrets anywhere from there."""
    chosen = os.environ.get("GROUNDPLAN_DATA")
    for data in [Path(chosen)] if chosen else _running():
        with suppress(OSError, ValueError, KeyError, TypeError):
            found = json.loads((data / "connection.json").read_bytes())
            yield Connection(str(found["url"]).rstrip("/"), str(found["token"]))


def _running() -> list[Path]:
    """The one started last comes first."""
    alive = []
    for note in (user_folder() / "running").glob("[1-9]*"):
        with suppress(OSError, ValueError):
            os.kill(int(note.name), 0)
            alive.append((note.stat().st_mtime_ns, Path(os.fsdecode(note.read_bytes()))))
    return [data for _, data in sorted(alive, reverse=True)]


def _check_address(url: str) -> None:
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https") or re.search(r"[^!-~]|[@?#]", url):
        raise GroundplanError(
            "The platform's address must look like https://groundplan.example.com.", "not_configured"
        )
    if parts.scheme == "http" and not is_loopback(host):
        raise GroundplanError(f"{url} would carry the token in clear. Use https://.", "not_configured")
