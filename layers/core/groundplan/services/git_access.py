"""Reaching a connected repository. The callers have authorized it."""

from typing import TYPE_CHECKING

from groundplan.adapters.git_hosts import host_class
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.repositories.git_host import GitHost
from groundplan.domain.repositories.repository import Repository, Sync, module_claim
from groundplan.domain.templates.watch import WatchSpec
from groundplan.services.platform import Platform

if TYPE_CHECKING:
    from groundplan.adapters.git_hosts.base import Host


def client_of(platform: Platform, host: GitHost, full_name: str = "") -> "Host":
    return host_class(host.kind)(host.url, platform.keyring.unseal(host.credentials), full_name)


def repository_of(platform: Platform, template: str, spec: WatchSpec) -> Repository | None:
    """The connection through which the template's watch reads, if it has one."""
    name = platform.store.claimant(module_claim(template))
    repository = platform.store.get(Repository, name) if name else None
    return repository if repository and repository.serves(template, spec) else None


def for_watch(platform: Platform, template: str, spec: WatchSpec) -> "Host | None":
    """The platform then fetches the code itself, so the host's credentials never reach a runner."""
    if (repository := repository_of(platform, template, spec)) is None:
        return None
    if platform.store.must(Sync, repository.id).is_paused:
        raise Unavailable("The git host has asked for a pause, since its rate limit is reached.")
    return client_of(platform, platform.store.must(GitHost, repository.host), repository.full_name)
