"""Requests and replies."""

import base64
import hmac
import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, Refusal, TooLarge, Unauthenticated
from groundplan.domain.base.model import Json
from groundplan.domain.identity.principals import Caller
from groundplan.services import access
from groundplan.services.events import refusals
from groundplan.services.platform import platform

# Percent-encoding triples a body, and Lambda takes 6 MB after base64.
_BODY_BYTES = 4 * limits.MB
_FIELDS = 20_000


class Fields(dict[str, str]):
    """A query or a form. A name that was not sent reads as empty, and one sent twice as its last value."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.pairs = list(pairs)
        super().__init__(self.pairs)

    def __missing__(self, name: str) -> str:
        return ""

    def all(self, name: str) -> list[str]:
        return [value for each, value in self.pairs if each == name]

    @classmethod
    def parse(cls, data: bytes) -> "Fields":
        try:
            return cls(parse_qsl(data.decode(), True, errors="strict", max_num_fields=_FIELDS))
        except ValueError:
            raise Invalid(f"The request is not UTF-8, or has more than {_FIELDS:,} fields.") from None


class Request:
    def __init__(self, event: dict[str, Any]) -> None:
        self.event = event
        self.method: str = event["requestContext"]["http"]["method"]
        self.path: str = event["rawPath"]
        self.headers: dict[str, str] = {k.lower(): v for k, v in (event.get("headers") or {}).items()}
        # The path as its page declares it. Only this is logged, since a path may hold a link's token.
        self.route = "unknown"
        self.signed_in: Caller | None = None

    @cached_property
    def body(self) -> bytes:
        """Exactly as it was sent."""
        text = self.event.get("body") or ""
        data = base64.b64decode(text) if self.event.get("isBase64Encoded") else text.encode(errors="replace")
        if len(data) > _BODY_BYTES:
            raise TooLarge(f"The form has {len(data):,} bytes, and may have {_BODY_BYTES:,}.")
        return data

    @cached_property
    def query(self) -> Fields:
        return Fields.parse((self.event.get("rawQueryString") or "").encode(errors="replace"))

    @cached_property
    def form(self) -> Fields:
        return Fields.parse(self.body)

    @property
    def address(self) -> str:
        query = self.event.get("rawQueryString")
        return f"{self.path}?{query}" if query else self.path

    @property
    def wants_json(self) -> bool:
        return self.headers.get("accept", "").startswith("application/json")

    def cookie(self, name: str) -> str:
        sent = dict(each.partition("=")[::2] for each in self.event.get("cookies") or [])
        return str(sent.get(cookie_name(name), ""))

    def sign_in(self) -> Caller:
        caller = access.authenticate(platform(), self.cookie("session"))
        if not caller.token or caller.token.kind != "session":
            raise Unauthenticated("Sign in first.")
        self.signed_in = caller
        return caller

    @property
    def caller(self) -> Caller:
        return self.signed_in or self.sign_in()

    def audit_refusal(self, refusal: Refusal) -> None:
        """The handler calls this for a reply's refusal. A page calls it for one that it only mentions."""
        if self.signed_in:
            refusals.record(platform(), self.signed_in, f"{self.method} {self.route}", refusal)

    def csrf_token(self, salt: str = "") -> str:
        """Salted, so that the size of a compressed page tells nothing about it."""
        salt = salt or secrets.token_hex(8)
        return f"{salt}.{hmac.new(self.cookie('session').encode(), salt.encode(), 'sha256').hexdigest()}"

    @property
    def has_csrf_token(self) -> bool:
        sent = self.headers.get("x-csrf-token") or self.form["csrf"]
        return hmac.compare_digest(sent.encode(), self.csrf_token(sent.partition(".")[0]).encode())


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: dict[str, str] = field(default_factory=dict)
    cookies: list[str] = field(default_factory=list)
    # What the page tells the caller was refused, for the audit log.
    refusal: Refusal | None = None

    def set_cookie(self, name: str, value: str, seconds: int) -> "Reply":
        """With 0 seconds it removes the cookie."""
        secure = "; Secure" if is_secure() else ""
        self.cookies.append(
            f"{cookie_name(name)}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}"
        )
        return self


def content_security_policy(*form_targets: str) -> str:
    """`form_targets` are the other sites to which a page's form may be sent."""
    targets = " ".join(["'self'", *form_targets])
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        f"form-action {targets}; base-uri 'none'; frame-ancestors 'none'"
    )


def is_secure() -> bool:
    return platform().deployment.public_url.startswith("https:")


def cookie_name(name: str) -> str:
    """A browser shares a host's cookies among its ports, so each local platform names its own."""
    if is_secure():
        return f"__Host-{name}"
    return f"groundplan-{urlsplit(platform().deployment.public_url).port}-{name}"


def redirect(to: str, notice: str = "") -> Reply:
    """The next page shows the notice once."""
    reply = Reply(status=303, headers={"Location": to})
    if notice:
        reply.set_cookie("notice", base64.urlsafe_b64encode(notice[:500].encode()).decode(), 30)
    return reply


def json_reply(value: Json, status: int = 200) -> Reply:
    return Reply(json.dumps(value), status, "application/json")


def address(path: str, query: Mapping[str, object] | None = None, **more: object) -> str:
    """Leaves out what is empty."""
    kept = {name: value for name, value in {**(query or {}), **more}.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(kept, doseq=True)}" if kept else path
