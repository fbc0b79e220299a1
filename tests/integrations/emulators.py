"""Azure, Google and a cluster on loopback: just enough of each to sign in, and their storage emulators."""

import base64
import json
import re
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from gcp_storage_emulator.server import create_server

from groundplan.adapters.tools import toolchain
from support.packages import npm_packages
from support.platform import eventually

TENANT, CLIENT, SUBSCRIPTION = (f"{digit * 8}-0000-0000-0000-000000000000" for digit in "123")
CLIENT_SECRET = "azure-secret-7d41c0b2"
ACCOUNT = "devstoreaccount1"
# Azurite reads a token's claims and not its signature.
_CLAIMS = {"aud": "https://storage.azure.com", "iss": f"https://sts.windows.net/{TENANT}/"}
TOKEN = jwt.encode({**_CLAIMS, "oid": CLIENT, "tid": TENANT, "iat": 1, "nbf": 1, "exp": 2**33}, "dummy" * 8)


@cache
def google_key():
    return rsa.generate_private_key(65537, 2048)


def pem(key):
    encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(encoding, form, serialization.NoEncryption()).decode()


def service_account(url, key=None):
    file = {"type": "service_account", "client_email": "deploy@shop-prod.example.com"}
    return json.dumps({**file, "private_key": pem(key or google_key()), "token_uri": f"{url}/token"})


@contextmanager
def serving(handler, certificate=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class Quiet(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def log_message(self, *_):
        pass


class SignIn(Quiet):
    def do_GET(self):
        status, answer = self.answer(self.path.partition("?")[0], dict(parse_qsl(self.body().decode())))
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def answer(self, path, form):
        if path == f"/{TENANT}/oauth2/v2.0/token":
            if (form["client_id"], form["client_secret"]) == (CLIENT, CLIENT_SECRET):
                return 200, {"access_token": TOKEN}
            return 401, {"error_description": f"AADSTS7000215: {form['client_secret']} is invalid.\r\nTrace"}
        if path == "/token":
            try:
                audience = f"{self.server.url}/token"
                jwt.decode(form["assertion"], google_key().public_key(), ["RS256"], audience=audience)
            except jwt.InvalidTokenError:
                return 400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."}
            return 200, {"access_token": TOKEN}
        if path == "/metadata/endpoints":
            # tofu calls https://ACCOUNT.blob.SUFFIX. After an "@", that is a user's name and an address.
            suffix = f"local@{self.server.blobs.removeprefix('https://')}"
            return 200, {"authentication": {"audiences": [self.server.url]}, "suffixes": {"storage": suffix}}
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Unauthorized"}
        known = {
            f"/subscriptions/{SUBSCRIPTION}": {"subscriptionId": SUBSCRIPTION, "displayName": "Shop"},
            "/v1/projects/shop-prod": {"projectId": "shop-prod", "projectNumber": "4711"},
            "/api": {},
            "/version": {"gitVersion": "v1.34.3"},
            "/apis/authentication.k8s.io/v1/selfsubjectreviews": {"status": {"userInfo": {"username": "ci"}}},
        }
        return (200, known[path]) if path in known else (404, {"error": {"message": "Not found."}})


class Recorder(Quiet):
    """Passes requests on to the simulated AWS, which enforces no policy, and keeps those made to STS."""

    def do_GET(self):
        body = self.body()
        if b"Action=" in body[:2000] and self.path == "/":
            self.server.calls.append(dict(parse_qsl(body.decode())))
        upstream = HTTPConnection(self.server.upstream.removeprefix("http://"))
        upstream.request(
            self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"}
        )
        reply = upstream.getresponse()
        content = reply.read()
        upstream.close()
        self.send_response(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("transfer-encoding", "connection", "date", "server"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_HEAD = do_DELETE = do_GET


@contextmanager
def gcs_emulator():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with create_server("127.0.0.1", port, in_memory=True, default_bucket="states"):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def azurite(folder, certificate):
    node = toolchain.executable("node")
    program = npm_packages(Path(__file__).with_name("azurite")) / "node_modules/azurite/dist/src/blob/main.js"
    options = "--disableTelemetry --inMemoryPersistence --silent --skipApiVersionCheck --oauth basic"
    address = ["--blobHost", "127.0.0.1", "--blobPort", "0"]
    tls = ["--cert", certificate, "--key", certificate.with_suffix(".key")]
    log = folder / "azurite.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [node, program, *options.split(), *address, *tls], cwd=folder, stdout=output, stderr=output
        )

    def listening():
        assert process.poll() is None, log.read_text()
        return re.search(r"listens on (https://127\.0\.0\.1:\d+)\n", log.read_text())

    try:
        yield f"{eventually(listening, 'Azurite')[1]}/{ACCOUNT}"
    finally:
        process.kill()
        process.wait()


def kubeconfig(server, certificate=None, **user):
    cluster = {"server": server}
    if certificate:
        cluster["certificate-authority-data"] = base64.b64encode(certificate.read_bytes()).decode()
    return json.dumps(
        {
            "current-context": "main",
            "contexts": [{"name": "main", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user or {"token": TOKEN}}],
        }
    )
