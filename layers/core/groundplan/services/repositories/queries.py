"""Reading connected repositories. Whoever has any role sees them, like the catalogue."""

from groundplan.domain.base.errors import NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.identity.principals import Caller
from groundplan.domain.repositories.repository import REPOSITORIES, Repository, Sync
from groundplan.services import access, suggestions
from groundplan.services.platform import Platform
from groundplan.wire.repositories import RepositoryView


def view(platform: Platform, repository: Repository) -> RepositoryView:
    sync = platform.store.must(Sync, repository.id)
    return RepositoryView(**(dict(sync) | dict(repository)), name=repository.id)


def find(platform: Platform, caller: Caller, name: str) -> Repository:
    access.require_member(platform, caller)
    if (repository := platform.store.get(Repository, name)) is None:
        raise NotFound(suggestions.unknown(platform, "repository", name, REPOSITORIES))
    return repository


def read(platform: Platform, caller: Caller, name: str) -> RepositoryView:
    return view(platform, find(platform, caller, name))


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[RepositoryView]:
    access.require_member(platform, caller)
    return platform.store.page(Repository, REPOSITORIES, limit, cursor).show(
        lambda each: view(platform, each)
    )
