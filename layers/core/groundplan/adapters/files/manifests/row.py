"""One entry of a manifest, and the requests that it becomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from groundplan.wire.manifests import Adoption, AppliedRow, ManifestRow
from groundplan.wire.resources import NewResource


@dataclass
class Row:
    line: int
    # Its parents and references that are in the manifest too are named by their titles.
    resource: NewResource
    # Variables from a spreadsheet's cells, whose types and exact names only their version knows.
    cells: dict[str, str]
    # Unique in the manifest: `template/name`, or its path if another row has that template and name.
    title: str
    repeats_name: bool = False
    # By title, the paths that only seem to lead to another row. The server decides where they do lead.
    unsure_paths: dict[str, str] = field(default_factory=dict)

    @property
    def needs(self) -> list[str]:
        """Its parents and the resources that it refers to, which must come before it."""
        sources = (reference.resource for reference in (self.resource.references or {}).values())
        return list(dict.fromkeys([*self.resource.parents, *sources]))

    def passed_down(self, earlier: Mapping[str, Adoption | AppliedRow]) -> list[str]:
        """The configs that its parents' rows will pass down."""
        parents = (earlier[title] for title in self.resource.parents if title in earlier)
        return [name for parent in parents for name in parent.passes_down]

    def request(self, earlier: Mapping[str, Adoption | AppliedRow]) -> ManifestRow:
        """Names the earlier rows by their ids, since a name alone may be another team's as well."""

        def known_as(title: str) -> str:
            id = earlier[title].resource if title in earlier else None
            return self.unsure_paths.get(title, id) if id else title

        resource = self.resource.model_copy(deep=True)
        resource.parents = [known_as(title) for title in resource.parents]
        for reference in (resource.references or {}).values():
            reference.resource = known_as(reference.resource)
        request = ManifestRow(resource=resource, cells=self.cells)
        if self.repeats_name:
            request.repeats_name = True
        return request

    def preview(self, earlier: Mapping[str, Adoption]) -> ManifestRow:
        """The request for an adoption's preview, with what the earlier rows' previews found."""
        needed = {title: earlier[title] for title in self.needs if title in earlier}
        request = self.request(earlier)
        request.preview = True
        request.upcoming = [title for title, each in needed.items() if not each.resource]
        request.blocked = [title for title, each in needed.items() if each.status in ("error", "deferred")]
        request.passed_down = self.passed_down(earlier)
        return request
