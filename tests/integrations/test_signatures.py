"""The signatures that we build by hand are the ones that Google's and Microsoft's libraries build."""

import base64
import json
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from azure.storage.blob import UserDelegationKey
from azure.storage.blob._shared_access_signature import BlobSharedAccessSignature
from google.cloud.storage._signing import generate_signed_url_v4
from google.cloud.storage.blob import _quote
from google.oauth2.service_account import Credentials

from groundplan.adapters.clouds.azure import AzurePrincipal
from groundplan.adapters.clouds.google import GoogleAccount
from groundplan.adapters.state_backends.azure import AzureStateFile
from groundplan.adapters.state_backends.files import ATTACHMENT, DOWNLOAD_SECONDS
from groundplan.adapters.state_backends.gcs import GcsStateFile
from groundplan.domain.integrations.kinds import AzureConfig, AzureSecrets, GoogleConfig, GoogleSecrets
from groundplan.domain.storages import AzureBlobConfig, GcsConfig
from integrations import emulators

KEYS = ["app.tfstate", "team a/é+1~(x).tfstate"]
DELEGATION = {
    "Oid": emulators.CLIENT,
    "Tid": emulators.TENANT,
    "Start": "2026-01-01T00:00:00Z",
    "Expiry": "2026-01-02T00:00:00Z",
    "Service": "b",
    "Version": "2020-12-06",
}
SECRET = base64.b64encode(b"dummy delegation key").decode()


class Clouds(emulators.Quiet):
    """Has every file, and gives a dummy token and a dummy delegation key."""

    def do_GET(self):
        self.server.forms.append(dict(parse_qsl(self.body().decode())))
        answer = json.dumps({"access_token": "dummy", "generation": "17"})
        if "userdelegationkey" in self.path:
            fields = "".join(f"<Signed{name}>{value}</Signed{name}>" for name, value in DELEGATION.items())
            answer = f"<UserDelegationKey>{fields}<Value>{SECRET}</Value></UserDelegationKey>"
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.encode())

    do_POST = do_HEAD = do_GET


@pytest.fixture(scope="module")
def clouds():
    with emulators.serving(Clouds) as server:
        server.forms = []
        yield server


@pytest.fixture
def google(clouds):
    secrets = GoogleSecrets(service_account_key=emulators.service_account(clouds.url))
    theirs = Credentials.from_service_account_info(json.loads(secrets.service_account_key))
    return GoogleAccount("google", GoogleConfig(project="shop-prod", endpoint=clouds.url), secrets), theirs


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("version", [None, "17"])
def test_a_signed_url_is_googles(clouds, google, key, version):
    account, credentials = google
    file = GcsStateFile(GcsConfig(bucket="states", endpoint=clouds.url), key, account)
    ours = file.download_url(version)

    assert ours == generate_signed_url_v4(
        credentials,
        resource=f"/states/{_quote(key, safe=b'/~')}",
        expiration=timedelta(seconds=DOWNLOAD_SECONDS),
        api_access_endpoint=clouds.url,
        generation=version,
        response_disposition=ATTACHMENT,
        _request_timestamp=query_of(ours)["X-Goog-Date"],
    )


def test_the_assertion_that_asks_for_a_token_has_googles_claims(clouds, google):
    account, credentials = google
    account.token("devstorage.read_write")
    scoped = credentials.with_scopes(["https://www.googleapis.com/auth/devstorage.read_write"])

    def claims(assertion):
        found = jwt.decode(assertion, emulators.google_key().public_key(), ["RS256"], {"verify_aud": False})
        return found["iss"], found["scope"], found["exp"] - found["iat"], sorted(found)

    assert claims(clouds.forms[-1]["assertion"]) == claims(scoped._make_authorization_grant_assertion())


@pytest.fixture
def azure(clouds):
    """Opens a state file, and signs as Microsoft's library does for the version of the API that we use."""
    ids = {"tenant_id": emulators.TENANT, "client_id": emulators.CLIENT}
    config = AzureConfig(**ids, subscription_id=emulators.SUBSCRIPTION, endpoint=clouds.url)
    principal = AzurePrincipal("azure", config, AzureSecrets(client_secret=emulators.CLIENT_SECRET))
    place = AzureBlobConfig(storage_account_name="shop", container_name="states", endpoint=clouds.url)
    delegation = UserDelegationKey()
    for name, value in DELEGATION.items():
        setattr(delegation, f"signed_{name.lower()}", value)
    delegation.value = SECRET
    signer = BlobSharedAccessSignature("shop", user_delegation_key=delegation)
    signer.x_ms_version = "2020-12-06"
    return lambda key: AzureStateFile(place, key, principal), signer


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("snapshot", [None, "2026-01-01T10:00:00.1234567Z"])
def test_the_signature_of_a_download_is_microsofts(azure, key, snapshot):
    file, signer = azure
    ours = query_of(file(key).download_url(snapshot))
    assert ours.pop("snapshot", None) == snapshot
    limits = {"start": ours["st"], "expiry": ours["se"], "protocol": "https"}
    theirs = signer.generate_blob(
        "states", key, snapshot=snapshot, permission="r", content_disposition=ATTACHMENT, **limits
    )
    assert ours == dict(parse_qsl(theirs))


@pytest.mark.parametrize("permissions", ["rl", "rwl"])
def test_the_signature_of_a_container_is_microsofts(azure, permissions):
    file, signer = azure
    ours = dict(parse_qsl(file(KEYS[0]).signature(permissions, 3600)))
    limits = {"start": ours["st"], "expiry": ours["se"], "protocol": "https"}
    assert ours == dict(parse_qsl(signer.generate_container("states", permission=permissions, **limits)))
