"""`groundplan ci`."""

import os
from typing import Annotated

import httpx2
import typer

from groundplan.client import Client
from groundplan.client.models import PrincipalChange, Trust
from groundplan.domain.base.errors import Invalid, NotFound, Unavailable
from groundplan_cli import output

app = typer.Typer()
Service = Annotated[str, typer.Argument(metavar="PRINCIPAL", help="A service principal.")]
Subject = Annotated[str, typer.Option(help="The token's `sub`. A final * stands for any ending.")]
Audience = Annotated[str | None, typer.Option(help="The token's `aud`. Default: the platform's address.")]


@app.command()
def trust(
    principal: Service,
    issuer: Annotated[str, typer.Option(metavar="URL", help="The CI system's OpenID Connect issuer.")],
    subject: Subject,
    audience: Audience = None,
) -> None:
    """Let the CI jobs with this identity act as a service principal."""
    client = Client()
    added = Trust(issuer=issuer, audience=audience or client.url, subject=subject)
    others = [each for each in client.principals.get(principal).trusts if each != added]
    saved = client.principals.edit(principal, PrincipalChange(trusts=[*others, added]))
    output.done(saved, f"{principal} trusts {subject}, for the audience {added.audience}")


@app.command()
def distrust(principal: Service, subject: Subject) -> None:
    """Stop trusting a subject. The tokens that it already has last up to an hour."""
    client = Client()
    trusts = client.principals.get(principal).trusts
    if not any(each.subject == subject for each in trusts):
        raise NotFound(f"{principal} does not trust that subject. See `groundplan principal show`.")
    change = PrincipalChange(trusts=[each for each in trusts if each.subject != subject])
    output.done(client.principals.edit(principal, change), f"{principal} no longer trusts {subject}")


@app.command()
def token(principal: Service, audience: Audience = None) -> None:
    """In a CI job: print a token that lasts an hour.

    The job's identity token is taken from GROUNDPLAN_ID_TOKEN, or asked of GitHub Actions.
    """
    if not (url := os.environ.get("GROUNDPLAN_URL", "").rstrip("/")):
        raise Invalid("Set GROUNDPLAN_URL to the platform's address.")
    identity = os.environ.get("GROUNDPLAN_ID_TOKEN") or _from_github(audience or url)
    issued = Client(url, identity).tokens.exchange(principal)
    if not output.result(issued):
        output.say(issued.token)


def _from_github(audience: str) -> str:
    address, bearer = (os.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{part}") for part in ("URL", "TOKEN"))
    if not (address and bearer):
        raise Invalid(
            "There is no identity token. Set GROUNDPLAN_ID_TOKEN, or on GitHub allow `id-token: write`."
        )
    try:
        asked = httpx2.URL(address).copy_add_param("audience", audience)
        reply = httpx2.get(asked, headers={"Authorization": f"Bearer {bearer}"}, timeout=30)
        return str(reply.raise_for_status().json()["value"])
    except (httpx2.HTTPError, ValueError, KeyError) as error:
        raise Unavailable(f"GitHub gave no identity token: {error}") from None
