"""Signing in and out, for the browser and for the CLI."""

import re
from urllib.parse import quote, unquote

from groundplan.domain.base.errors import Invalid, Refusal, Unauthenticated
from groundplan.services import access
from groundplan.services.identity import sessions, tokens
from groundplan.services.platform import platform
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply, redirect

pages = Pages("open")

_ATTEMPT_SECONDS = 900
_SECRET_CHARACTERS = 43


def _on_this_site(address: str) -> str:
    """A browser reads `//host` and `/\\host` as another site."""
    return address if re.fullmatch(r"/(?![/\\])[!-~]{0,1000}", address) else "/"


def _attempt_cookie(state: str) -> str:
    """One for each attempt, so that two tabs can sign in at once."""
    return "attempt-" + re.sub(r"[^0-9a-f]", "", state)[:8]


def _enter(session: str, to: str) -> Reply:
    return redirect(to).set_cookie("session", session, int(sessions.SESSION.total_seconds()))


def _is_signed_in(request: Request) -> bool:
    try:
        return bool(request.sign_in())
    except Unauthenticated:
        return False


@pages.get("/auth/sign-in")
def welcome(request: Request) -> Reply:
    to = _on_this_site(request.query["next"])
    if _is_signed_in(request):
        return redirect(to)
    return render(request, "auth/sign_in.html", to=to, has_provider=bool(platform().deployment.oidc))


@pages.get("/auth/start")
def start(request: Request) -> Reply:
    # Imported here because its libraries are slow to load, and only the provider's two steps need them.
    from groundplan.services.identity import sign_in

    address, state, secret = sign_in.begin(platform())
    kept = f"{secret}.{quote(_on_this_site(request.query['next']))}"
    return redirect(address).set_cookie(_attempt_cookie(state), kept, _ATTEMPT_SECONDS)


@pages.get("/auth/callback")
def callback(request: Request) -> Reply:
    from groundplan.services.identity import sign_in

    query, cookie = request.query, _attempt_cookie(request.query["state"])
    secret, _, to = request.cookie(cookie).partition(".")
    if query["error"]:
        # Without the cookie anyone could have written the address, and so the words on this page.
        reason = f": {(query['error_description'] or query['error'])[:300].rstrip('.')}" if secret else ""
        raise Unauthenticated(f"The identity provider did not sign you in{reason}.")
    session = sign_in.finish(platform(), secret, query["state"], query["code"])
    return _enter(session, _on_this_site(unquote(to))).set_cookie(cookie, "", 0)


@pages.post("/auth/sign-out", "signed_in")
def sign_out(request: Request) -> Reply:
    assert request.caller.token is not None
    tokens.revoke(platform(), request.caller, request.caller.token.id)
    reply = redirect("/auth/sign-in", "You are signed out.")
    if url := _provider_sign_out():
        # The pages' `form-action` policy would stop a redirect from this form to another site.
        reply = render(request, "auth/signing_out.html", url=url)
        reply.headers["Refresh"] = f"0; url={url}"
    return reply.set_cookie("session", "", 0)


def _provider_sign_out() -> str | None:
    if not platform().deployment.oidc:
        return None
    from groundplan.services.identity import sign_in

    try:
        return sign_in.sign_out_url(platform())
    except Refusal:
        # The session here has ended, and a provider that does not answer must not hide that.
        return None


@pages.post("/auth/links")
def new_link(request: Request) -> Reply:
    caller = access.authenticate(platform(), request.headers.get("authorization", "").removeprefix("Bearer "))
    return json_reply({"url": sessions.link(platform(), caller)}, 201)


@pages.get("/auth/links/<secret>")
def follow_link(request: Request, secret: str) -> Reply:
    if request.method == "HEAD":
        return Reply()
    try:
        return _enter(sessions.follow_link(platform(), secret), "/")
    except Unauthenticated:
        if _is_signed_in(request):
            return redirect("/")
        raise


@pages.post("/auth/cli")
def collect_cli_token(request: Request) -> Reply:
    """The CLI asks until a person has confirmed."""
    if len(secret := request.form["secret"]) < _SECRET_CHARACTERS:
        raise Invalid.field("secret", f"Use at least {_SECRET_CHARACTERS} random characters.")
    if issued := sessions.collect_cli_token(platform(), secret):
        return json_reply(issued.model_dump(mode="json"), 201)
    challenge = sessions.challenge_of(secret)
    url = f"{platform().deployment.public_url}/auth/cli/{challenge}"
    return json_reply({"url": url, "code": sessions.cli_code(platform(), challenge)}, 202)


@pages.get("/auth/cli/<challenge>", "signed_in")
def ask_for_code(request: Request, challenge: str) -> Reply:
    return render(request, "auth/cli.html", days=sessions.CLI_TOKEN.days)


@pages.post("/auth/cli/<challenge>", "signed_in")
def confirm_code(request: Request, challenge: str) -> Reply:
    try:
        sessions.confirm_cli(platform(), request.caller, challenge, request.form["code"])
    except Invalid as refusal:
        return render(request, "auth/cli.html", refusal, days=sessions.CLI_TOKEN.days)
    return render(request, "auth/cli_done.html")
