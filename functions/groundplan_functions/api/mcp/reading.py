"""The tools that change nothing."""

from functools import partial
from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Body, Json
from groundplan.domain.base.paging import Items
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.states import Status
from groundplan.domain.runs.plans import Change
from groundplan.domain.templates.json_schema import form_schema
from groundplan.services.batches import members
from groundplan.services.batches import queries as batches
from groundplan.services.blueprints import blueprints
from groundplan.services.graph import search
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.services.resources import queries as resources
from groundplan.services.runs import queries as runs
from groundplan.services.suggestions import has_words
from groundplan.services.templates import templates, versions
from groundplan.wire.blueprints import BlueprintSummary
from groundplan.wire.resources import ResourceFilter
from groundplan.wire.runs import RunView
from groundplan.wire.templates import TemplateView
from groundplan_functions.api.mcp.tools import Cursor, Name, Place, Tools, link, picked, resource_id
from groundplan_functions.paging import several_pages

tools = Tools()
_PAGE = 20
_LOG_CHARACTERS = 8000
_LOG_PAGES = 50


class Search(Body):
    query: str = Field(default="", max_length=200, description="Words that must all occur. Empty lists all.")


@tools("reads")
def search_catalogue(caller: Caller, asked: Search) -> dict[str, Json]:
    """Find templates, which make one resource, and blueprints, which make several.

    A new resource needs one parent of each template in `parents`.
    """
    all_templates, more = several_pages(partial(templates.page, platform(), caller))
    all_blueprints, others = several_pages(partial(blueprints.page, platform(), caller))
    found: list[tuple[str, TemplateView | BlueprintSummary]] = [
        *(
            ("template", each)
            for each in all_templates
            if has_words(asked.query, each.name, each.description, *each.labels)
        ),
        *(
            ("blueprint", each)
            for each in all_blueprints
            if has_words(asked.query, each.name, each.description)
        ),
    ]
    items = [
        {"kind": kind, **picked(each, "name parents abstract"), "description": each.description[:300]}
        for kind, each in found
    ]
    return {"items": items[: 2 * _PAGE], "complete": not (more or others or items[2 * _PAGE :])}


class Form(Body):
    name: Name
    kind: Literal["template", "blueprint"] = "template"
    version: Name | None = Field(default=None, description="By default the one that a new resource gets.")
    query: str = Field(
        default="",
        max_length=200,
        description="Keeps the variables whose name or description has these words.",
    )


@tools("reads")
def read_form(caller: Caller, asked: Form) -> dict[str, Json]:
    """Read the variables of a template or blueprint as JSON Schema.

    A template's variable can be left out if an ancestor has a config of its name.
    """
    if asked.kind == "blueprint":
        blueprint = blueprints.read(platform(), caller, asked.name, asked.version)
        about, variables = picked(blueprint, "version description parent_templates"), blueprint.variables
    else:
        template = templates.read(platform(), caller, asked.name)
        about, variables = picked(template, "description parents abstract"), {}
        if label := asked.version or template.effective_default_version:
            version = versions.read(platform(), caller, asked.name, label)
            about |= picked(version, "version lifecycle") | {"outputs": list(version.outputs)}
            variables = version.variables
    kept = {name: each for name, each in variables.items() if has_words(asked.query, name, each.description)}
    return about | {"schema": form_schema(kept)}


class Wanted(Body):
    name: Name | None = Field(default=None, description="The start of a name.")
    template: Name | None = None
    under: Place | None = None
    status: Status | None = None
    stale: bool | None = None
    drifted: bool | None = None
    cursor: Cursor = None


@tools("reads")
def find_resources(caller: Caller, asked: Wanted) -> dict[str, Json]:
    """List the resources that you may read. A page can be empty although `next` leads to more."""
    wanted = ResourceFilter(
        q=asked.name,
        ancestor=asked.under,
        **asked.model_dump(include={"template", "status", "stale", "drifted"}),
    )
    page = lists.page(platform(), caller, wanted, _PAGE, asked.cursor)
    return {
        "items": [picked(each, "id path template version state status stale") for each in page.items],
        "next": page.next,
    }


class OfResource(Body):
    resource: Place


