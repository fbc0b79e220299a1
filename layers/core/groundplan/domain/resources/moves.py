"""What a move means for the resources that it takes along: who moved them, and what they would become."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import ancestry
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.parts import Move
from groundplan.domain.resources.resource import PARENTS_SETTING, Resource


def owns_parents(lineage: Lineage, caller: Caller) -> bool:
    """The organization stands in for the parent of a resource that has none."""
    parents = [lineage.of(lineage.resources[id]) for id in lineage.resource.parents]
    return all(each.allows(caller, "owner") for each in parents) if parents else caller.has("owner")


def moved_since(lineage: Lineage, revisions: Mapping[str, int] | None) -> dict[str, list[str]]:
    """Who has moved the resource or an ancestor since those revisions, by the id of what they moved."""
    baseline = with_joined(lineage, revisions)
    found = {
        each.id: each.authors.since(baseline.get(each.id, 0), PARENTS_SETTING)
        for each in (lineage.resource, *lineage.ancestors)
        if each.last_move
    }
    return {id: movers for id, movers in found.items() if movers}


def with_joined(lineage: Lineage, revisions: Mapping[str, int] | None) -> dict[str, int]:
    """Adds the ancestors that moves have brought since, each at the revision that it had then.

    What such an ancestor had set before is the mover's change, and not that of whoever once set it.
    Without revisions nothing is known to be applied, so everybody's changes count.
    """
    return _joined(lineage) | dict(revisions) if revisions else {}


def _joined(lineage: Lineage) -> dict[str, int]:
    found: dict[str, int] = {}
    for each in (lineage.resource, *lineage.ancestors):
        for id, revision in each.last_move.joined.items() if each.last_move else ():
            found[id] = min(revision, found.get(id, revision))
    return found


def record(before: Lineage, after: Lineage) -> Move:
    """It keeps what earlier moves brought, as far as those ancestors stay."""
    earlier = _joined(before)
    kept = {id: earlier[id] for id in after.resource.ancestors if id in earlier}
    former = left(before, after)
    escaped = {
        f"{group}.{item.name}"
        for ancestor in former
        for group in ("dependency_tags", "dependency_configs")
        for item in getattr(ancestor.settings, group)
        if item.inherited_by_children
    }
    return Move(
        joined=kept | {each.id: each.authors.revision for each in gained(before, after)},
        escaped=sorted(escaped),
        left=[each.id for each in former],
    )


def gained(before: Lineage, after: Lineage) -> list[Resource]:
    return [each for each in after.ancestors if each.id not in before.resource.ancestors]


def left(before: Lineage, after: Lineage) -> list[Resource]:
    return gained(after, before)


def why_void(lineage: Lineage, revisions: Mapping[str, int] | None) -> str | None:
    """A move voids every plan below it, since other people and other policies now decide on them."""
    for id, movers in moved_since(lineage, revisions).items():
        what = "the resource" if id == lineage.resource.id else "one of its ancestors"
        return f"{movers[-1]} moved {what}"
    return None


def end_trust_in_former_ancestors(lineage: Lineage) -> None:
    """Only an ancestor's output goes on flowing when it turns sensitive. One that is so already stays."""
    resource = lineage.resource
    for settings in (resource.settings, resource.proposed):
        for name, reference in settings.live_references.items():
            if name in settings.trusted_references and reference.resource not in resource.ancestors:
                output = lineage.resources[reference.resource].outputs.get(reference.output)
                if output and not output.secret:
                    settings.trusted_references.remove(name)


def foresee(lineage: Lineage, moved: str, parents: list[str], above: Iterable[Lineage]) -> Lineage:
    """A lineage as it would be if the resource `moved` had these parents. `above` are their lineages."""
    known = dict(lineage.resources)
    for parent in above:
        known |= {each.id: each for each in (parent.resource, *parent.ancestors)}
    for each in (lineage.resource, *lineage.ancestors):
        if moved in (each.id, *each.ancestors):
            known[each.id] = each.model_copy()
    known[moved].parents = parents
    resource = known[lineage.resource.id]
    ancestry.correct([resource], known)
    return replace(lineage, resource=resource, resources=known)
