"""One entry of a manifest, and the request that it becomes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from groundplan.wire.manifests import FileEntry, RowToApply
from groundplan.wire.resources import NewResource


def place_in(file: str | None, line: int) -> str:
    return f"line {line} of {file}" if file else f"line {line}"


@dataclass
class Row:
    # Its position among the entries, and the entry as it was given.
    index: int
    entry: FileEntry
    # Its parents and references that are in the manifest too are named by their titles.
    resource: NewResource
    # Unique in the manifest: `template/name`, or its path if another row has that template and name.
    title: str
    repeats_name: bool = False
    # By title, the paths that only seem to lead to another row. The server decides where they do lead.
    unsure_paths: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, index: int, entry: FileEntry) -> "Row":
        fields = entry.model_dump(include=set(NewResource.model_fields), exclude_unset=True)
        return cls(index, entry, NewResource.model_validate(fields), f"{entry.template}/{entry.name}")

    @property
    def line(self) -> int | None:
        return self.entry.line

    @property
    def cells(self) -> dict[str, str]:
        return self.entry.cells

    @property
    def place(self) -> str:
        return place_in(self.entry.file, self.line) if self.line else f"resources[{self.index}]"

    def place_of(self, field: str) -> str:
        """One of its fields, as a fault names it."""
        return f"{self.place}{', ' if self.line else '.'}{field}"

    @property
    def needs(self) -> list[str]:
        """Its parents and the resources that it refers to, which must come before it."""
        sources = (reference.resource for reference in (self.resource.references or {}).values())
        return list(dict.fromkeys([*self.resource.parents, *sources]))

    def request(self, known_as: Callable[[str], str]) -> RowToApply:
        return RowToApply(
            resource=renamed(self.resource, known_as),
            cells=self.cells,
            repeats_name=self.repeats_name,
            revision=self.entry.revision,
        )


def renamed(resource: NewResource, known_as: Callable[[str], str]) -> NewResource:
    """A copy with other names for its parents and the resources that it refers to."""
    resource = resource.model_copy(deep=True)
    resource.parents = [known_as(each) for each in resource.parents]
    for reference in (resource.references or {}).values():
        reference.resource = known_as(reference.resource)
    return resource