@tools("reads")
def read_resource(caller: Caller, asked: OfResource) -> dict[str, Json]:
    """Read a resource: its inputs with their sources, its outputs, and why it is stale or has failed.

    Secrets are never shown.
    """
    resource = resources.read(platform(), caller, resource_id(caller, asked.resource))
    shown = picked(
        resource,
        "id path description template version state status stale drifted protected expires_at run last_run "
        "approval_required allowed_actions missing warnings",
    )
    shown["stale_because"] = [each.model_dump(exclude_defaults=True) for each in resource.stale_reasons]
    if resource.failed_run:
        shown["failed_because"] = picked(
            runs.read(platform(), caller, resource.failed_run), "id action error"
        )
    if resource.draft:
        shown["draft"] = picked(resource.draft, "editors version variables")
    for section in ("inputs", "tags", "outputs"):
        shown[section] = {
            name: each.model_dump(exclude_defaults=True) for name, each in getattr(resource, section).items()
        }
    return shown | {"link": link(f"resources/{resource.id}")}


class OfRun(Body):
    run: Name


def run_reply(run: RunView) -> dict[str, Json]:
    shown = picked(
        run, "id resource resource_path action status error waiting approval_reason beyond_forecast"
    )
    return (
        shown
        | (picked(run.plan, "summary destroyed replaced cost checks policies warnings") if run.plan else {})
        | {"link": link(f"runs/{run.id}")}
    )


@tools("reads")
def read_run(caller: Caller, asked: OfRun) -> dict[str, Json]:
    """Read a run's status, its error and its plan's totals.

    While it is queued, planning or applying, ask again after some seconds.
    At `approval_pending` it waits for a person, and with `is_held` for the end of a change freeze.
    """
    return run_reply(runs.read(platform(), caller, asked.run))


def _changes(page: Items[Change]) -> dict[str, Json]:
    return {"changes": [each.model_dump(exclude_defaults=True) for each in page.items], "next": page.next}


class OfPlan(OfRun):
    cursor: Cursor = None


@tools("reads")
def read_plan(caller: Caller, asked: OfPlan) -> dict[str, Json]:
    """Read what a run's plan changes, attribute by attribute, with destruction first."""
    return _changes(runs.changes(platform(), caller, asked.run, None, _PAGE // 2, asked.cursor))


class OfLog(OfRun):
    before: int | None = Field(
        default=None, ge=0, description="The `start` of the last reply, to read further back."
    )


@tools("reads")
def read_log(caller: Caller, asked: OfLog) -> dict[str, Json]:
    """Read the end of a run's log, where errors are."""
    text, cursor = "", None
    for _ in range(_LOG_PAGES):
        page = runs.read_logs(platform(), caller, asked.run, cursor)
        text, cursor = text + page.text, page.next
        if page.complete or not page.text:
            break
    text = text[: asked.before]
    return {
        "text": text[-_LOG_CHARACTERS:],
        "start": max(len(text) - _LOG_CHARACTERS, 0),
        "complete": page.complete,
    }


class OfBatch(Body):
    batch: Name
    member: Name | None = Field(
        default=None, description="A member's `key`, to read the changes that are forecast for it."
    )
    cursor: Cursor = None


@tools("reads")
def read_batch(caller: Caller, asked: OfBatch) -> dict[str, Json]:
    """Read how a change of many resources stands, and its forecast."""
    if asked.member:
        return _changes(
            members.forecast_changes(platform(), caller, asked.batch, asked.member, _PAGE // 2, asked.cursor)
        )
    page = members.page(platform(), caller, asked.batch, False, _PAGE, asked.cursor)
    listed = [
        picked(each, "key path status reason run beyond_forecast")
        | (picked(each.forecast, "summary deferred approval") if each.forecast else {})
        for each in page.items
    ]
    shown = picked(batches.read(platform(), caller, asked.batch), "id title status error forecast")
    return shown | {"members": listed, "next": page.next, "link": link(f"batches/{asked.batch}")}


class OfObject(Body):
    cloud_id: str | None = Field(default=None, max_length=4000, description="An ARN, or an id like vpc-0a1b.")
    urn: str | None = Field(default=None, max_length=4000, description="Or its URN in Groundplan.")


@tools("reads")
def find_owner(caller: Caller, asked: OfObject) -> dict[str, Json]:
    """Find the resource that manages a cloud object, its owners, and who last changed it."""
    page = search.find(platform(), caller, asked.cloud_id, asked.urn, _PAGE, None)
    names = "id type resource resource_name template owners tags requester run run_at"
    return {"items": [picked(each, names) for each in page.items]}
