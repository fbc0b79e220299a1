"""Finding resources by path or by name, and turning the paths in a request into ids.

No path is stored, so a rename or a move writes no descendant. A lookup walks down from the top instead, along
the lists of names and of children.
"""

from collections.abc import Container, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from groundplan.adapters.store import Span
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults
from groundplan.domain.base.model import Model
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import BY_NAME, CHILDREN, ROOTS
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.platform import Platform

M = TypeVar("M", bound=Model)

# Up to this many candidates are read whole. More are first narrowed down by their ids.
_FEW = 20
_WHOLE_LIST = 1_000_000
_CHOICES_SHOWN = 10


def is_path(text: str) -> bool:
    return text.startswith("/")


def find(platform: Platform, caller: Caller, path: str) -> list[Lineage]:
    """Those at this path that the caller may read, oldest first. They need no role on the ancestors."""
    return [each for each in _at(platform, path) if each.role(caller)]


def with_ids(platform: Platform, caller: Caller, request: M, *fields: str, also: Container[str] = ()) -> M:
    """A copy of a request with an id for each path in these fields. It reports all bad paths together.

    A field holds a text, a list of texts, or references by name. `also` has the ids of resources that the
    caller may name here without a role on them, such as the ancestors of the one that is edited.
    """
    resolver = _Resolver(platform, caller, also)
    changes: dict[str, object] = {}
    for field in fields:
        value = getattr(request, field)
        if isinstance(value, str):
            changes[field] = resolver.id_of(field, value)
        elif isinstance(value, list):
            changes[field] = [resolver.id_of(field, text) for text in value]
        elif isinstance(value, dict):
            changes[field] = {
                name: each.model_copy(update={"resource": resolver.id_of(f"{field}.{name}", each.resource)})
                for name, each in value.items()
            }
    resolver.faults.raise_any()
    return request.model_copy(update={k: v for k, v in changes.items() if v != getattr(request, k)})


def id_of(platform: Platform, caller: Caller, field: str, text: str) -> str:
    """The id of the resource at a path. Any other text, such as an id or `organization`, stays as it is."""
    resolver = _Resolver(platform, caller)
    found = resolver.id_of(field, text)
    resolver.faults.raise_any()
    return found


def ambiguity(text: str, found: list[Lineage]) -> str:
    """Offers for each candidate something that names it alone."""
    paths = [each.path for each in found]
    choices = [
        f"{path if paths.count(path) == 1 and path != text else each.resource.id} ({each.resource.kind})"
        for each, path in zip(found[:_CHOICES_SHOWN], paths, strict=False)
    ]
    more = ", or another's path" if len(found) > _CHOICES_SHOWN else ""
    return f'Several resources match "{text}". Write one of these instead: {", ".join(choices)}{more}.'


def titles(platform: Platform, resources: Iterable[Resource], most: int = 6) -> Iterator[str]:
    """The first few, with their paths, for a message. Nothing is read until the first is asked for."""
    for lineage in access.lineages(platform, islice(resources, most), versions=False).values():
        yield lineage.title


def named(platform: Platform, name: str) -> Iterator[Resource]:
    """All that have this name, whoever may read them."""
    near = platform.store.each(Resource, BY_NAME, _exactly(name), batch=_FEW)
    return (each for each in near if each.name == name)


def named_below(platform: Platform, parent: Resource | None, name: str) -> list[Resource]:
    """A parent's children of this name, whoever may read them. Without a parent, those at the top."""
    return [each for each in _children(platform, parent, [_exactly(name)]) if each.name == name]


class _Resolver:
    def __init__(self, platform: Platform, caller: Caller, also: Container[str] = ()) -> None:
        self.faults = Faults()
        self._also = also
        self._platform = platform
        self._caller = caller
        self._known: dict[str, list[Lineage]] = {}

    def id_of(self, field: str, text: str) -> str:
        if not is_path(text):
            return text
        if text not in self._known:
            if len(self._known) == limits.PATHS_IN_A_REQUEST:
                self.faults.add(field, f"A request takes {len(self._known)} paths. Give ids for the others.")
                raise self.faults.refusal()
            self._known[text] = _at(self._platform, text)
        there = self._known[text]
        readable = [each for each in there if each.role(self._caller) or each.resource.id in self._also]
        if len(readable) == 1:
            return readable[0].resource.id
        if readable:
            self.faults.add(field, ambiguity(text, readable))
        else:
            hidden = there[0].resource.id if there else None
            self.faults.add(field, f"There is no resource {text[:300]} that you may read.", denying=hidden)
        return text


def _at(platform: Platform, path: str) -> list[Lineage]:
    """A name may hold slashes, so each step takes every child whose name begins the rest of the path."""
    if not is_path(path) or len(path) > limits.PATH:
        return []
    found: list[Resource] = []
    steps: list[tuple[Resource | None, str]] = [(None, path[1:])]
    while steps:
        parent, rest = steps.pop()
        for child in _children(platform, parent, _beginning(rest)):
            if parent and child.parents[0] != parent.id:
                continue
            if child.name == rest:
                found.append(child)
            elif rest.startswith(child.name + "/"):
                steps.append((child, rest[len(child.name) + 1 :]))
    found.sort(key=lambda each: each.id)
    return list(access.lineages(platform, found).values())


def _exactly(name: str) -> Span:
    # In the list's order the id follows the name, so longer names are not read.
    start = name[: limits.NAME].lower() + " res_"
    return Span(start, start)


def _beginning(rest: str) -> list[Span]:
    """The parts of the list of names that hold every name with which this part of a path can begin."""
    first, slash, _ = rest.partition("/")
    with_slash = first[: limits.NAME].lower() + "/"
    return [_exactly(first), Span(with_slash, with_slash)] if slash else [_exactly(first)]


def _children(platform: Platform, parent: Resource | None, names: list[Span]) -> list[Resource]:
    """At least the children whose names lie in these spans. It reads few records, however common a name."""
    store = platform.store
    if parent and len(parent.some_children) == parent.child_count:
        ids = set(parent.some_children)
    else:
        ids = {id for span in names for id in store.ids(BY_NAME, _FEW + 1, span)}
    if len(ids) > _FEW:
        ids = {id for span in names for id in store.ids(BY_NAME, _WHOLE_LIST, span)}
        ids &= set(store.ids(CHILDREN.of(parent.id) if parent else ROOTS, _WHOLE_LIST))
    return [
        each
        for each in store.many(Resource, sorted(ids)).values()
        if not each.deleted and (parent.id in each.parents if parent else not each.parents)
    ]
