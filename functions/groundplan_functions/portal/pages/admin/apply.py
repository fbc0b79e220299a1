"""Applying a file of resources."""

from pydantic import TypeAdapter

from groundplan.adapters.files.text import decode_text
from groundplan.domain.base.errors import Refusal
from groundplan.services.manifests import apply
from groundplan.services.platform import platform
from groundplan.wire.manifests import AppliedRow, RowToApply
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.manifests import Walk, walk_of
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply

pages = Pages()

# The revision at which the preview found each resource. It is applied only at that one.
_REVISIONS = TypeAdapter(dict[str, int])


@pages.get("/admin/apply")
def form(
    request: Request,
    refusal: Refusal | None = None,
    walk: Walk[AppliedRow] | None = None,
    previewed: str = "",
) -> Reply:
    request.caller.require("write", "apply a file in the portal")
    return render(request, "admin/apply.html", refusal, walk=walk, previewed=previewed)


@pages.post("/admin/text")
def text_of_file(request: Request) -> Reply:
    """The browser sends a chosen manifest here, so that the portal and the CLI read its bytes alike."""
    request.caller.require("write", "read a file in the portal")
    return json_reply({"text": decode_text(request.body, "The file")})


@pages.post("/admin/apply")
@or_back_to(form)
def step(request: Request) -> Reply:
    walk = walk_of(request.form, TypeAdapter(dict[str, AppliedRow]), lambda _: False)
    results = walk.results
    previewed = {} if walk.previewing else _REVISIONS.validate_json(request.form["previewed"] or "{}")
    for row in walk.waiting:
        needed = {name: results[name] for name in row.needs if name in results}
        # Their outputs are about to change, or have failed to.
        if unsettled := [name for name, each in needed.items() if each.run or each.detail]:
            results[row.title] = AppliedRow(result="deferred", detail=f"It waits for {', '.join(unsettled)}.")
            continue
        upcoming = [name for name, each in needed.items() if not each.resource]
        given = RowToApply(
            **row.request(results).model_dump(exclude_unset=True),
            preview=walk.previewing,
            upcoming=upcoming,
            passed_down=row.passed_down(results),
            take_draft=bool(request.form["take_draft"]) and (walk.previewing or row.title in previewed),
            revision=previewed.get(row.title),
        )
        results[row.title] = apply.apply(platform(), request.caller, given)
        if not walk.has_time:
            break
    if walk.previewing:
        previewed = {title: each.revision for title, each in results.items() if each.revision}
    elif not walk.waiting:
        # A row that was applied is at a new revision. Any other stays bound to its preview.
        previewed = {
            title: n for title, n in previewed.items() if results[title].result in ("refused", "deferred")
        }
    return form(request, walk=walk, previewed=_REVISIONS.dump_json(previewed).decode())
