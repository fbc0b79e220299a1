"""The program that plans and applies: a build of OpenTofu or of Terraform."""

import re
from typing import Literal
from urllib.parse import urlsplit

from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.base.model import Model

Release = tuple[int, ...]

VERSION = r"^\d{1,3}\.\d{1,3}\.\d{1,3}$"
SHA256 = r"^[0-9a-f]{64}$"
# Older releases refuse `-var-file` on `show` and the `state` commands, which the runner passes.
OLDEST_OPENTOFU = (1, 8)
TOO_OLD = "Groundplan runs OpenTofu 1.8 or newer."


def release_of(version: str) -> Release:
    return tuple(map(int, version.split(".")))


def build_fault(version: str | None, url: str | None, sha256: str | None) -> str | None:
    """What is wrong with this way to name a build of OpenTofu. Naming none is allowed."""
    if bool(url) != bool(sha256) or (url and version):
        return "OpenTofu takes either an exact `version`, or the `url` and `sha256` of a build."
    if version and not re.fullmatch(VERSION, version):
        return "OpenTofu's `version` must be exact, such as 1.11.5."
    if sha256 and not re.fullmatch(SHA256, sha256):
        return "A `sha256` has 64 hexadecimal digits, in lower case."
    if version and release_of(version) < OLDEST_OPENTOFU:
        return TOO_OLD
    return url_fault(url) if url else None


def url_fault(url: str) -> str | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return "The `url` is not a valid address."
    if not parts.hostname or parts.scheme not in (
        ("https", "http") if is_loopback(parts.hostname) else ("https",)
    ):
        return "The `url` must begin with https://."
    if parts.username or parts.password:
        return "The `url` may not hold a user name or password."
    return None


class Engine(Model):
    """With neither `version` nor `url`, it is the OpenTofu that comes with the runner."""

    name: Literal["opentofu", "terraform"] = "opentofu"
    # Beside `url`, it is what that build said of itself.
    version: str | None = None
    url: str | None = None
    sha256: str | None = None
    # The template's version names no build, so another may replace this one if the module excludes it.
    is_default: bool = False

    @property
    def product(self) -> str:
        return "OpenTofu" if self.name == "opentofu" else "Terraform"

    @property
    def title(self) -> str:
        return f"{self.product} {self.version}" if self.version else self.product

    def is_before(self, *release: int) -> bool:
        return self.version is not None and release_of(self.version) < release
