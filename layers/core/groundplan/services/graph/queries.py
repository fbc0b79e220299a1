"""The graph of a resource, of a subtree and of a plan."""

from collections.abc import Iterable, Iterator
from itertools import islice

from groundplan.adapters.store import Span
from groundplan.adapters.store.pages import bad_cursor, from_cursor, to_cursor
from groundplan.domain.base import limits
from groundplan.domain.base.errors import TooLarge
from groundplan.domain.graph.applied_objects import Apply, HeldObject
from groundplan.domain.graph.objects import ManagedObject
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.inheritance import resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import DESCENDANTS
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.plans import Plan
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.graph import applied_objects
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.wire.graph import RESOURCE_PLANE, Edge, Graph, Node, TextFormat
from groundplan.wire.graph_text import as_text

# Each costs a read from S3, within API Gateway's 30 s.
_RESOURCES_ON_A_PAGE = 100
_RESOURCES_IN_TEXT = 200
_PARTS_IN_TEXT = 150_000

# A node, its edges, and the position that a next page would start with it from.
Part = tuple[Node, list[Edge], str]


def urn_of(resource: Resource, id: str, workspace: str | None = None) -> str:
    return f"{resource.template}:{resource.stack}:{workspace or resource.workspace}:{id}"


def of_resource(
    platform: Platform, caller: Caller, resource_id: str, subtree: bool, limit: int, cursor: str | None
) -> Graph:
    top = access.lineage(platform, caller, resource_id)
    if subtree:
        return _page(_subtree(platform, top, *_position(cursor)), limit)
    task, start = _position(cursor)
    # Later pages keep to the apply that the first one showed.
    if cursor and not ((apply := platform.store.get(Apply, task)) and apply.resource == top.resource.id):
        raise bad_cursor()
    return _page(resource_parts(platform, top.resource, task or top.resource.objects_task, start), limit)


def of_plan(
    platform: Platform, caller: Caller, run_id: str, digest: str | None, limit: int, cursor: str | None
) -> Graph:
    run, lineage = access.run(platform, caller, run_id)
    task, start = _position(cursor)
    plan = run.find_plan(digest)
    if cursor:
        if not (named := [each for each in (plan, *run.earlier_plans) if each.task == task]):
            raise bad_cursor()
        plan = named[0]
    return _page(plan_parts(platform, lineage.resource, run, plan, start), limit)


def resource_as_text(
    platform: Platform, caller: Caller, resource_id: str, subtree: bool, format: TextFormat
) -> str:
    top = access.lineage(platform, caller, resource_id)
    if not subtree:
        return _text(resource_parts(platform, top.resource, top.resource.objects_task), format)
    if len(platform.store.ids(DESCENDANTS.of(resource_id), _RESOURCES_IN_TEXT)) == _RESOURCES_IN_TEXT:
        raise _too_large()
    return _text(_subtree(platform, top, "", 0), format)


def plan_as_text(
    platform: Platform, caller: Caller, run_id: str, digest: str | None, format: TextFormat
) -> str:
    run, lineage = access.run(platform, caller, run_id)
    return _text(plan_parts(platform, lineage.resource, run, run.find_plan(digest)), format)


def resource_parts(
    platform: Platform, resource: Resource, task: str | None, start: int = 0
) -> Iterator[Part]:
    for index, one in enumerate(applied_objects.held(platform, task)[start:], start):
        edges = [Edge.of(one.id, id) for id in one.depends_on]
        yield _node(one, urn_of(resource, one.id)), edges, f"{task} {index}"


def plan_parts(
    platform: Platform, resource: Resource, run: Run, plan: Plan, start: int = 0
) -> Iterator[Part]:
    objects = {one.id: one for one in task_artifacts.planned_objects(platform, plan.task)}
    workspace = (run.snapshot if plan is run.plan else run.snapshots["destroy"]).workspace
    for index, id in enumerate(sorted(objects)[start:], start):
        node = _node(objects[id], urn_of(resource, id, workspace))
        node.planned = objects[id].planned
        yield (
            node,
            [Edge.of(id, to) for to in objects[id].depends_on if to in objects],
            f"{plan.task} {index}",
        )


