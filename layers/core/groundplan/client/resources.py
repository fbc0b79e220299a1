"""Resources, their drafts and their revisions."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from groundplan.client.errors import GroundplanError
from groundplan.client.transport import Transport, route
from groundplan.domain.base import limits
from groundplan.domain.base.errors import did_you_mean
from groundplan.domain.base.model import Json
from groundplan.wire.manifests import AppliedRow, RowToApply
from groundplan.wire.moves import MovePreview, NewParents
from groundplan.wire.resources import (
    Comparison,
    DraftView,
    NewResource,
    ResourceChange,
    ResourceFilter,
    ResourceView,
    Revealed,
    RevisionView,
)

_CANDIDATES_SHOWN = 10


class Resources:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, resource: NewResource) -> ResourceView:
        """Starts no run."""
        return self._api.call("POST", route("resources"), ResourceView, resource)

    def get(self, resource: str) -> ResourceView:
        return self._api.call("GET", route("resources", resource), ResourceView)

    def find(self, name: str) -> ResourceView:
        """By id, path, name, `template/name` or `template/name@version`. Several matches are an error."""
        if is_id(name):
            try:
                return self.get(name)
            except GroundplanError as error:
                if error.status != 404:
                    raise
        near: set[str] = set()
        found = {each.id: each for each in islice(self._matching(name, near), _CANDIDATES_SHOWN + 1)}
        if len(found) == 1:
            return self.get(*found)
        if found:
            raise GroundplanError(_ambiguity(name, [*found.values()]), "ambiguous")
        hint = did_you_mean(name, near) or " See `groundplan list`."
        raise GroundplanError(f'There is no resource "{name}" that you can read.{hint}', "not_found")

    def _matching(self, text: str, near: set[str]) -> Iterator[ResourceView]:
        """A name may hold or begin with a slash, so every reading is tried. `near` gets the other names."""
        template, _, bare = text.partition("/")
        searches = [ResourceFilter(q=text)] if 0 < len(text) <= limits.NAME else []
        if text.startswith("/") and len(text) <= limits.PATH:
            searches.append(ResourceFilter(path=text))
        elif bare:
            searches.append(ResourceFilter(template=template[: limits.NAME], q=bare[: limits.NAME]))
        is_found = False
        for each in (each for search in searches for each in self.list(search)):
            near.add(each.name)
            if text in (each.path, each.name, f"{each.template}/{each.name}"):
                is_found = True
                yield each
        if template and "@" in bare and not is_found:
            own, _, version = bare.rpartition("@")
            alike = self.list(ResourceFilter(template=template[: limits.NAME], q=own[: limits.NAME]))
            yield from (each for each in alike if (each.name, each.version) == (own, version))

    def list(self, where: ResourceFilter | None = None) -> Iterator[ResourceView]:
        """Oldest first, or by name with `q`."""
        return self._api.pages(route("resources"), ResourceView, where)

    def edit(
        self, resource: str, change: ResourceChange, *, if_match: ResourceView | None = None
    ) -> ResourceView:
        return self._api.call("PATCH", route("resources", resource), ResourceView, change, if_match=if_match)

    def move(
        self, resource: str, parents: Sequence[str], *, if_match: ResourceView | None = None
    ) -> ResourceView:
        """`parents` are all that it is to have. Its descendants follow while the reply shows `moving`."""
        body = NewParents(parents=[*parents])
        return self._api.call(
            "POST", route("resources", resource, "move"), ResourceView, body, if_match=if_match
        )

    def preview_move(self, resource: str, parents: Sequence[str]) -> MovePreview:
        body = NewParents(parents=[*parents], preview=True)
        return self._api.call("POST", route("resources", resource, "move"), MovePreview, body)

    def delete(self, resource: str) -> None:
        self._api.send("DELETE", route("resources", resource))

    def apply(self, row: RowToApply) -> AppliedRow:
        """Creates the resource or brings it in line, found by template, name and parents. Safe to repeat."""
        return self._api.call("POST", route("resources", "apply"), AppliedRow, row)

    def release(self, resource: str) -> None:
        """Stops managing it, and leaves its state and infrastructure alone."""
        self._api.send("POST", route("resources", resource, "release"))

    def reveal(self, resource: str, output: str) -> Json:
        """The value of a sensitive output. Needs `admin`, and is audited."""
        return self._api.call(
            "POST", route("resources", resource, "outputs", output, "reveal"), Revealed
        ).value


class Drafts:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self, resource: str) -> DraftView:
        return self._api.call("GET", route("resources", resource, "draft"), DraftView)

    def discard(self, resource: str, *, if_match: ResourceView | None = None) -> None:
        """With `if_match`, only if nobody has changed the resource since that was read."""
        self._api.send("DELETE", route("resources", resource, "draft"), if_match=if_match)


class Revisions:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def list(self, resource: str) -> Iterator[RevisionView]:
        return self._api.pages(route("resources", resource, "revisions"), RevisionView)

    def get(self, resource: str, revision: int) -> RevisionView:
        return self._api.call("GET", route("resources", resource, "revisions", revision), RevisionView)

    def compare(self, resource: str, revision: int, to: int | None = None) -> Comparison:
        path = route("resources", resource, "revisions", revision, "compare")
        return self._api.call("GET", path, Comparison, query={"to": to})

    def restore(self, resource: str, revision: int) -> ResourceView:
        """On a provisioned resource the revision becomes the draft."""
        path = route("resources", resource, "revisions", revision, "restore")
        return self._api.call("POST", path, ResourceView)


def _ambiguity(text: str, found: list[ResourceView]) -> str:
    """Advises only a way of naming that tells these apart."""
    titles = [f"{each.template}/{each.name}" for each in found]
    versioned = [
        f"{title}@{each.version}" if each.version else title
        for title, each in zip(titles, found, strict=True)
    ]
    ways = {
        "the path": [each.path for each in found],
        "template/name": titles,
        "template/name@version": versioned,
    }
    advice = next((f"{way} or " for way, texts in ways.items() if len({*texts} - {text}) == len(found)), "")
    count = f"More than {_CANDIDATES_SHOWN}" if len(found) > _CANDIDATES_SHOWN else len(found)
    choices = [f"\n  {each.id}  {each.path}  {title}" for each, title in zip(found, versioned, strict=True)]
    return f'{count} resources are named "{text}". Give {advice}the id:{"".join(choices[:_CANDIDATES_SHOWN])}'


def is_id(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+_[0-9a-z]{20}", text))
