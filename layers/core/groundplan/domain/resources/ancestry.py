"""Works out `Resource.ancestors` from `parents`, which is the truth. The stored ones lag after a move."""

from collections.abc import Iterable, Mapping

from groundplan.domain.resources.resource import Resource


def place(resource: Resource, known: Mapping[str, Resource]) -> None:
    """Sets its ancestors from those of its parents, which must be right already."""
    distances = dict.fromkeys(resource.parents, 1)
    for parent in resource.parents:
        for id, distance in known[parent].ancestors.items():
            distances[id] = min(distance + 1, distances.get(id, distance + 1))
    if distances != resource.ancestors:
        resource.ancestors = distances
        resource.concrete_ancestors = [id for id in distances if not known[id].abstract]


def correct(resources: Iterable[Resource], known: Mapping[str, Resource]) -> None:
    """Corrects them and all above them, in memory. Nothing may be `missing`."""
    done: set[str] = set()

    def from_the_top(resource: Resource) -> None:
        if resource.id not in done:
            done.add(resource.id)
            for parent in resource.parents:
                from_the_top(known[parent])
            place(resource, known)

    for resource in resources:
        from_the_top(resource)


def missing(resources: Iterable[Resource], known: Mapping[str, Resource]) -> set[str]:
    """The ids that must still be read to know all that is above these resources."""
    waiting, seen, wanted = list(resources), set[str](), set[str]()
    while waiting:
        resource = waiting.pop()
        for id in resource.parents:
            if id not in known:
                # A moved resource lists its new ancestors itself, so one more read finds them all.
                wanted.update([id, *resource.ancestors])
            elif id not in seen:
                seen.add(id)
                waiting.append(known[id])
    return wanted - known.keys()