def members(platform: Platform, top: Lineage, first: str = "") -> Iterator[Lineage]:
    """A subtree's resources, from the one with the id `first`. Who may read the top may read them all."""
    if first in ("", top.resource.id):
        yield top
        first = ""
    below = platform.store.each(Resource, DESCENDANTS.of(top.resource.id), Span(low=first))
    while batch := list(islice(below, limits.PAGE)):
        # The list may still hold some that have just been moved away.
        found = access.lineages(platform, batch).values()
        yield from (each for each in found if top.resource.id in each.resource.ancestors)


def member_part(top: Resource, member: Lineage) -> Part:
    resource = member.resource
    node = Node(
        id=resource.id,
        urn=urn_of(resource, "").removesuffix(":"),
        plane=RESOURCE_PLANE,
        type=resource.template,
        name=resource.name,
        cloud_id="",
        status=_status(resource),
        resource=resource.id,
    )
    inside = {one.id for one in member.ancestors if top.id in (one.id, *one.ancestors)}
    inside |= {one.id for one in member.sources if top.id in (one.id, *one.ancestors)}
    origins = [item.source for item in resolve(member, resource.settings).inputs.values()]
    read = {one.resource for one in origins if one.output}
    # A reference whose output does not exist yet gives no input.
    read |= resource.settings.referred_ids
    edges = [Edge.of(resource.id, id, "parent") for id in resource.parents if id in inside]
    edges += [Edge.of(resource.id, id, "reference") for id in sorted(inside) if id in read]
    return node, edges, f"{resource.id} 0"


def _status(resource: Resource) -> str:
    if resource.abstract:
        return "abstract"
    if resource.status in ("ready", "done", "rejected"):
        return resource.state
    return resource.status


def member_objects(platform: Platform, resource: Resource, start: int = 0) -> Iterator[Part]:
    """Two resources can use one id, so here an object goes by its URN."""
    for index, one in enumerate(applied_objects.held(platform, resource.objects_task)[start:], start):
        node = _node(one, urn_of(resource, one.id))
        node.id = node.urn
        node.resource = resource.id
        edges = [Edge.of(node.id, urn_of(resource, id)) for id in one.depends_on]
        yield node, edges, f"{resource.id} {index + 1}"


def _subtree(platform: Platform, top: Lineage, first: str, start: int) -> Iterator[Part]:
    for member in members(platform, top, first):
        passed = start if member.resource.id == first else 0
        if not passed:
            yield member_part(top.resource, member)
        yield from member_objects(platform, member.resource, max(passed - 1, 0))


def _node(one: HeldObject | ManagedObject, urn: str) -> Node:
    return Node(
        id=one.id,
        urn=urn,
        plane=one.plane,
        type=one.type,
        name=one.name,
        cloud_id=one.cloud_id,
        status=one.status,
        module=one.module or None,
    )


def _position(cursor: str | None) -> tuple[str, int]:
    name, _, index = from_cursor(cursor).partition(" ")
    if cursor and not (name and index.isdecimal() and len(index) < 9):
        raise bad_cursor()
    return name, int(index or 0)


def _page(parts: Iterable[Part], limit: int) -> Graph:
    page = Graph(nodes=[], edges=[], next=None)
    size = 0
    resources = 0
    for node, edges, position in parts:
        size += sum(len(each.model_dump_json().encode()) for each in (node, *edges))
        if node.is_resource:
            resources += 1
        full = len(page.nodes) == limit or size > limits.REPLY_BYTES // 2 or resources > _RESOURCES_ON_A_PAGE
        if full and page.nodes:
            page.next = to_cursor(position)
            break
        page.nodes.append(node)
        page.edges += edges
    return page


def _text(parts: Iterable[Part], format: TextFormat) -> str:
    whole = Graph(nodes=[], edges=[], next=None)
    for node, edges, _ in parts:
        whole.nodes.append(node)
        whole.edges += edges
        if len(whole.nodes) + len(whole.edges) > _PARTS_IN_TEXT:
            raise _too_large()
    if len((text := as_text(whole, format)).encode()) > limits.REPLY_BYTES:
        raise _too_large()
    return text


def _too_large() -> TooLarge:
    return TooLarge("This graph is too large for one reply. `groundplan graph` writes it from its pages.")
