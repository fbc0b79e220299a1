"""What a file or a folder describes, and the order in which its parts can be made."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import TypeVar

from groundplan.adapters.files.manifests import Row, in_order
from groundplan.domain.base.errors import Faults, Invalid
from groundplan.domain.configuration import Configured
from groundplan.wire.configuration import KINDS, ConfigurationEntry
from groundplan.wire.manifests import FileEntry

T = TypeVar("T", ConfigurationEntry, FileEntry)

# The fields by which two entries of a kind describe the same thing.
_KEY_FIELDS = {"name", "template", "version", "principal", "group", "channel", "target", "types"}
# These say where an entry stands, and are no part of what it describes.
_PLACE_FIELDS = {"place", "file", "line", "cells"}


def key_of(entry: ConfigurationEntry) -> str:
    kind = entry.kinds[0]
    fields = getattr(entry, kind)
    is_named = "name" in type(fields).model_fields
    return kind + str(fields.model_dump_json(include=_KEY_FIELDS if is_named else {*_KEY_FIELDS, "scope"}))


@dataclass
class Described:
    entries: list[ConfigurationEntry] = field(default_factory=list)
    # By template and version, the folder that must be uploaded if the version is new.
    folders: dict[tuple[str, str], Path] = field(default_factory=dict)
    resources: list[Row] = field(default_factory=list)

    def sort_entries(self) -> None:
        parents = {each.template.name: each.template.parents for each in self.entries if each.template}
        try:
            turns = {name: turn for turn, name in enumerate(TopologicalSorter(parents).static_order())}
        except CycleError as error:
            raise Invalid(
                f"These templates are their own ancestors: {', '.join(error.args[1][1:])}."
            ) from None
        self.entries.sort(
            key=lambda each: (KINDS.index(each.kinds[0]), turns[each.template.name] if each.template else 0)
        )

    def structure(self, abstract_templates: Container[str]) -> list[Row]:
        """The abstract resources at the top. They are made early, so that their policies precede any run."""
        others = {row.title for row in self.resources}
        rows = []
        for row in self.resources:
            if row.resource.template in abstract_templates and others.isdisjoint(row.needs):
                others.remove(row.title)
                rows.append(row)
        return rows

    def withheld(self, previewed: Iterable[Configured]) -> set[str]:
        """The titles of the resources that need an entry which is not in place, or a resource that does.

        `previewed` has one result for each entry.
        """
        missing = [
            (entry, result.result)
            for entry, result in zip(self.entries, previewed, strict=True)
            if result.result != "unchanged"
        ]
        titles: set[str] = set()
        for row in self.resources:
            if not titles.isdisjoint(row.needs) or any(_is_needed(*each, row) for each in missing):
                titles.add(row.title)
        return titles

    def with_changes(self, origin: "Described", head: "Described") -> "Described":
        """As it would be after a merge of the branch that has led from `origin` to `head`."""

        def resources(described: Described) -> list[FileEntry]:
            return [row.entry for row in sorted(described.resources, key=lambda row: row.index)]

        def identity(entry: FileEntry) -> str:
            return entry.model_dump_json(include={"template", "name", "parents"})

        faults = Faults()
        merged = Described(
            entries=_merged(self.entries, origin.entries, head.entries, key_of),
            folders=self.folders | head.folders,
            resources=in_order(
                _merged(resources(self), resources(origin), resources(head), identity), faults
            ),
        )
        faults.raise_any()
        merged.sort_entries()
        return merged


def _is_needed(entry: ConfigurationEntry, result: str, row: Row) -> bool:
    """An entry that only changes something does not keep a resource from being planned."""
    wanted = row.resource
    if result == "changed":
        return False
    if entry.version:
        return entry.version.template == wanted.template and wanted.version in (None, entry.version.version)
    if entry.integration:
        return entry.integration.default or entry.integration.name in (wanted.integrations or ())
    if entry.storage:
        return entry.storage.name == wanted.storage
    return entry.template is not None and entry.template.name == wanted.template


def _merged(base: list[T], origin: list[T], head: list[T], key: Callable[[T], str]) -> list[T]:
    """A three-way merge of whole entries. Where both sides have changed one, the head's counts."""
    was = {key(each): each.model_dump(exclude=_PLACE_FIELDS, exclude_unset=True) for each in origin}
    changed = {
        key(each): each
        for each in head
        if was.get(key(each)) != each.model_dump(exclude=_PLACE_FIELDS, exclude_unset=True)
    }
    removed = was.keys() - set(map(key, head))
    return list(({key(each): each for each in base if key(each) not in removed} | changed).values())
