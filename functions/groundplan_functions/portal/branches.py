"""The tree of resources as it is drawn: filtered, with what each branch holds, and open as far as fits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from groundplan.domain.resources.resource import Resource

# Whole levels open by themselves while the tree has no more rows than this.
ROWS_AT_FIRST = 20
# A branch's further children are behind a fold of their own.
SIBLINGS_AT_FIRST = 25
ANY_CONCERN = "attention"


class Concern(NamedTuple):
    label: str
    tone: str
    applies: Callable[[Resource], bool]


CONCERNS = {
    "failed": Concern("Failed", "bad", lambda resource: resource.status == "error"),
    "waiting": Concern(
        "Waiting for approval", "warn", lambda resource: resource.status == "approval_pending"
    ),
    "stale": Concern("Stale", "warn", lambda resource: resource.stale),
    "drifted": Concern("Drifted", "warn", lambda resource: resource.drifted),
    "draft": Concern("With a draft", "info", lambda resource: bool(resource.draft)),
}


@dataclass
class Branch:
    resource: Resource
    children: list["Branch"]
    # False if it is drawn only because something below it matches.
    matches: bool
    is_open: bool = False

    def descendants(self) -> Iterator["Branch"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    @property
    def matches_below(self) -> int:
        return sum(each.matches for each in self.descendants())

    @property
    def concerns_below(self) -> list[tuple[Concern, int]]:
        counts = Counter(name for each in self.descendants() for name in _concerns(each.resource))
        return [(concern, counts[name]) for name, concern in CONCERNS.items() if counts[name]]


def grow(resources: Iterable[Resource], text: str = "", concern: str = "") -> list[Branch]:
    """Each word of `text` must be in a resource's name, template or labels, or in an ancestor's name."""
    by_id = {each.id: each for each in resources}
    # One with several parents is drawn once, under the first that is here.
    below: dict[str | None, list[Resource]] = defaultdict(list)
    for each in sorted(by_id.values(), key=lambda each: (not each.child_count, each.name.casefold())):
        below[next((id for id in each.parents if id in by_id), None)].append(each)
    words = text.casefold().split()

    def branches(parent: str | None, above: str) -> Iterator[Branch]:
        for each in below[parent]:
            path = f"{above}/{each.name}"
            described = " ".join([path, each.template, *each.settings.labels]).casefold()
            matches = all(word in described for word in words) and (not concern or concern in _concerns(each))
            children = list(branches(each.id, path))
            if matches or children:
                yield Branch(each, children, matches, is_open=bool(words or concern))

    tops = list(branches(None, ""))
    _open_levels(tops)
    return tops


def _concerns(resource: Resource) -> list[str]:
    names = [name for name, concern in CONCERNS.items() if concern.applies(resource)]
    return [*names, ANY_CONCERN] if names else []


def _open_levels(level: list[Branch]) -> None:
    rows = len(level)
    while deeper := [child for branch in level for child in branch.children]:
        rows += len(deeper)
        # A branch that stands alone opens anyway, or there would be nothing to choose from.
        if rows > ROWS_AT_FIRST and len(level) > 1:
            return
        for branch in level:
            branch.is_open = True
        level = deeper
