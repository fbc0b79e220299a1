"""Policies. A text is saved only once opa has read it, so a typing error never denies a plan."""

import re

from groundplan.domain.base.errors import Conflict, Forbidden, Invalid, Refusal
from groundplan.domain.policies import Policy, Trial
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.policies import policies, trials
from groundplan.wire.policies import NewPolicy, NewPolicyTest, PolicyChange
from groundplan_functions.portal.forms import choices, edits
from groundplan_functions.portal.forms.plain import filled, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50


@pages.get("/admin/policies")
def listing(request: Request) -> Reply:
    caller = request.caller
    page = policies.page(platform(), caller, None, _PAGE, request.query["cursor"] or None)
    return render(
        request,
        "admin/policies.html",
        page=page,
        scopes=choices.scope_names(caller, (each.scope for each in page.items)),
        may_add=caller.has("admin") or bool(choices.lineages(caller, "owner")),
    )


def _may_change(request: Request, policy: Policy) -> bool:
    try:
        policies.require_authority(platform(), request.caller, policy)
    except Forbidden:
        return False
    return True


@pages.get("/admin/policies/_new")
@pages.get("/admin/policies/<name>")
def form(
    request: Request, name: str = "", refusal: Refusal | None = None, trial: Trial | None = None
) -> Reply:
    caller = request.caller
    access.require_member(platform(), caller)
    saved = policies.find(platform(), caller, name) if name else None
    writable = choices.lineages(caller, "write")
    owned = (each for each in writable if caller.has("admin") or each.allows(caller, "owner"))
    scopes = [*[choices.WHOLE] * caller.has("admin"), *((each.resource.id, each.title) for each in owned)]
    if not (saved or scopes):
        raise Forbidden("To add a policy you need admin on the organization, or owner on a resource.")
    runs = {request.query["run"]: "The run that you came from"} if request.query["run"] else {}
    for each in writable:
        if each.resource.last_run:
            runs[each.resource.last_run] = f"The last run of {each.title}"
    return render(
        request,
        "admin/policy.html",
        refusal,
        saved=saved,
        may_change=saved is None or _may_change(request, saved),
        scopes=scopes,
        scope=saved and choices.scope_names(caller, [saved.scope])[saved.scope],
        runs=list(runs.items()),
        trial=trial,
        faulty=_faulty_line(_rego(request), refusal),
    )


def _rego(request: Request) -> str:
    """Its leading lines stay, so that a fault's line is the one in the field."""
    return request.form["rego"].removeprefix("\ufeff").replace("\r\n", "\n")


def _faulty_line(rego: str, refusal: Refusal | None) -> tuple[int, str] | None:
    messages = " ".join(each.message for each in refusal.errors if each.field == "rego") if refusal else ""
    found, lines = re.search(r"\bline (\d{1,6})", messages, re.IGNORECASE), rego.split("\n")
    return (int(found[1]), lines[int(found[1]) - 1]) if found and 0 < int(found[1]) <= len(lines) else None


def _trial(request: Request, run: str | None) -> Trial:
    """The one that the form waits for, unless the text or the run has changed since."""
    caller, store, rego = request.caller, platform().store, _rego(request)
    if sent := request.form["trial"]:
        trial = store.must(Trial, trials.read(platform(), caller, sent).id)
        if (trial.rego, trial.run) == (rego, run):
            return trial
    return store.must(Trial, trials.start(platform(), caller, NewPolicyTest(rego=rego, run=run)).id)


@pages.post("/admin/policies/_new")
@pages.post("/admin/policies/<name>")
@or_back_to(form, name_taken="name")
def save(request: Request, name: str = "") -> Reply:
    caller, sent = request.caller, request.form
    if sent["intent"] == "try":
        if not sent["run"]:
            raise Invalid.field("run", "Choose a run.")
        return form(request, name, trial=_trial(request, sent["run"]))
    fields = {
        "rego": _rego(request),
        "description": text(sent, "description"),
        "auto_approve": bool(sent["auto_approve"]),
    }
    wanted = (
        PolicyChange.model_validate(fields)
        if name
        else NewPolicy.model_validate({**fields, **filled(sent, "name", "scope")})
    )
    if not name or policies.find(platform(), caller, name).rego != wanted.rego:
        trial = _trial(request, None)
        if trial.status == "running":
            return form(request, name, trial=trial)
        if trial.result is None:
            raise Conflict(f"It could not be checked, so it was not saved. {trial.error}")
        if trial.result.outcome != "pass":
            raise Invalid.field("rego", " ".join(trial.result.messages))
    if isinstance(wanted, NewPolicy):
        policies.create(platform(), caller, wanted)
    else:
        policies.change(platform(), caller, name, wanted, edits.revision(sent))
    return redirect("/admin/policies", "The policy is saved. It judges every plan from now on.")


@pages.post("/admin/policies/<name>/delete")
@or_back_to(form)
def delete(request: Request, name: str) -> Reply:
    policies.delete(platform(), request.caller, name)
    return redirect("/admin/policies", f"{name} is deleted.")
