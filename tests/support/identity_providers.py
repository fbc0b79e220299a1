"""Stand-ins on loopback for four identity providers. Each gives only the claims that its maker documents."""

import base64
import hashlib
import json
import secrets
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt

from support.issuer import new_key

CLIENT_ID = "portal"
# With the characters that HTTP Basic authentication needs encoded.
CLIENT_SECRET = "a:secret+with~odd%characters"


@dataclass
class Person:
    email: str
    groups: list[str] = field(default_factory=list)
    verified: bool = True
    subject: str = field(default_factory=lambda: secrets.token_hex(8))


def cognito(person, scopes):
    token = {"email": person.email, "email_verified": person.verified, "cognito:username": person.subject}
    if person.groups:
        token["cognito:groups"] = person.groups
    return token, {"email": person.email, "email_verified": str(person.verified).lower()}


def entra(person, scopes):
    """With the optional claims `email` and `xms_edov`, and groups. There is never `email_verified`."""
    token = {"email": person.email, "xms_edov": person.verified, "preferred_username": person.email}
    if len(person.groups) > 200:
        token["_claim_names"] = {"groups": "src1"}
    elif person.groups:
        token["groups"] = person.groups
    return token, {"email": person.email}


def okta(person, scopes):
    """The organization's authorization server, whose token is thin when an access token comes with it."""
    token = {"email": person.email, "preferred_username": person.email}
    groups = {"groups": person.groups} if "groups" in scopes else {}
    return token, {**token, "email_verified": person.verified, **groups}


def google(person, scopes):
    claims = {"email": person.email, "email_verified": person.verified}
    return {**claims, "azp": CLIENT_ID}, claims


KINDS = {each.__name__: each for each in (cognito, entra, okta, google)}


class IdentityProvider:
    """Signs in `person` at once. Like Cognito's pages, it remembers them until /logout."""

    def __init__(self):
        self.kind, self.person, self.remembered = "cognito", None, None
        self.userinfo_status, self.userinfo_extra = 200, {}
        self.wants_secret = False
        self._key, self._codes = new_key(), {}
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                status, answer = provider.answer(url.path, dict(parse_qsl(url.query or body)), self.headers)
                self.send_response(status)
                if status == 302:
                    self.send_header("Location", answer)
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def setting(self, kind, **more):
        """For GROUNDPLAN_OIDC."""
        self.kind = kind
        claim = "cognito:groups" if kind == "cognito" else "groups"
        return json.dumps(
            {"url": f"{self.url}/{kind}", "client_id": CLIENT_ID, "groups_claim": claim, **more}
        )

    def answer(self, path, given, headers):
        if path.endswith("openid-configuration"):
            return 200, {
                "issuer": f"{self.url}/{self.kind}",
                "jwks_uri": f"{self.url}/keys",
                **{
                    f"{name}_endpoint": f"{self.url}/oauth2/{name}"
                    for name in ("authorization", "token", "userinfo")
                },
                "scopes_supported": self._scopes,
                "token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"],
            }
        if path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
            return 200, {"keys": [{**key, "kid": "1", "use": "sig"}]}
        if path == "/logout" and given.get("client_id") == CLIENT_ID:
            self.remembered = None
            return 302, given["logout_uri"]
        if path == "/oauth2/authorization":
            return self._authorize(given)
        if path == "/oauth2/token":
            return self._tokens(given, headers.get("Authorization", ""))
        if path == "/oauth2/userinfo":
            person, asked = self._codes[headers["Authorization"].removeprefix("Bearer ")]
            claims = KINDS[self.kind](person, asked["scope"].split())[1]
            return self.userinfo_status, {"sub": person.subject, **claims, **self.userinfo_extra}
        return 404, {}

    @property
    def _scopes(self):
        return ["openid", "email", "profile", *(["groups"] if self.kind == "okta" else [])]

    def _authorize(self, asked):
        if not set(asked["scope"].split()) <= set(self._scopes):
            return 400, {"error": "invalid_scope"}
        self.remembered = self.remembered or self.person
        code = secrets.token_hex(8)
        self._codes[code] = self.remembered, asked
        return 302, f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def _tokens(self, form, authorization):
        person, asked = self._codes[form["code"]]
        basic = base64.b64decode(authorization.removeprefix("Basic ")).decode().split(":")
        if self.wants_secret and list(map(unquote_plus, basic)) != [CLIENT_ID, CLIENT_SECRET]:
            return 401, {"error": "invalid_client"}
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        if (challenge.decode().rstrip("="), form["redirect_uri"]) != (
            asked["code_challenge"],
            asked["redirect_uri"],
        ):
            return 400, {"error": "invalid_grant"}
        issuer = f"{self.url}/{self.kind}"
        claims = {
            "iss": issuer.removeprefix("http://") if self.kind == "google" else issuer,
            "aud": CLIENT_ID,
            "sub": person.subject,
            "exp": time.time() + 900,
            "nonce": asked["nonce"],
            **KINDS[self.kind](person, asked["scope"].split())[0],
        }
        return 200, {
            "id_token": jwt.encode(claims, self._key, "RS256", {"kid": "1"}),
            "access_token": form["code"],
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
