"""Git hosts. Whoever controls one can say who wrote a change, so only owners manage them."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from groundplan.adapters.git_hosts import KINDS, host_class
from groundplan.adapters.git_hosts.base import HostError, Identity
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Faults, Invalid, NotFound, did_you_mean
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import FieldChange, differences, event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.integrations import configs
from groundplan.domain.notifications import webhook_targets
from groundplan.domain.repositories.git_host import GIT_HOSTS, WEBHOOK_PATH, GitHost
from groundplan.domain.repositories.repository import REPOSITORIES_AT
from groundplan.services import access, suggestions
from groundplan.services.platform import Platform
from groundplan.wire.repositories import GitHostChange, GitHostView, NewGitHost


def view(platform: Platform, host: GitHost) -> GitHostView:
    return GitHostView(
        **host.model_dump(include={"kind", "url", "account", "install_url", "created_at"}),
        name=host.id,
        webhook_url=webhook_url(platform, host.id),
    )


def webhook_url(platform: Platform, name: str) -> str:
    return platform.deployment.public_url + WEBHOOK_PATH.format(name)


def find(platform: Platform, name: str) -> GitHost:
    if (host := platform.store.get(GitHost, name)) is None:
        raise NotFound(suggestions.unknown(platform, "git host", name, GIT_HOSTS))
    return host


def read(platform: Platform, caller: Caller, name: str) -> GitHostView:
    access.require_member(platform, caller)
    return view(platform, find(platform, name))


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[GitHostView]:
    access.require_member(platform, caller)
    return platform.store.page(GitHost, GIT_HOSTS, limit, cursor).show(lambda each: view(platform, each))


@contextmanager
def refusing(field: str) -> Iterator[None]:
    """What the host refuses is a fault of that field. If it only fails to answer, nothing is at fault."""
    try:
        yield
    except HostError as error:
        if error.status is not None and error.status < 500:
            raise Invalid.field(field, error.detail) from None
        raise
    except (LookupError, TypeError):
        raise Invalid.field(field, "The host does not answer as its kind does.") from None


def checked_url(platform: Platform, url: str) -> str:
    url = url.strip().rstrip("/")
    if fault := webhook_targets.fault(url, platform.deployment.local):
        raise Invalid.field("url", fault.partition(" Check the webhook")[0])
    if "?" in url or "#" in url:
        raise Invalid.field("url", 'Leave out the part from "?" or "#".')
    return url


def require_free(platform: Platform, name: str) -> None:
    if platform.store.get(GitHost, name):
        raise Conflict(f'A git host is already named "{name}". Choose another name.', code="name_taken")


def _tried(platform: Platform, kind: str, url: str, given: dict[str, str]) -> tuple[dict[str, str], Identity]:
    """The credentials as they are stored, and whom the host takes them for."""
    faults, cls = Faults(), host_class(kind)
    valid = configs.read(cls.Credentials, given, "credentials", platform.deployment.local, faults)
    faults.raise_any()
    assert valid is not None
    with refusing("credentials"):
        return valid.model_dump(), cls(url, valid.model_dump()).identity()


def create(platform: Platform, caller: Caller, new: NewGitHost) -> GitHostView:
    caller.require("owner", "add a git host")
    if new.kind not in KINDS:
        raise Invalid.field("kind", f"It must be one of {', '.join(KINDS)}.{did_you_mean(new.kind, KINDS)}")
    url = checked_url(platform, new.url)
    require_free(platform, new.name)
    return keep(platform, caller, new, url, *_tried(platform, new.kind, url, new.credentials))


@retried
def keep(
    platform: Platform,
    caller: Caller,
    new: NewGitHost,
    url: str,
    credentials: dict[str, str],
    identity: Identity,
) -> GitHostView:
    require_free(platform, new.name)
    secret = new.webhook_secret or secrets.token_urlsafe(32)
    host = GitHost(
        id=new.name,
        kind=new.kind,
        url=url,
        credentials=platform.keyring.seal(credentials),
        webhook_secret=platform.keyring.seal(secret),
        account=identity.login,
        install_url=identity.install_url,
        creator=caller.name,
    )
    changes = differences({}, host.model_dump(include={"kind", "url", "account"}))
    platform.store.save(
        host, event("git_host.created", caller.name, f"git-hosts/{host.id}", changes, name=host.id)
    )
    shown = view(platform, host)
    shown.webhook_secret = None if new.webhook_secret else secret
    return shown


@retried
def change(platform: Platform, caller: Caller, name: str, change: GitHostChange) -> GitHostView:
    caller.require("owner", "change a git host")
    host, changes = find(platform, name), {}
    if change.credentials is not None:
        given = platform.keyring.unseal(host.credentials) | change.credentials
        credentials, identity = _tried(platform, host.kind, host.url, given)
        changes = differences({"account": host.account}, {"account": identity.login})
        changes["credentials"] = FieldChange(sensitive=True)
        host.credentials = platform.keyring.seal(credentials)
        host.account = identity.login
        host.install_url = identity.install_url
    if change.webhook_secret:
        changes["webhook_secret"] = FieldChange(sensitive=True)
        host.webhook_secret = platform.keyring.seal(change.webhook_secret)
    if changes:
        platform.store.save(
            host, event("git_host.updated", caller.name, f"git-hosts/{name}", changes, name=name)
        )
    return view(platform, host)


@retried
def delete(platform: Platform, caller: Caller, name: str) -> None:
    caller.require("owner", "delete a git host")
    host = find(platform, name)
    if users := platform.store.ids(REPOSITORIES_AT.of(name), 5):
        raise Conflict(f"Cannot delete {name}: repositories use it ({', '.join(users)}).", code="in_use")
    with platform.store.transaction() as transaction:
        transaction.delete(host)
        transaction.put(event("git_host.deleted", caller.name, f"git-hosts/{name}", name=name))
