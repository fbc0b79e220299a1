"""`groundplan subscription`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import NewSubscription
from groundplan.domain.events.event import PREFIX
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.notifications.deliveries import Medium
from groundplan_cli import output
from groundplan_cli.arguments import resource_names
from groundplan_cli.views.scopes import Scopes

app = typer.Typer()


@app.command()
def create(
    channel: Annotated[Medium, typer.Argument(metavar="CHANNEL", help="webhook, slack or email.")],
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A URL, Slack channel or mail address.")],
    scope: Annotated[
        str,
        typer.Option(
            "--scope",
            metavar="SCOPE",
            help="organization, or a resource and all below it.",
            autocompletion=resource_names,
        ),
    ] = ORGANIZATION,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="TYPE", help="Such as resource.status_changed or 'approval.*'."),
    ] = None,
) -> None:
    """Have events sent somewhere. A webhook's secret is printed this once."""
    client = Client()
    where = scope if scope == ORGANIZATION else client.resources.find(scope).id
    made = client.subscriptions.create(
        NewSubscription(channel=channel, target=target, scope=where, types=types)
    )
    if not output.result(made):
        output.say(("✓ ", "green"), "Subscribed as ", (made.id, "bold"))
        output.facts([("secret", made.secret)])


@app.command("list")
def list_subscriptions() -> None:
    """List your subscriptions. An owner of the organization sees everybody's."""
    client = Client()
    found = list(client.subscriptions.list())
    scopes = Scopes(client)
    if not output.result(found):
        rows = (
            [
                each.id,
                each.principal,
                each.target,
                scopes[each.scope],
                ", ".join(type.removeprefix(PREFIX) for type in each.types) or "all",
                each.ended or (f"Failing: {each.failing.cause}" if each.failing else ""),
            ]
            for each in found
        )
        output.table(["id", "of", "target", "scope", "types", "ended"], rows, empty="There is none yet.")


@app.command()
def delete(id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Delete a subscription."""
    Client().subscriptions.delete(id)
    output.done({"deleted": id}, "Deleted ", (id, "bold"))
