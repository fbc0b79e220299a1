"""What runs in a resource's cluster: workloads, pods, their logs, and a command."""

import shlex
from functools import partial
from typing import Any

from groundplan.domain.base.errors import Conflict, Invalid, NotFound, Unavailable
from groundplan.services.kubernetes import cluster_access, commands, logs, queries
from groundplan.services.platform import platform
from groundplan.wire.kubernetes import TAIL_LINES, Command
from groundplan_functions.paging import several_pages
from groundplan_functions.portal import lookups
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply

pages = Pages()

_POD = "/resources/<id>/cluster/<namespace>/pods/<name>"


@pages.get("/resources/<id>/cluster")
def overview(request: Request, id: str) -> Reply:
    resource, lineage = lookups.resource(request, id)
    try:
        with cluster_access.entered(platform(), cluster_access.reach_of(platform(), lineage)) as visit:
            about = queries.cluster(visit, request.caller)
            names = [each.name for each in several_pages(partial(queries.namespaces, visit))[0]]
            usual = "default" if "default" in names or not names else names[0]
            namespace = request.query["namespace"] or usual
            lists: dict[str, Any] = {
                "workloads": several_pages(partial(queries.workloads, visit, namespace), 3),
                "pods": several_pages(partial(queries.pods, visit, namespace), 3),
                "services": several_pages(partial(queries.services, visit, namespace), 3),
            }
    except (Conflict, NotFound, Unavailable) as refusal:
        return render(request, "cluster/refused.html", refusal, resource=resource)
    return render(
        request,
        "cluster/overview.html",
        resource=resource,
        about=about,
        names=names,
        namespace=namespace,
        **lists,
    )


@pages.get(_POD)
def pod(request: Request, id: str, namespace: str, name: str) -> Reply:
    resource, lineage = lookups.resource(request, id)
    try:
        with cluster_access.entered(platform(), cluster_access.reach_of(platform(), lineage)) as visit:
            about = queries.cluster(visit, request.caller)
            found = queries.pod(platform(), visit, namespace, name)
    except (Conflict, NotFound, Unavailable) as refusal:
        return render(request, "cluster/refused.html", refusal, resource=resource)
    known = {each.name: each for each in found.containers}
    container = known.get(request.query["container"]) or known[found.default_container]
    return render(request, "cluster/pod.html", resource=resource, about=about, pod=found, container=container)


@pages.get(f"{_POD}/log")
def log(request: Request, id: str, namespace: str, name: str) -> Reply:
    query = request.query
    with cluster_access.visit(platform(), request.caller, id) as visit:
        page = logs.read(
            platform(),
            visit,
            namespace,
            name,
            container=query["container"] or None,
            previous=bool(query["previous"]),
            tail=TAIL_LINES,
            cursor=query["cursor"] or None,
        )
    return json_reply(page.model_dump())


@pages.post(f"{_POD}/exec")
def run_command(request: Request, id: str, namespace: str, name: str) -> Reply:
    try:
        words = shlex.split(request.form["command"])
    except ValueError as error:
        raise Invalid.field("command", f"{error}.") from None
    asked = Command(command=words or [""], container=request.form["container"] or None)
    return json_reply(commands.run(platform(), request.caller, id, namespace, name, asked).model_dump())
