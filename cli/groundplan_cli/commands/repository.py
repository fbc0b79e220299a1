"""`groundplan repository`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import MergeView, Module, NewRepository, RepositoryChange
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan_cli import output
from groundplan_cli.arguments import Comment, Yes, first, given
from groundplan_cli.views import repositories as views

app = typer.Typer()
Name = Annotated[str, typer.Argument(metavar="NAME")]
Number = Annotated[int, typer.Argument(metavar="NUMBER", min=1, help="The pull request's.")]
MergeId = Annotated[str | None, typer.Argument(metavar="[MERGE]", help="The last one, if you name none.")]
FilesPath = Annotated[
    str | None, typer.Option("--path", metavar="PATH", help="The file or folder that `apply -f` would get.")
]
Modules = Annotated[
    list[str] | None,
    typer.Option(
        "--module",
        metavar="TEMPLATE=PATH[:TAGS]",
        help="Where a template's module lies, and which tags publish it (v*). Repeat it for more.",
    ),
]
Details = Annotated[
    bool | None,
    typer.Option(
        "--details-in-public/--no-details-in-public", help="Show plans in a public repository's comments."
    ),
]
_PRINCIPAL = typer.Option("--as", metavar="PRINCIPAL", help="The service principal as which it acts.")
_SHOWN = 10


def _modules(options: list[str] | None) -> list[Module] | None:
    return None if options is None else [Module.of_text(text) for text in options if text]


@app.command()
def connect(
    name: Name,
    url: Annotated[str, typer.Argument(metavar="URL")],
    principal: Annotated[str, _PRINCIPAL],
    path: FilesPath = None,
    module: Modules = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its default branch, unless you say.")
    ] = None,
    host: Annotated[str | None, typer.Option(metavar="NAME", help="If several have that address.")] = None,
    details_in_public: Details = None,
) -> None:
    """Have a repository's pull requests forecast, its merges applied and its tags published."""
    fields = given(
        path=path, modules=_modules(module), branch=branch, host=host, details_in_public=details_in_public
    )
    made = Client().repositories.connect(NewRepository(name=name, url=url, principal=principal, **fields))
    output.done(made, "Connected ", (name, "bold"), f", on the branch {made.branch}")
    if made.missing_paths:
        output.note(f"Check the spelling, since the branch has no {', '.join(made.missing_paths)}.")
    if made.path:
        output.note(f"Nothing is applied before the next merge, or `groundplan repository apply {name}`.")


@app.command("list")
def list_repositories() -> None:
    """List connected repositories."""
    found = list(Client().repositories.list())
    if not output.result(found):
        rows = ([each.name, each.url, each.branch, each.path or "", each.error or ""] for each in found)
        output.table(["name", "url", "branch", "path", "problem"], rows, empty="No repository is connected.")


@app.command()
def show(name: Name) -> None:
    """Show a connection, its open pull requests and its last merges."""
    client = Client()
    found = client.repositories.get(name)
    pulls = list(client.pull_requests.list(name, only_open=True))
    merges = first(client.merges.list(name), _SHOWN)
    if not output.result(dict(found) | {"pull_requests": pulls, "merges": merges}):
        views.show_repository(found, pulls, merges)


@app.command()
def edit(
    name: Name,
    principal: Annotated[str | None, _PRINCIPAL] = None,
    path: FilesPath = None,
    module: Modules = None,
    details_in_public: Details = None,
) -> None:
    """Change a connection. The modules given replace its modules, and an empty value removes a setting."""
    fields = given(principal=principal, details_in_public=details_in_public)
    fields |= {} if path is None else {"path": path or None}
    fields |= {"modules": _modules(module)} if module else {}
    if not fields:
        raise Invalid("Name something to change. `groundplan repository edit --help` lists what you can.")
    output.done(Client().repositories.edit(name, RepositoryChange(**fields)), "Saved ", (name, "bold"))


@app.command()
def disconnect(name: Name, yes: Yes = False) -> None:
    """End a connection. All that it has made stays."""
    client = Client()
    output.confirm(f"Disconnect {client.repositories.get(name).url}?", yes)
    client.repositories.disconnect(name)
    output.done({"disconnected": name}, "Disconnected ", (name, "bold"))


@app.command()
def sync(name: Name) -> None:
    """Look for new commits and pull requests now."""
    output.done(Client().repositories.sync(name), "Asked for a sync of ", (name, "bold"))


@app.command()
def apply(name: Name) -> None:
    """Apply the branch as it is, as a merge of your own."""
    output.done(Client().repositories.apply(name), "Asked for ", (name, "bold"), " to be applied")
    output.note(f"`groundplan repository merge {name}` shows how that stands.")


@app.command("pull-request")
def pull_request(name: Name, number: Number) -> None:
    """Show what has been tried out for a pull request."""
    found = Client().pull_requests.get(name, number)
    if not output.result(found):
        views.show_pull_request(found)


@app.command()
def allow(
    name: Name,
    number: Number,
    commit: Annotated[
        str, typer.Argument(metavar="COMMIT", help="The whole hash of the one that you have read.")
    ],
) -> None:
    """Let one commit's modules run, with a read-only role."""
    output.done(Client().pull_requests.allow(name, number, commit), f"Allowed {commit[:10]}")


@app.command()
def retry(name: Name, number: Number) -> None:
    """Forecast a pull request again."""
    output.done(Client().pull_requests.retry(name, number), f"Pull request {number} is forecast again")


def _find_merge(client: Client, name: str, merge: str | None) -> MergeView:
    found = client.merges.get(name, merge) if merge else next(client.merges.list(name), None)
    if found is None:
        raise Conflict(f"{name} has no merge that you may read.")
    return found


@app.command()
def merge(name: Name, merge: MergeId = None) -> None:
    """Show a merge."""
    found = _find_merge(Client(), name, merge)
    if not output.result(found):
        views.show_merge(found)


@app.command()
def approve(name: Name, merge: MergeId = None, comment: Comment = None, yes: Yes = False) -> None:
    """Approve a merge's changes that have no plan, such as grants. Its runs are approved as usual."""
    client = Client()
    found = _find_merge(client, name, merge)
    if "approve" in found.allowed_actions:
        views.show_merge(found)
        output.confirm("Approve these changes?", yes)
    output.done(
        client.merges.approve(name, found.id, found.digest or "", comment), "Approved ", (found.id, "bold")
    )


@app.command()
def reject(name: Name, merge: MergeId = None, comment: Comment = None) -> None:
    """Reject a merge that waits for an owner."""
    client = Client()
    rejected = client.merges.reject(name, _find_merge(client, name, merge).id, comment)
    output.done(rejected, "Rejected ", (rejected.id, "bold"))
