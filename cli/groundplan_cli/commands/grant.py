"""`groundplan grant`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import NewGrant
from groundplan.domain.base.errors import NotFound
from groundplan.domain.identity.roles import ORGANIZATION, Role
from groundplan_cli import output
from groundplan_cli.arguments import resource_names

app = typer.Typer()
Who = Annotated[str, typer.Argument(metavar="WHO", help="A principal's name, or group:NAME.")]
Scope = Annotated[
    str,
    typer.Option(
        "--on",
        metavar="SCOPE",
        help="organization, a resource (and all below it), or template:NAME to publish its versions.",
        autocompletion=resource_names,
    ),
]


@app.command()
def create(who: Who, role: Annotated[Role, typer.Argument(metavar="ROLE")], scope: Scope) -> None:
    """Give a role: read, create, write, admin or owner. It replaces the one held in that scope."""
    client = Client()
    holder = {"group" if who.startswith("group:") else "principal": who.removeprefix("group:")}
    new = NewGrant(role=role, scope=_scope(client, scope), **holder)
    held = (
        g.role for g in client.grants.list(new.scope) if (g.principal, g.group) == (new.principal, new.group)
    )
    instead = next((f", instead of {earlier}" for earlier in held if earlier != role), "")
    output.done(client.grants.create(new), (who, "bold"), f" has {role} on {scope}{instead}")


@app.command("list")
def list_grants(scope: Scope = ORGANIZATION) -> None:
    """List the grants made on a scope."""
    client = Client()
    found = list(client.grants.list(_scope(client, scope)))
    if not output.result(found):
        rows = ([each.principal or f"group:{each.group}", each.role] for each in found)
        output.table(["who", "role"], rows, empty=f"No grant is made on {scope} itself.")


@app.command()
def revoke(who: Who, scope: Scope) -> None:
    """Take away the role that was given in a scope."""
    client = Client()
    for grant in client.grants.list(_scope(client, scope)):
        if who == (grant.principal or f"group:{grant.group}"):
            client.grants.revoke(grant.id)
            output.done({"revoked": grant.id}, f"Took {grant.role} on {scope} from ", (who, "bold"))
            return
    raise NotFound(f"{who} has no grant on {scope} itself. A role may also come from a group or an ancestor.")


def _scope(client: Client, text: str) -> str:
    return text if text == ORGANIZATION or text.startswith("template:") else client.resources.find(text).id
