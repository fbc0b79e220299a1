"""The commonest routes. Each imports its own service, so that a cold start pays for only one."""

from groundplan.domain.base.paging import Items
from groundplan.domain.resources.states import State, Status
from groundplan.services.platform import platform
from groundplan.services.resources import queries
from groundplan.wire.resources import (
    NewResource,
    ResourceChange,
    ResourceFilter,
    ResourceSort,
    ResourceView,
    Revealed,
)
from groundplan_functions.api.revisions import expected_revision, tagged
from groundplan_functions.api.routing import Cursor, Limit, Place, Routes, Text, caller

routes = Routes()


@routes.post("/v1/resources", 201)
def create_resource(body: NewResource) -> ResourceView:
    """Create a resource, without starting a run"""
    from groundplan.services.resources import create

    return tagged(create.create(platform(), caller(), body))


@routes.get("/v1/resources")
def list_resources(
    template: Text = None,
    version: Text = None,
    state: State | None = None,
    status: Status | None = None,
    stale: bool | None = None,
    drifted: bool | None = None,
    missing_parents: bool | None = None,
    label: Text = None,
    parent: Place = None,
    ancestor: Place = None,
    references: Place = None,
    path: Place = None,
    q: Text = None,
    search: Text = None,
    tag: Text = None,
    provider: Text = None,
    object_type: Text = None,
    draft_by: Text = None,
    sort: ResourceSort | None = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Items[ResourceView]:
    """List the resources that you may read

    Oldest first, or by name with `q`, the start of a name. `parent=none` gives those without a parent.
    `references` gives those that refer to a resource, and `path` those at exactly that path.
    `parent`, `ancestor` and `references` take an id or a path.

    `search` takes words, each the start of any word of the name or a label, in any case.
    `tag` is `NAME:VALUE`, own or inherited. `provider` is `aws` or `hashicorp/aws`, and then perhaps `@` and
    the start of a version.
    """
    from groundplan.services.resources import lists

    wanted = ResourceFilter(
        template=template,
        version=version,
        state=state,
        status=status,
        stale=stale,
        drifted=drifted,
        missing_parents=missing_parents,
        label=label,
        parent=parent,
        ancestor=ancestor,
        references=references,
        q=q,
        path=path,
        search=search,
        tag=tag,
        provider=provider,
        object_type=object_type,
        draft_by=draft_by,
        sort=sort,
    )
    return lists.page(platform(), caller(), wanted, limit, cursor)


@routes.get("/v1/resources/<id>")
def read_resource(id: str) -> ResourceView:
    """Read a resource"""
    return tagged(queries.read(platform(), caller(), id))


@routes.patch("/v1/resources/<id>")
def edit_resource(id: str, body: ResourceChange) -> ResourceView:
    """Edit a resource, or its draft once it is provisioned"""
    from groundplan.services.resources import edit

    return tagged(edit.edit(platform(), caller(), id, body, expected_revision()))


@routes.delete("/v1/resources/<id>")
def delete_resource(id: str) -> None:
    """Delete a resource that holds nothing; its history stays"""
    from groundplan.services.resources import delete

    delete.delete(platform(), caller(), id)


@routes.post("/v1/resources/<id>/outputs/<name>/reveal", secret=True)
def reveal_output(id: str, name: str) -> Revealed:
    """Reveal a sensitive output, which is audited"""
    return queries.reveal(platform(), caller(), id, name)


@routes.post("/v1/resources/<id>/release", 204)
def release_resource(id: str) -> None:
    """Stop managing a resource, and leave its state and infrastructure alone"""
    from groundplan.services.resources import delete

    delete.delete(platform(), caller(), id, "release")
