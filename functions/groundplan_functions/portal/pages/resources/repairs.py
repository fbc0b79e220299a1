"""Runs that carry more than their action: repairs, and a dry run with temporary values."""

import re

from groundplan.domain.base.errors import Conflict, Invalid, Refusal
from groundplan.domain.resources import actions
from groundplan.services import access
from groundplan.services.graph import applied_objects
from groundplan.services.platform import platform
from groundplan.services.resources import revisions
from groundplan.services.runs import start
from groundplan.wire.runs import NewRun
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms import choices, edits, literals
from groundplan_functions.portal.forms.plain import chosen, filled, listed, or_back_to, text
from groundplan_functions.portal.forms.runs import start_as_shown
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Fields, Reply, Request, redirect

pages = Pages()

# An address may hold "=" inside the quotes of a key.
_PAIR = re.compile(r'((?:[^="]|"(?:[^"\\]|\\.)*")+)=(.+)')
_OBJECTS = 500
_LISTS = ("replace", "targets", "forget")


@pages.get("/resources/<id>/repair")
def repair_form(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    lineage.require(request.caller, "admin", "repair it")
    held = applied_objects.held(platform(), lineage.resource.objects_task)
    addresses = sorted({each.address for each in held})
    return render(
        request,
        "resources/repair.html",
        refusal,
        resource=resource,
        addresses=addresses[:_OBJECTS],
        total=len(addresses),
        typed=filled(request.form, *_LISTS, "imports", "moves"),
        draft=resource.draft and revisions.read_draft(platform(), request.caller, id),
    )


def _addresses(sent: Fields, name: str) -> list[str]:
    """Those that were ticked in the list, and those that were typed."""
    return list(dict.fromkeys(chosen(sent, f"picked_{name}") + listed(sent, name, "\n")))


def _pair(sent: Fields, first: str, second: str) -> dict[str, str]:
    given = filled(sent, first, second)
    if len(given) == 1:
        raise Invalid.field(second if first in given else first, "Fill in both fields, or neither.")
    return {given[first]: given[second]} if given else {}


def _pairs(sent: Fields, name: str, like: str, fields: tuple[str, str]) -> dict[str, str]:
    """The one in the two `fields`, and one for each line that was typed."""
    pairs = _pair(sent, *fields)
    for line in listed(sent, name, "\n"):
        if not (found := _PAIR.fullmatch(line[:5000])):
            raise Invalid.field(name, f'Write "{line[:100]}" as {like}.')
        if (first := found[1].strip()) in pairs:
            raise Invalid.field(name, f"{first[:200]} is there twice.")
        pairs[first] = found[2].strip()
    return pairs


@pages.post("/resources/<id>/repair")
@or_back_to(repair_form, open_draft="take_draft")
def repair(request: Request, id: str) -> Reply:
    sent = request.form
    repairs = {
        **{name: _addresses(sent, name) for name in _LISTS},
        "imports": _pairs(sent, "imports", "ADDRESS = ID", ("import_address", "import_id")),
        "moves": _pairs(sent, "moves", "FROM = TO", ("move_from", "move_to")),
    }
    # Without these checks, an empty form would update or destroy everything.
    refresh = not sent["no_refresh"]
    if refresh and not any(repairs.values()):
        raise Invalid(
            "Choose at least one object to replace, target, import, forget or move, or skip the refresh."
        )
    if sent["action"] == "destroy" and not repairs["targets"]:
        if refresh:
            raise Invalid.field("targets", "Choose the objects to destroy as targets.")
        if sent["name"].split() != lookups.resource(request, id)[0].name.split():
            raise Invalid.field(
                "name", "With no targets, this destroys everything. Type the resource's name."
            )
    new = NewRun.model_validate({**repairs, "refresh": refresh, **filled(sent, "action", "reason")})
    if new.action in ("provision", "update") and not sent["take_draft"]:
        _require_no_draft_of_others(request, id)
    return start_as_shown(request, id, new)


def _require_no_draft_of_others(request: Request, id: str) -> None:
    """To the service, a request that names the revision takes the draft. Here only the box does."""
    resource = access.lineage(platform(), request.caller, id).resource
    resource.require_revision(edits.revision(request.form))
    try:
        resource.require_no_draft_of_others(request.caller.name)
    except Conflict as refusal:
        raise Conflict(
            "Tick this, or have the draft applied or discarded first.", code=refusal.code
        ) from None


@pages.get("/resources/<id>/dry-run")
def dry_run_form(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    actions.require_role(lineage, request.caller, "dry_run")
    labels = choices.ready_versions(request.caller, resource.template)
    return render(request, "resources/dry_run.html", refusal, resource=resource, versions=labels)


@pages.post("/resources/<id>/dry-run")
@or_back_to(dry_run_form)
def dry_run(request: Request, id: str) -> Reply:
    variables = literals.assignments("variables", text(request.form, "variables"))
    new = NewRun(action="dry_run", version=request.form["version"] or None, variables=variables)
    return redirect(f"/runs/{start.start(platform(), request.caller, id, new).id}")
