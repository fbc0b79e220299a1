"""`groundplan principal` and `groundplan whoami`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import NewPrincipal, Ownerless, PrincipalChange, PrincipalView
from groundplan.domain.base.errors import Invalid
from groundplan_cli import output
from groundplan_cli.arguments import given

app = typer.Typer()
Name = Annotated[str, typer.Argument(metavar="NAME")]
Email = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where approval requests are mailed.")]
Groups = Annotated[list[str] | None, typer.Option(metavar="NAME", help="A group that it belongs to.")]
GitAccounts = Annotated[
    list[str] | None, typer.Option(metavar="HOST/LOGIN", help="Such as github.com/LOGIN. Repeat it for more.")
]
SlackUser = Annotated[str | None, typer.Option(metavar="ID", help="Its member id in Slack.")]


def whoami() -> None:
    client = Client()
    me = client.me()
    if not output.result({**me.model_dump(mode="json", warnings=False), "url": client.url}):
        _show(me)
        output.say((f"at {client.url}", "dim"))


@app.command()
def create(
    name: Name,
    service: Annotated[bool, typer.Option("--service", help="A program, which never approves.")] = False,
    email: Email = None,
    group: Groups = None,
    slack_user: SlackUser = None,
    git_account: GitAccounts = None,
) -> None:
    """Add a person or a service. It can do nothing until it has a grant."""
    fields = given(
        kind="service" if service else None,
        email=email,
        groups=group,
        slack_user=slack_user,
        git_accounts=git_account,
    )
    output.done(Client().principals.create(NewPrincipal(name=name, **fields)), "Added ", (name, "bold"))


@app.command("list")
def list_principals() -> None:
    """List principals, with their roles on the organization."""
    found = list(Client().principals.list())
    if not output.result(found):
        output.table(
            ["name", "kind", "role", "groups", "email", "notes"],
            (
                [p.name, p.kind, p.role or "", ", ".join(p.groups), p.email or "", "disabled" * p.disabled]
                for p in found
            ),
        )


@app.command()
def show(name: Name) -> None:
    """Show a principal."""
    found = Client().principals.get(name)
    if not output.result(found):
        _show(found)


@app.command()
def edit(
    name: Name,
    email: Email = None,
    group: Groups = None,
    slack_user: SlackUser = None,
    git_account: GitAccounts = None,
    disable: Annotated[
        bool | None, typer.Option("--disable/--enable", help="A disabled principal's tokens do not work.")
    ] = None,
) -> None:
    """Change a principal. Groups and git accounts replace its own, and an empty value removes a setting."""
    fields = {field: text or None for field, text in given(email=email, slack_user=slack_user).items()}
    lists = given(groups=group or None, git_accounts=git_account or None)
    fields |= given(disabled=disable) | {field: list(filter(None, texts)) for field, texts in lists.items()}
    if not fields:
        raise Invalid("Name something to change. `groundplan principal edit --help` lists what you can.")
    client = Client()
    output.done(client.principals.edit(name, PrincipalChange(**fields)), "Saved ", (name, "bold"))
    if disable:
        _show_ownerless(name, list(client.principals.ownerless(name)))


@app.command()
def ownerless(name: Name) -> None:
    """List the resources that have no owner or admin but this principal and the organization's."""
    found = list(Client().principals.ownerless(name))
    if not output.result(found):
        _show_ownerless(name, found)


def _show_ownerless(name: str, found: list[Ownerless]) -> None:
    if found:
        output.say(
            (
                f"Nobody else has the role that {name} has on these. Grant it with `groundplan grant`.",
                "yellow",
            )
        )
    rows = ([f"{each.template}/{each.name}", each.role, each.resource] for each in found)
    output.table(["resource", "role", "id"], rows, empty="No resource is left without an owner.")


def _show(principal: PrincipalView) -> None:
    output.say((principal.name, "bold"), ("  disabled" if principal.disabled else "", "red"))
    output.facts(
        [
            ("kind", principal.kind),
            ("role", principal.role and f"{principal.role} on the organization"),
            ("groups", ", ".join(principal.groups)),
            ("email", principal.email),
            ("slack user", principal.slack_user),
            ("git accounts", ", ".join(principal.git_accounts)),
            *(("trusts", f"{t.subject} from {t.issuer} for {t.audience}") for t in principal.trusts),
        ]
    )
