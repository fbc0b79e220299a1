"""The portal in Chromium, and an identity provider to sign in at."""

import base64
import hashlib
import io
import json
import os
import re
import shutil
import threading
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import httpx2
from playwright.sync_api import expect, sync_playwright
from werkzeug import Request, Response
from werkzeug.serving import make_server

from groundplan.client.connection import Connection
from groundplan.client.sign_in import portal_link
from support.platform import http_client

# The limit only ends a test that would hang.
PATIENCE = 180_000
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
PHONE = {"width": 390, "height": 844}
WIDE = {"width": 1280, "height": 900}


def find_chromium():
    """None leaves the choice to Playwright, which takes its own build."""
    names = filter(None, (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"))
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        yield browser
        browser.close()


def new_page(browser, url, **options):
    """A page with cookies of its own. `page.complaints` collects what the portal logs to the console."""
    context = browser.new_context(base_url=url, **{"viewport": WIDE, **options})
    context.set_default_timeout(PATIENCE)
    page = context.new_page()
    page.complaints = []

    def note(message):
        if message.type in ("error", "warning") and page.url.startswith(url):
            page.complaints.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: page.complaints.append(str(error)))
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def link_for(api):
    return portal_link(Connection(api.platform.url, api.token))


def signed_in(browser, api, **options):
    page = new_page(browser, api.platform.url, **options)
    page.goto(link_for(api))
    return page


def press(page, name):
    """The button or link of exactly that name."""
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).first.click()


def serious_violations(page):
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page).response["violations"]
    return [
        (each["id"], [node["html"][:200] for node in each["nodes"][:3]])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]


class Visitor:
    """The portal over plain HTTP, for what needs no browser."""

    def __init__(self, url, http=None):
        self.http = http or http_client()
        self.http.base_url, self.http.follow_redirects = url, True
        self.get = self.http.get

    @classmethod
    def of(cls, api):
        """Also on the in-memory platform."""
        visitor = cls(api.platform.url, getattr(api.platform, "http_client", http_client)())
        link = visitor.http.post("/auth/links", headers={"Authorization": f"Bearer {api.token}"})
        visitor.get(link.json()["url"])
        return visitor

    def post(self, path, **fields):
        token = re.search(r'<meta name="csrf" content="([^"]+)"', self.get("/catalogue").text)[1]
        return self.http.post(path, data={"csrf": token, **fields})


class IdentityProvider:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.setting = json.dumps({"url": self.url, "client_id": "groundplan"})

    def know(self, subject, **claims):
        httpx2.put(f"{self.url}/users/{subject}", json=claims, trust_env=False).raise_for_status()


def _with_pkce(app):
    """The mock ignores PKCE and wants a client secret. This checks the one and supplies the other."""
    challenges = {}

    @Request.application
    def serve(request):
        if request.path == "/oauth2/token":
            request.environ["wsgi.input"] = io.BytesIO(request.get_data())
            proof = hashlib.sha256(request.form["code_verifier"].encode()).digest()
            if challenges.pop(request.form["code"], None) != base64.urlsafe_b64encode(proof).decode()[:-1]:
                return Response('{"error": "invalid_grant"}', 400)
            request.environ["HTTP_AUTHORIZATION"] = "Basic " + base64.b64encode(b"groundplan:none").decode()
        reply = Response.from_app(app, request.environ)
        for code in parse_qs(urlsplit(reply.headers.get("location", "")).query).get("code", []):
            challenges[code] = request.args["code_challenge"]
        return reply

    return serve


@contextmanager
def identity_provider():
    import oidc_provider_mock

    app = _with_pkce(oidc_provider_mock.app(require_nonce=True))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield IdentityProvider(server.server_port)
    finally:
        server.shutdown()
