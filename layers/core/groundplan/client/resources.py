"""Resources, their drafts and their revisions."""

import re
from collections.abc import Iterator

from groundplan.client.errors import GroundplanError
from groundplan.client.transport import Transport, route
from groundplan.domain.base.errors import did_you_mean
from groundplan.domain.base.model import Json
from groundplan.wire.manifests import AppliedRow, RowToApply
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
        """By id, name, `template/name` or `template/name@version`. A name that several bear is an error."""
        if is_id(name):
            try:
                return self.get(name)
            except GroundplanError as error:
                if error.status != 404:
                    raise
        template, _, bare = name.partition("/")
        near = [*self.list(ResourceFilter(q=name))] if name else []
        if bare:
            near += self.list(ResourceFilter(template=template, q=bare))
        named = [each for each in near if name in (each.name, f"{each.template}/{each.name}")]
        if not named and "@" in bare:
            own, _, version = bare.rpartition("@")
            alike = self.list(ResourceFilter(template=template, q=own))
            named = [each for each in alike if (each.name, each.version) == (own, version)]
        if len(named) == 1:
            return self.get(named[0].id)
        if not named:
            hint = did_you_mean(name, (each.name for each in near)) or " See `groundplan list`."
            raise GroundplanError(f'There is no resource "{name}" that you can read.{hint}', "not_found")
        one_template = len({each.template for each in named}) == 1
        advice = "template/name@version" if one_template else "template/name"
        joint = "@" if one_template else "  "
        choices = "".join(
            f"\n  {each.id}  {each.template}/{each.name}{joint}{each.version or ''}".rstrip()
            for each in named[:_CANDIDATES_SHOWN]
        )
        raise GroundplanError(
            f'{len(named)} resources are named "{name}". Give {advice} or the id:{choices}', "ambiguous"
        )

    def list(self, where: ResourceFilter | None = None) -> Iterator[ResourceView]:
        """Oldest first, or by name with `q`."""
        return self._api.pages(route("resources"), ResourceView, where)

    def edit(
        self, resource: str, change: ResourceChange, *, if_match: ResourceView | None = None
    ) -> ResourceView:
        return self._api.call("PATCH", route("resources", resource), ResourceView, change, if_match=if_match)

    def delete(self, resource: str) -> None:
        self._api.send("DELETE", route("resources", resource))

    def apply(self, row: RowToApply) -> AppliedRow:
        """Creates the resource or brings it in line, found by template and name. Safe to repeat."""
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


def is_id(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+_[0-9a-z]{20}", text))
