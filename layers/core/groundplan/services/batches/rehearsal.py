"""Trying use cases out on resources as a batch would leave them, without storing anything."""

from copy import copy

from groundplan.adapters.store.rehearsal import RehearsalStore
from groundplan.domain.resources.resource import Resource
from groundplan.services.platform import Platform


class Rehearsal:
    def __init__(self, platform: Platform) -> None:
        self.store = RehearsalStore(platform.store.table, platform.artifacts, Resource)
        # For any use case that writes only to the table.
        self.platform = copy(platform)
        self.platform.store = self.store
