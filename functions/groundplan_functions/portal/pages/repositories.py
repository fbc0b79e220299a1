"""Connected repositories, their pull requests and their merges."""

from functools import partial

from groundplan.domain.base.errors import NotFound, Refusal
from groundplan.domain.repositories.repository import Module
from groundplan.domain.runs.run import Verdict
from groundplan.services.batches import queries as batches
from groundplan.services.identity import principals
from groundplan.services.platform import platform
from groundplan.services.repositories import decisions, hosts, queries, repositories
from groundplan.wire.batches import BatchView
from groundplan.wire.repositories import AllowedCommit, MergeApproval, NewRepository, RepositoryChange
from groundplan_functions.paging import several_pages
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms.plain import filled, listed, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()
_PAGE = 50
_MERGES = 15


@pages.get("/repositories")
def listing(request: Request) -> Reply:
    page = queries.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    has_hosts = bool(page.items or hosts.page(platform(), request.caller, 1, None).items)
    return render(request, "repositories/list.html", page=page, has_hosts=has_hosts)


@pages.get("/repositories/_new")
@pages.get("/repositories/<name>/settings")
def form(request: Request, name: str = "", refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    caller.require("owner", "change a repository's connection" if name else "connect a repository")
    everyone, _ = several_pages(partial(principals.page, platform(), caller))
    return render(
        request,
        "repositories/form.html",
        refusal,
        saved=queries.read(platform(), caller, name) if name else None,
        services=[
            (each.name, each.name) for each in everyone if each.kind == "service" and not each.disabled
        ],
        hosts=[
            (each.name, f"{each.name} ({each.url})")
            for each in hosts.page(platform(), caller, _PAGE, None).items
        ],
    )


@pages.post("/repositories/_new")
@pages.post("/repositories/<name>/settings")
@or_back_to(form, name_taken="name", template="modules", tags="modules")
def save(request: Request, name: str = "") -> Reply:
    sent = request.form
    fields = {
        **filled(sent, "principal"),
        "path": text(sent, "path") or None,
        "modules": list(map(Module.of_text, listed(sent, "modules", "\n"))),
        "details_in_public": bool(sent["details_in_public"]),
    }
    if name:
        repositories.change(
            platform(), request.caller, name, RepositoryChange.model_validate(fields), edits.tag(sent)
        )
        return redirect(f"/repositories/{name}", "The connection is saved.")
    new = NewRepository.model_validate(fields | filled(sent, "name", "url", "branch", "host"))
    repositories.connect(platform(), request.caller, new)
    return redirect(f"/repositories/{new.name}", "It is connected. Nothing is applied before the next merge.")


@pages.get("/repositories/<name>")
def show(request: Request, name: str, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    return render(
        request,
        "repositories/repository.html",
        refusal,
        repository=queries.read(platform(), caller, name),
        pulls=decisions.pull_requests(platform(), caller, name, True, _PAGE, None),
        merges=decisions.merges(platform(), caller, name, _MERGES, request.query["cursor"] or None),
    )


@pages.post("/repositories/<name>/sync")
@or_back_to(show)
def sync(request: Request, name: str) -> Reply:
    repositories.request_sync(platform(), request.caller, name)
    return redirect(f"/repositories/{name}", "Groundplan is looking for changes.")


@pages.post("/repositories/<name>/apply")
@or_back_to(show)
def apply(request: Request, name: str) -> Reply:
    repositories.request_apply(platform(), request.caller, name)
    return redirect(f"/repositories/{name}", "The branch is being applied. Its merge appears below.")


@pages.post("/repositories/<name>/disconnect")
@or_back_to(show)
def disconnect(request: Request, name: str) -> Reply:
    repositories.disconnect(platform(), request.caller, name)
    return redirect("/repositories", f"{name} is disconnected. All that it has made stays.")


def _number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise NotFound("There is no page at this address.")
    return int(text)


def _readable_batch(request: Request, id: str | None) -> BatchView | None:
    try:
        return batches.read(platform(), request.caller, id) if id else None
    except NotFound:
        return None


@pages.get("/repositories/<name>/pull-requests/<number>")
def pull_request(request: Request, name: str, number: str, refusal: Refusal | None = None) -> Reply:
    pull = decisions.read_pull_request(platform(), request.caller, name, _number(number))
    ids = (pull.batch, *(each.batch for each in pull.trials))
    found = {id: _readable_batch(request, id) for id in ids}
    return render(request, "repositories/pull_request.html", refusal, pull=pull, batches=found)


@pages.post("/repositories/<name>/pull-requests/<number>/allow")
@or_back_to(pull_request)
def allow(request: Request, name: str, number: str) -> Reply:
    commit = AllowedCommit(commit=request.form["commit"]).commit
    decisions.allow(platform(), request.caller, name, _number(number), commit)
    return redirect(request.path.removesuffix("/allow"), "This commit's modules are being tried.")


@pages.post("/repositories/<name>/pull-requests/<number>/retry")
@or_back_to(pull_request)
def retry(request: Request, name: str, number: str) -> Reply:
    decisions.retry(platform(), request.caller, name, _number(number))
    return redirect(request.path.removesuffix("/retry"), "It is being forecast again.")


@pages.get("/repositories/<name>/merges/<id>")
def merge(request: Request, name: str, id: str, refusal: Refusal | None = None) -> Reply:
    found = decisions.read_merge(platform(), request.caller, name, id)
    return render(
        request, "repositories/merge.html", refusal, merge=found, batch=_readable_batch(request, found.batch)
    )


@pages.post("/repositories/<name>/merges/<id>")
@or_back_to(merge)
def decide(request: Request, name: str, id: str) -> Reply:
    sent = MergeApproval(digest=request.form["digest"], comment=text(request.form, "comment") or None)
    verdict: Verdict = "approved" if request.form["decision"] == "approve" else "rejected"
    decisions.decide(platform(), request.caller, name, id, verdict, sent.digest, sent.comment)
    return redirect(request.path, f"You have {verdict} it.")
