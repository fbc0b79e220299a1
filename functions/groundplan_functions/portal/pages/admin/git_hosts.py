"""Git hosts, and making a GitHub App from a manifest."""

import json
from urllib.parse import urlsplit

from groundplan.adapters.git_hosts import KINDS, host_class
from groundplan.domain.base.errors import Refusal
from groundplan.services.platform import platform
from groundplan.services.repositories import github_app, hosts
from groundplan.wire.repositories import GitHostChange, GitHostView, NewGitHost
from groundplan_functions.portal.forms.plain import filled, or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, content_security_policy, redirect

pages = Pages()
_PAGE = 50


def _credential_names(kind: str) -> list[str]:
    return list(host_class(kind).Credentials.model_fields) if kind in KINDS else []


@pages.get("/admin/git-hosts")
def listing(request: Request) -> Reply:
    page = hosts.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    titles = {kind: host_class(kind).TITLE for kind in KINDS}
    return render(request, "admin/git_hosts.html", page=page, titles=titles)


@pages.get("/admin/git-hosts/_new")
def form(request: Request, refusal: Refusal | None = None) -> Reply:
    request.caller.require("owner", "add a git host")
    kind = request.query["kind"] if request.query["kind"] in KINDS else KINDS[0]
    values = {"kind": kind, "title": host_class(kind).TITLE, "credentials": _credential_names(kind)}
    return render(request, "admin/git_host_form.html", refusal, **values)


@pages.post("/admin/git-hosts/_new")
@or_back_to(form, name_taken="name")
def create(request: Request) -> Reply:
    sent = request.form
    credentials = filled(sent, *_credential_names(sent["kind"]), prefix="credentials.")
    new = NewGitHost.model_validate(
        {**filled(sent, "name", "kind", "url", "webhook_secret"), "credentials": credentials}
    )
    made = hosts.create(platform(), request.caller, new)
    return _show(request, made) if made.webhook_secret else redirect(f"/admin/git-hosts/{made.name}")


@pages.get("/admin/git-hosts/_app")
def app_form(request: Request, refusal: Refusal | None = None) -> Reply:
    request.caller.require("owner", "add a git host")
    return render(request, "admin/github_app.html", refusal, registration=None)


@pages.post("/admin/git-hosts/_app")
@or_back_to(app_form, name_taken="name")
def begin_app(request: Request) -> Reply:
    new = github_app.NewApp.model_validate(filled(request.form, *github_app.NewApp.model_fields))
    registration = github_app.begin(platform(), request.caller, new)
    reply = render(
        request,
        "admin/github_app.html",
        registration=registration,
        manifest=json.dumps(registration.manifest),
    )
    target = urlsplit(registration.url)
    reply.headers["Content-Security-Policy"] = content_security_policy(f"{target.scheme}://{target.netloc}")
    return reply


@pages.get(github_app.RETURN_PATH)
def finish_app(request: Request) -> Reply:
    made = github_app.finish(platform(), request.caller, request.query["code"], request.query["state"])
    return redirect(f"/admin/git-hosts/{made.name}", "The App is made. Now install it on your repositories.")


def _show(request: Request, host: GitHostView, refusal: Refusal | None = None) -> Reply:
    values = {"host": host, "title": host_class(host.kind).TITLE, "credentials": _credential_names(host.kind)}
    return render(request, "admin/git_host.html", refusal, **values)


@pages.get("/admin/git-hosts/<name>")
def show(request: Request, name: str, refusal: Refusal | None = None) -> Reply:
    return _show(request, hosts.read(platform(), request.caller, name), refusal)


@pages.post("/admin/git-hosts/<name>")
@or_back_to(show)
def change(request: Request, name: str) -> Reply:
    kind = hosts.read(platform(), request.caller, name).kind
    credentials = filled(request.form, *_credential_names(kind), prefix="credentials.")
    change = GitHostChange(credentials=credentials or None, **filled(request.form, "webhook_secret"))
    hosts.change(platform(), request.caller, name, change)
    return redirect(f"/admin/git-hosts/{name}", f"{name} is saved.")


@pages.post("/admin/git-hosts/<name>/delete")
@or_back_to(show)
def delete(request: Request, name: str) -> Reply:
    hosts.delete(platform(), request.caller, name)
    return redirect("/admin/git-hosts", f"{name} is deleted.")
