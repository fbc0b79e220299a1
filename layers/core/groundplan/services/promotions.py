"""Sets two subtrees side by side, and describes the one with the versions and values of the other."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Invalid
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import DESCENDANTS
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Settings
from groundplan.services import access, known_secrets, paths
from groundplan.services.platform import Platform
from groundplan.services.resources import unfinished_moves, views
from groundplan.wire.manifests import FileEntry
from groundplan.wire.promotions import Pair, PairedResource, PairedValue, Promotion, SideBySide

_Match = tuple[Lineage | None, Lineage | None]
# What an entry must repeat, since a file removes what it leaves out.
_KEPT = {"labels", "references", "secret_references", "providers", "dependency_tags", "dependency_configs"}


def compare(platform: Platform, caller: Caller, source: str, target: str) -> SideBySide:
    return SideBySide(pairs=[_pair(*each) for each in _matches(platform, caller, source, target)])


def _subtree(platform: Platform, caller: Caller, field: str, place: str) -> list[Lineage]:
    """Its root comes first. A role on that is a role on all of it."""
    root = access.lineage(platform, caller, paths.id_of(platform, caller, field, place))
    unfinished_moves.require_none(platform, root.resource, "promote")
    below = platform.store.first(Resource, DESCENDANTS.of(root.resource.id), limits.FORECAST_MEMBERS)
    if len(below) == limits.FORECAST_MEMBERS:
        raise Invalid.field(
            field, f"It has more than {limits.FORECAST_MEMBERS} resources. Promote a part of it."
        )
    return [root, *access.lineages(platform, below).values()]


def _matches(platform: Platform, caller: Caller, source: str, target: str) -> list[_Match]:
    sources, targets = (
        _subtree(platform, caller, "source", source),
        _subtree(platform, caller, "target", target),
    )
    tops = sources[0].resource, targets[0].resource
    if tops[0].template != tops[1].template:
        raise Invalid.field("target", f"{tops[0].title} and {tops[1].title} are of different templates.")
    if tops[0].id == tops[1].id:
        raise Invalid.field("target", "It is the source itself.")
    children: dict[str, list[Lineage]] = defaultdict(list)
    for subtree in (sources, targets):
        inside = {each.resource.id for each in subtree}
        for each in subtree[1:]:
            children[next(id for id in each.resource.parents if id in inside)].append(each)
    names = [top.blueprint.instance if top.blueprint else top.name for top in tops]

    def walk(one: Lineage | None, other: Lineage | None) -> Iterator[_Match]:
        yield one, other
        ours, theirs = (children[each.resource.id] if each else [] for each in (one, other))
        for match in _match_siblings(ours, theirs, names):
            yield from walk(*match)

    return list(walk(sources[0], targets[0]))


def _match_siblings(sources: list[Lineage], targets: list[Lineage], tops: list[str]) -> Iterator[_Match]:
    """By name; else by name without that of the top, as staging-db and prod-db; else if there is no other."""
    keys: list[Callable[[str, str], str]] = [
        lambda name, top: name,
        lambda name, top: name.replace(top, ""),
        lambda name, top: "",
    ]
    for key in keys:
        groups: dict[tuple[str, str], tuple[list[Lineage], list[Lineage]]] = defaultdict(lambda: ([], []))
        for side, siblings in enumerate((sources, targets)):
            for each in siblings:
                groups[each.resource.template, key(each.resource.name, tops[side])][side].append(each)
        matched = [(ones[0], others[0]) for ones, others in groups.values() if len(ones) == len(others) == 1]
        yield from matched
        taken = {each.resource.id for match in matched for each in match}
        sources, targets = (
            [each for each in side if each.resource.id not in taken] for side in (sources, targets)
        )
    yield from ((each, None) for each in sources)
    yield from ((None, each) for each in targets)


def _pair(source: Lineage | None, target: Lineage | None) -> Pair:
    def shown(lineage: Lineage, settings: Settings) -> PairedResource:
        resource = lineage.resource
        return PairedResource(id=resource.id, name=resource.name, path=lineage.path, version=settings.version)

    return Pair(
        template=next(each.resource.template for each in (source, target) if each),
        source=source and shown(source, source.resource.settings),
        target=target and shown(target, target.resource.settings),
        values=list(_values(source, target)) if source and target else [],
    )


def _values(source: Lineage, target: Lineage) -> Iterator[PairedValue]:
    sides = source.resource.settings, target.resource.settings
    marked = known_secrets.marked_sensitive(source) | known_secrets.marked_sensitive(target)
    for name in sorted(sides[0].variables.keys() | sides[1].variables.keys()):
        values = [side.variables.get(name) for side in sides]
        if name in marked or any(value and value.secret for value in values):
            yield PairedValue(name=name, source=None, target=None, obstacle="A secret is never carried.")
        elif values[0] != values[1]:
            is_wired = any(name in {*side.references, *side.secret_references} for side in sides)
            ours, theirs = (value and value.plain for value in values)
            obstacle = "One side takes it from a reference." if is_wired else None
            yield PairedValue(name=name, source=ours, target=theirs, obstacle=obstacle)


def entries_for(
    platform: Platform, caller: Caller, promotion: Promotion, take_draft: bool
) -> tuple[str, list[FileEntry]]:
    """A title, and an entry for each resource of the target that changes or depends on one that does."""
    matches = _matches(platform, caller, promotion.source, promotion.target)
    faults, unused = Faults(), set(promotion.variables)
    changed: dict[str, FileEntry] = {}
    for source, target in matches:
        if source and target and not target.resource.abstract:
            entry = _promoted(source, target, promotion, unused, faults)
            if entry != _entry(target.resource, target.resource.settings):
                changed[target.resource.id] = entry
    for name in sorted(unused):
        faults.add("promotion.variables", f'No pair of resources has a value of its own for "{name[:200]}".')
    faults.raise_any()
    if not changed:
        raise Conflict("The target has those versions and values already.", code="nothing_selected")
    targets = [target.resource for _, target in matches if target]
    while following := [each for each in targets if each.id not in changed and _depends_on(each, changed)]:
        changed |= {each.id: _entry(each, each.settings) for each in following}
    for each in (each for each in targets if each.id in changed and each.draft):
        changed[each.id] = _over_draft(each, changed[each.id], take_draft)
    # Its approvers may have no role on the source, so that is not named.
    return f"the promotion to {targets[0].name}", [changed[each.id] for each in targets if each.id in changed]


def _over_draft(resource: Resource, entry: FileEntry, take_draft: bool) -> FileEntry:
    """A draft is neither lost nor applied unasked. That of a rejected promotion holds nothing else."""
    applied, drafted = (_entry(resource, each) for each in (resource.settings, resource.proposed))
    before, after = applied.variables or {}, entry.variables or {}
    promoted = {name for name in before | after if before.get(name) != after.get(name)}
    carried = {*(f"variables.{name}" for name in promoted), *["version"] * (entry.version != applied.version)}
    if not take_draft and (
        others := views.settings_changes(resource.settings, resource.proposed).keys() - carried
    ):
        raise Conflict(
            f"{resource.title} has a draft that changes {', '.join(sorted(others)[:5])}. "
            "Apply or discard it first, or take it along with `take_draft`.",
            code="open_draft",
        )
    drafted.version = entry.version if "version" in carried else drafted.version
    kept = {name: value for name, value in (drafted.variables or {}).items() if name not in promoted}
    drafted.variables = kept | {name: after[name] for name in promoted if name in after}
    return drafted


def _depends_on(resource: Resource, changed: dict[str, FileEntry]) -> bool:
    is_live = resource.state == "provisioned" and not resource.abstract
    return is_live and not changed.keys().isdisjoint([*resource.ancestors, *resource.referred_ids])


def _entry(resource: Resource, settings: Settings) -> FileEntry:
    return FileEntry(
        **settings.model_dump(include={"version", *_KEPT}),
        **resource.model_dump(include={"name", "template", "parents", "revision"}),
        variables={name: value.plain for name, value in settings.variables.items() if not value.secret},
    )


def _promoted(
    source: Lineage, target: Lineage, promotion: Promotion, unused: set[str], faults: Faults
) -> FileEntry:
    resource, settings = target.resource, source.resource.settings
    entry = _entry(resource, resource.settings)
    variables = entry.variables or {}
    differing = {each.name: each for each in _values(source, target)}
    for name in settings.variables.keys() | resource.settings.variables.keys():
        asked = {name, f"{resource.name}.{name}", f"{resource.id}.{name}"}.intersection(promotion.variables)
        unused -= asked
        if not (asked and name in differing):
            continue
        if obstacle := differing[name].obstacle:
            faults.add("promotion.variables", f"{name} of {resource.title}: {obstacle}")
        elif name in settings.variables:
            variables[name] = settings.variables[name].plain
        else:
            del variables[name]
    # A version that has never been applied has proved nothing.
    if promotion.versions and source.resource.state == "provisioned" and settings.version != entry.version:
        entry.version = settings.version
        known = source.version(settings.version).variables
        variables = {name: value for name, value in variables.items() if name in known}
    entry.variables = variables
    return entry
