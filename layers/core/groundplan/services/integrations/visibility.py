"""Which integrations and storages a caller may know of. All others do not exist for them."""

from collections.abc import Collection
from functools import cached_property
from typing import TypeVar

from groundplan.domain.base.errors import NotFound, did_you_mean
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.integrations.integration import INTEGRATIONS, TEMPLATE_SCOPE, Integration
from groundplan.domain.resources.listings import GRANTED, GRANTED_PARENTS
from groundplan.domain.resources.resource import Resource
from groundplan.domain.storages import STORAGES, Storage
from groundplan.domain.templates.template import PUBLISHED_BY
from groundplan.services import access
from groundplan.services.platform import Platform

Scoped = TypeVar("Scoped", Integration, Storage)

_GRANTS_EXAMINED = 200
_NAMES_COMPARED = 500


class Visibility:
    """A caller sees a scope if they hold a role on it, above it or within it, or publish its template."""

    def __init__(self, platform: Platform, caller: Caller, usable: Collection[str] = ()) -> None:
        """`usable` adds the scopes around a resource that the caller is creating or editing."""
        self._platform = platform
        self._caller = caller
        self._usable = {ORGANIZATION, *usable}

    def keep(self, records: list[Scoped]) -> dict[str, Scoped]:
        """Those that the caller sees, by name."""
        hidden = set() if self._caller.role else {record.scope for record in records} - self._usable
        if hidden:
            hidden -= access.readable(self._platform, self._caller, hidden)
        if hidden:
            hidden -= self._scopes_of_grants
        return {record.id: record for record in records if record.scope not in hidden}

    def sees(self, record: Scoped) -> bool:
        return bool(self.keep([record]))

    def find(self, cls: type[Scoped], name: str) -> Scoped:
        record = self._platform.store.get(cls, name)
        if record is None:
            raise NotFound(self.unknown(cls, name))
        if not self.sees(record):
            raise NotFound(self.unknown(cls, name)).denying(record.scope)
        return record

    def unknown(self, cls: type[Scoped], name: str) -> str:
        """The message for a name that is absent or hidden. It suggests only what the caller sees."""
        listing = INTEGRATIONS if cls is Integration else STORAGES
        known = self.keep(self._platform.store.first(cls, listing, _NAMES_COMPARED))
        return f'There is no {cls.KIND} "{name[:100]}".' + did_you_mean(name, known)

    @cached_property
    def _scopes_of_grants(self) -> set[str]:
        """The ancestors of the resources that the caller was granted, and the templates that they publish."""
        store = self._platform.store
        if top := self._caller.subtree:
            is_readable = access.readable(self._platform, self._caller, [top])
            return set(store.must(Resource, top).ancestors if is_readable else ())
        scopes: set[str] = set()
        for subject in self._caller.subjects:
            # A person is granted each resource that they create. Grants on parents must not drown in those.
            for listing in (GRANTED_PARENTS, GRANTED):
                for resource in store.first(Resource, listing.of(subject), _GRANTS_EXAMINED):
                    scopes.update(resource.ancestors)
            published = store.ids(PUBLISHED_BY.of(subject), _GRANTS_EXAMINED)
            scopes.update(TEMPLATE_SCOPE + name for name in published)
        return scopes
