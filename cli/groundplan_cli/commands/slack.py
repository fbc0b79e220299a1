"""`groundplan slack`."""

import json
import os
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import SlackCredentials
from groundplan.domain.base.errors import Invalid
from groundplan_cli import output

app = typer.Typer()


@app.command()
def manifest() -> None:
    """Print the manifest to create the app from, with this platform's address in it."""
    found = Client().slack.get().manifest
    if not output.result(found):
        output.block(json.dumps(found, indent=2))


@app.command()
def connect(
    api_url: Annotated[
        str | None, typer.Option(metavar="URL", help="A stand-in for Slack, in local mode only.")
    ] = None,
) -> None:
    """Store the app's credentials, from SLACK_BOT_TOKEN and SLACK_SIGNING_SECRET or else asked for."""
    client = Client()
    token, secret = _secret("SLACK_BOT_TOKEN", "Bot token"), _secret("SLACK_SIGNING_SECRET", "Signing secret")
    found = client.slack.connect(SlackCredentials(bot_token=token, signing_secret=secret, api_url=api_url))
    output.done(found, "Connected to ", (found.workspace or "Slack", "bold"))


def _secret(variable: str, question: str) -> str:
    if not os.environ.get(variable) and not output.interactive():
        raise Invalid(f"There is no terminal to ask on. Set {variable}.")
    return (os.environ.get(variable) or output.ask(question, secret=True)).strip()


@app.command()
def show() -> None:
    """Show whether Slack is connected."""
    found = Client().slack.get()
    if not output.result(found):
        output.say(f"Connected to {found.workspace}" if found.connected else "Slack is not connected.")


@app.command()
def disconnect() -> None:
    """Forget the app's credentials."""
    Client().slack.disconnect()
    output.done({"connected": False}, "Disconnected Slack")
