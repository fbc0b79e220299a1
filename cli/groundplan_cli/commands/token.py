"""`groundplan token`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import NewToken
from groundplan_cli import output
from groundplan_cli.arguments import given

app = typer.Typer()
Principal = Annotated[str | None, typer.Argument(metavar="PRINCIPAL", help="Default: you.")]


@app.command()
def create(
    principal: Principal = None,
    expires_in_days: Annotated[float | None, typer.Option(metavar="N", help="How long it works.")] = None,
    description: Annotated[str | None, typer.Option(help="What it is for.")] = None,
    role: Annotated[
        str | None,
        typer.Option("--role", metavar="ROLE", help="The most that it may do. It then never approves."),
    ] = None,
    on: Annotated[
        str | None,
        typer.Option(metavar="RESOURCE", help="The only subtree that it reaches. It then never approves."),
    ] = None,
) -> None:
    """Issue a token, and print it alone on standard output. It is never shown again."""
    client = Client()
    scope = None if on is None else client.resources.find(on).id
    fields = given(expires_in_days=expires_in_days, description=description, role=role, scope=scope)
    issued = client.tokens.create(NewToken(principal=principal or client.me().name, **fields))
    if not output.result(issued):
        output.note(f"Token {issued.id} for {issued.principal}. It is shown only now.")
        output.say(issued.token)


@app.command("list")
def list_tokens(principal: Principal = None) -> None:
    """List a principal's tokens."""
    found = list(Client().tokens.list(principal))
    if not output.result(found):
        output.table(
            ["id", "principal", "created", "expires", "description", "limit"],
            (
                [
                    t.id,
                    t.principal,
                    output.moment(t.created_at),
                    output.moment(t.expires_at) or "never",
                    t.description,
                    f"{t.role} on {t.scope}" if t.role else "",
                ]
                for t in found
            ),
            empty="There is no token.",
        )


@app.command()
def revoke(token_id: Annotated[str, typer.Argument(metavar="ID", help="As `token list` shows it.")]) -> None:
    """End a token at once."""
    Client().tokens.revoke(token_id)
    output.done({"revoked": token_id}, f"Revoked {token_id}")
