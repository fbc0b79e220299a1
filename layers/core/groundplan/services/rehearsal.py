"""Trying use cases out, each on what those before it would leave, without storing anything."""

from copy import copy

from groundplan.adapters.store.rehearsal import RehearsalStore
from groundplan.domain.base.records import Record
from groundplan.domain.resources.resource import Resource
from groundplan.services.platform import Platform


class Rehearsal:
    def __init__(self, platform: Platform, changing: type[Record] = Resource) -> None:
        self.store = RehearsalStore(platform.store.table, platform.artifacts, changing)
        # For any use case that writes only to the table.
        self.platform = copy(platform)
        self.platform.store = self.store
