"""A resource's first page."""

from groundplan.domain.base.ids import now
from groundplan.domain.runs.run import Run
from groundplan.domain.state.remote import data_block
from groundplan.domain.templates.template import CHILD_TEMPLATES
from groundplan.services import access
from groundplan.services.freezes import freezes
from groundplan.services.platform import platform
from groundplan.services.resources import lists, queries, referrers, summaries
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.portal import lookups, wording
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply

pages = Pages()

_CHILDREN = 10


@pages.get("/resources/<id>")
def overview(request: Request, id: str) -> Reply:
    caller, store = request.caller, platform().store
    resource, lineage = lookups.resource(request, id)
    version = lineage.version(resource.version) if resource.version else None
    children = lists.select(platform(), caller, ResourceFilter(parent=id), _CHILDREN, None)
    readable = access.readable(platform(), caller, lineage.resource.referred_ids)
    sources = {each.id: each for each in lineage.sources if each.id in readable}
    takes_children = resource.state == "provisioned" and lineage.allows(caller, "create")
    return render(
        request,
        "resources/overview.html",
        resource=resource,
        declared=version.module.outputs if version else {},
        ancestors=lookups.readable_ancestors(caller, lineage) | sources,
        sources=sources,
        source_count=len(lineage.sources),
        referrers=None if resource.abstract else referrers.page(platform(), caller, id, _CHILDREN, None),
        remote_state=data_block(platform().deployment.public_url, id, resource.name),
        children=children,
        child_templates=store.ids(CHILD_TEMPLATES.of(resource.template), 20) if takes_children else [],
        last_run=store.get(Run, resource.last_run) if resource.last_run else None,
        failed_run=store.get(Run, resource.failed_run) if resource.failed_run else None,
        places=lookups.places(caller, resource.stale_reasons),
        time_left=resource.expires_at - now() if resource.expires_at else None,
        summary=summaries.of_subtree(platform(), caller, lineage) if children.items else None,
        freeze=max(
            freezes.in_force(platform(), caller.organization, lineage.within),
            key=lambda each: each.until,
            default=None,
        ),
        is_admin=lineage.allows(caller, "admin"),
    )


@pages.post("/resources/<id>/reveal")
def reveal(request: Request, id: str) -> Reply:
    revealed = queries.reveal(platform(), request.caller, id, request.form["output"])
    return json_reply({"text": wording.plain(revealed.value)})
