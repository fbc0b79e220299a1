"""`groundplan git-host`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import GitHostChange, NewGitHost
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan_cli import output
from groundplan_cli.arguments import Yes, given
from groundplan_cli.secret_options import Secrets, secrets_of

app = typer.Typer()
Name = Annotated[str, typer.Argument(metavar="NAME")]
AppId = Annotated[str | None, typer.Option(metavar="ID", help="Of a GitHub App.")]


def _secret_fields(app_id: str | None, options: list[str] | None) -> dict[str, Json]:
    credentials = given(app_id=app_id) | secrets_of(options)
    webhook_secret = credentials.pop("webhook_secret", None)
    return given(credentials=credentials or None, webhook_secret=webhook_secret)


@app.command()
def create(
    name: Name,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="github or gitea.")],
    url: Annotated[str, typer.Argument(metavar="URL", help="The address of its web pages.")],
    app_id: AppId = None,
    secret: Secrets = None,
) -> None:
    """Add a git host. The portal can also make a GitHub App for you. The secrets of each kind:

    \b
    gitea   token, and webhook_secret unless one is to be made
    github  private_key and webhook_secret, of the App that --app-id names
    """
    fields: dict[str, Json] = {"credentials": {}} | _secret_fields(app_id, secret)
    made = Client().git_hosts.create(NewGitHost(name=name, kind=kind, url=url, **fields))
    output.done(made, "Added ", (name, "bold"), f", which acts as {made.account}")
    output.note(f"Have it send its webhooks for pushes and pull requests to {made.webhook_url}")
    if made.webhook_secret:
        output.note(f"Their secret, which is shown only now: {made.webhook_secret}")


@app.command("list")
def list_git_hosts() -> None:
    """List git hosts."""
    found = list(Client().git_hosts.list())
    if not output.result(found):
        rows = ([each.name, each.kind, each.url, each.account] for each in found)
        output.table(["name", "kind", "url", "acts as"], rows, empty="There is no git host.")


@app.command()
def show(name: Name) -> None:
    """Show a git host, and where its webhooks go."""
    found = Client().git_hosts.get(name)
    if not output.result(found):
        output.say((found.name, "bold"))
        output.facts(
            [
                ("kind", found.kind),
                ("url", found.url),
                ("acts as", found.account),
                ("webhooks to", found.webhook_url),
                ("install at", found.install_url),
            ]
        )


@app.command()
def edit(name: Name, app_id: AppId = None, secret: Secrets = None) -> None:
    """Replace a git host's token, private_key or webhook_secret."""
    if not (fields := _secret_fields(app_id, secret)):
        raise Invalid("Name something to change. `groundplan git-host edit --help` lists what you can.")
    output.done(Client().git_hosts.edit(name, GitHostChange(**fields)), "Saved ", (name, "bold"))


@app.command()
def delete(name: Name, yes: Yes = False) -> None:
    """Delete a git host that no repository uses."""
    client = Client()
    output.confirm(f"Delete the git host {client.git_hosts.get(name).name} and its secrets?", yes)
    client.git_hosts.delete(name)
    output.done({"deleted": name}, "Deleted ", (name, "bold"))
