"""Importing a version, and its life afterwards."""

from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.domain.base.model import Json
from groundplan.domain.integrations.integration import SOURCE_KINDS
from groundplan.services import access, uploads
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.services.templates import templates, versions
from groundplan.wire.resources import ResourceFilter
from groundplan.wire.templates import NewUpload, NewVersion, VersionChange
from groundplan_functions.portal.forms import choices, edits
from groundplan_functions.portal.forms.plain import chosen, filled, listed, or_back_to, text
from groundplan_functions.portal.readme import readme_html
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Fields, Reply, Request, json_reply, redirect

pages = Pages()


@pages.get("/admin/templates/<name>/import")
def form(request: Request, name: str, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    versions.publishable(platform(), caller, name)
    again = request.query["again"]
    return render(
        request,
        "admin/import.html",
        refusal,
        name=name,
        like=versions.find(platform(), name, again) if again else versions.default(platform(), name),
        credentials=choices.integrations_of(caller, *SOURCE_KINDS),
    )


@pages.post("/admin/uploads")
def upload(request: Request) -> Reply:
    """The archive passes through here, since a page may connect to no other site, the bucket included."""
    id = uploads.create(platform(), request.caller, NewUpload()).id
    platform().artifacts.write(uploads.key_of(request.caller.name, id), request.body)
    return json_reply({"id": id}, 201)


@pages.post("/admin/templates/<name>/import")
@or_back_to(form, name_taken="version", engine="engine.version")
def create(request: Request, name: str) -> Reply:
    caller, sent = request.caller, request.form
    versions.publishable(platform(), caller, name)
    needed = sent["from"] if sent["from"] in ("upload", "registry") else "git"
    if not text(sent, f"source.{needed}"):
        raise Invalid.field(f"source.{needed}", "Choose a file." if needed == "upload" else "It is required.")
    source = filled(sent, needed, "path", *["ref"] * (needed != "upload"), prefix="source.")
    engine = filled(sent, "name", "version", "url", "sha256", prefix="engine.")
    new = {
        **filled(sent, "kind"),
        "version": text(sent, "version"),
        "source": {**source, "include": listed(sent, "source.include")},
        "engine": engine,
        "untagged_types": listed(sent, "untagged_types"),
        "integrations": chosen(sent, "integrations"),
        "lifecycle": "trial" if sent["dry_runs_only"] else "deprecated" if sent["trial"] else "active",
        **_rules(sent),
    }
    made = versions.create(platform(), caller, name, NewVersion.model_validate(new))
    return redirect(f"/admin/templates/{name}/versions/{made.version}")


def _rules(sent: Fields) -> dict[str, Json]:
    """A form without the box leaves it to the server. One whose box was cleared asks for no rules."""
    if sent["rules_from"]:
        return {"rules_from": sent["rules_from"]}
    return {"variables": {}} if "rules_from" in sent else {}


@pages.get("/admin/templates/<name>/versions/<label>")
def show(request: Request, name: str, label: str, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    access.require_member(platform(), caller)
    version = versions.find(platform(), name, label)
    users = lists.select(platform(), caller, ResourceFilter(template=name, version=label), 1, None)
    return render(
        request,
        "admin/version.html",
        refusal,
        version=versions.view(version),
        readme=readme_html(versions.readme(platform(), version)),
        template=templates.read(platform(), caller, name),
        used=bool(users.items),
        may_publish=templates.find(platform(), name).may_be_published_by(caller),
    )


@pages.get("/admin/templates/<name>/versions/<label>/log")
def log(request: Request, name: str, label: str) -> Reply:
    page = versions.read_logs(platform(), request.caller, name, label, request.query["cursor"] or None)
    return json_reply(page.model_dump())


@pages.post("/admin/templates/<name>/versions/<label>")
@or_back_to(show)
def change(request: Request, name: str, label: str) -> Reply:
    change = VersionChange.model_validate(filled(request.form, "lifecycle"))
    version = versions.change(platform(), request.caller, name, label, change, edits.tag(request.form))
    return redirect(request.path, f"The version is {version.lifecycle}.")


@pages.post("/admin/templates/<name>/versions/<label>/delete")
@or_back_to(show)
def delete(request: Request, name: str, label: str) -> Reply:
    versions.delete(platform(), request.caller, name, label)
    return redirect(f"/admin/templates/{name}", f"The version {label} is deleted.")
