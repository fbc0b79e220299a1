"""Making a GitHub App from a manifest: the browser posts it to GitHub, and comes back with a code."""

import base64
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

from pydantic import Field

from groundplan.adapters.git_hosts import github
from groundplan.domain.base.errors import Forbidden
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.identity.principals import Caller
from groundplan.services.platform import Platform
from groundplan.services.repositories import hosts
from groundplan.wire.common import Slug
from groundplan.wire.repositories import GitHostView, NewGitHost

RETURN_PATH = "/admin/git-hosts/_created"
# As long as GitHub's code lasts.
_LIFE = timedelta(hours=1)
_PURPOSE = "github-app"


class NewApp(Body):
    name: Slug
    url: str = Field(default="https://github.com", max_length=500)
    # Without one, the App belongs to the person's own account.
    organization: Slug | None = None


class Registration(NamedTuple):
    url: str
    manifest: dict[str, Json]


class _State(Model):
    """It is signed, so that nobody can lead an owner into adding somebody else's App."""

    name: str
    url: str
    owner: str
    made_at: datetime


def begin(platform: Platform, caller: Caller, new: NewApp) -> Registration:
    caller.require("owner", "add a git host")
    url = hosts.checked_url(platform, new.url)
    hosts.require_free(platform, new.name)
    state = _State(name=new.name, url=url, owner=caller.name, made_at=now())
    text = base64.urlsafe_b64encode(state.model_dump_json().encode()).decode()
    signed = f"{text}.{platform.keyring.signature(_PURPOSE, text, state.made_at)}"
    home = platform.deployment.public_url
    webhook_url = None if platform.deployment.local else hosts.webhook_url(platform, new.name)
    return Registration(
        f"{github.registration_url(url, new.organization)}?{urlencode({'state': signed})}",
        github.manifest(home, home + RETURN_PATH, webhook_url),
    )


def finish(platform: Platform, caller: Caller, code: str, signed: str) -> GitHostView:
    caller.require("owner", "add a git host")
    state = _verified(platform, caller, signed)
    hosts.require_free(platform, state.name)
    with hosts.refusing("code"):
        # GitHub gives the key only once, so nothing else may fail before it is stored.
        credentials, secret, identity = github.GitHub(state.url, {}).convert_manifest(code)
    new = NewGitHost(name=state.name, kind="github", url=state.url, credentials={}, webhook_secret=secret)
    return hosts.keep(platform, caller, new, state.url, credentials, identity)


def _verified(platform: Platform, caller: Caller, signed: str) -> _State:
    refusal = Forbidden("You did not begin this App's set-up here within the last hour. Begin it again.")
    text, _, signature = signed.partition(".")
    try:
        state = _State.model_validate_json(base64.urlsafe_b64decode(text))
        is_current = now() - state.made_at < _LIFE
    except (ValueError, TypeError):
        raise refusal from None
    if not (
        is_current
        and state.owner == caller.name
        and platform.keyring.verify(_PURPOSE, text, state.made_at, signature)
    ):
        raise refusal
    return state
