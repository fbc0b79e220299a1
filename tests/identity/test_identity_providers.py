"""Signing in with what Cognito, Entra, Okta and Google document."""

from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from groundplan.adapters import aws
from groundplan.domain.base.errors import Conflict, Unauthenticated, Unavailable
from groundplan.services.identity import sign_in
from support import toy
from support.api import Api
from support.browser import chromium, new_page, press
from support.identity_providers import CLIENT_SECRET, KINDS, IdentityProvider, Person
from support.memory import MemoryPlatform
from support.platform import LocalPlatform, http_client

SECRET_ARN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:client-AbCdEf"


@pytest.fixture(scope="module")
def provider():
    with IdentityProvider() as running:
        yield running


@pytest.fixture
def secrets():
    # As `echo` would have stored it.
    return {SECRET_ARN: {"SecretString": CLIENT_SECRET + "\n"}}


@pytest.fixture(params=KINDS)
def api(request, provider, secrets):
    provider.wants_secret = True
    with MemoryPlatform(oidc=provider.setting(request.param, client_secret_arn=SECRET_ARN)) as memory:
        aws._clients["secretsmanager"] = SimpleNamespace(get_secret_value=lambda SecretId: secrets[SecretId])
        yield Api(memory)


def signed_in(api, provider, person, userinfo_status=200, **userinfo_extra):
    """Plays the browser, and gives the principal that the session belongs to."""
    provider.person, provider.remembered = person, None
    provider.userinfo_status, provider.userinfo_extra = userinfo_status, userinfo_extra
    url, _, cookie = sign_in.begin(api.platform.services)
    back = dict(parse_qsl(urlsplit(http_client().get(url).headers["location"]).query))
    session = sign_in.finish(api.platform.services, cookie, back["state"], back["code"])
    return Api(api.platform, session).get("me")


def test_an_approver_who_signs_in_gets_their_groups_and_approval_mail(api, provider):
    me = signed_in(api, provider, Person("approver@example.com", ["owners"]))
    has_groups = provider.kind != "google"
    assert (me["name"], me["email"]) == ("approver", "approver@example.com")
    assert me["groups"] == (["owners"] if has_groups else [])

    grantee = {"group": "owners"} if has_groups else {"principal": "approver"}
    api.post("grants", {**grantee, "role": "owner", "scope": "organization"})
    api.plan(api.create(api.template(toy.source())))
    assert ["approver@example.com"] in [each["Destination"]["ToAddresses"] for each in api.platform.mail.sent]


def test_only_a_verified_address_leads_to_the_principal_that_has_it(api, provider):
    address = "invited@example.com"
    invited = api.person("admin", email=address)
    assert signed_in(api, provider, Person(address, verified=False))["role"] is None
    # The flag in the user information vouches for its own address, not for the token's.
    other = {"email": "other@example.com", "email_verified": True}
    assert signed_in(api, provider, Person(address, verified=False), **other)["role"] is None
    assert signed_in(api, provider, Person(address))["name"] == invited.name


def test_user_information_must_be_about_the_same_person(api, provider):
    with pytest.raises(Unauthenticated, match="about somebody else"):
        signed_in(api, provider, Person("one@example.com"), sub="somebody else")


def test_only_okta_cannot_do_without_its_user_information(api, provider):
    person = Person("one@example.com", [f"group-{number}" for number in range(201)])
    if provider.kind == "okta":
        with pytest.raises(Unavailable):
            signed_in(api, provider, person, 503)
    else:
        assert signed_in(api, provider, person, 503)["email"] == person.email


def test_a_wrong_client_secret_is_named(api, provider, secrets):
    secrets[SECRET_ARN] = {"SecretString": "wrong"}
    with pytest.raises(Conflict, match="does not accept the client id and secret"):
        signed_in(api, provider, Person("one@example.com"))


def test_a_companys_own_provider_keeps_its_session(api, provider):
    assert (sign_in.sign_out_url(api.platform.services) is None) == (provider.kind != "cognito")


@pytest.mark.slow
def test_after_signing_out_cognito_asks_who_is_there(provider, tmp_path):
    provider.wants_secret, provider.userinfo_status, provider.userinfo_extra = False, 200, {}
    setting = provider.setting("cognito")
    with LocalPlatform(tmp_path / "data", GROUNDPLAN_OIDC=setting) as platform, chromium() as browser:
        page = new_page(browser, platform.url)
        page.goto("/")
        provider.remembered = None
        for name in ("first", "second"):
            provider.person = Person(f"{name}@example.com")
            press(page, "Continue with single sign-on")
            page.get_by_label(f"Account of {name}").click()
            press(page, "Sign out")
            expect(page.get_by_text("Continue with single sign-on")).to_be_visible()
