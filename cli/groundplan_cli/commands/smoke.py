"""`groundplan smoke`."""

import time
from typing import Annotated

import typer

from groundplan.client import Client, GroundplanError
from groundplan.domain.base.model import Model
from groundplan_cli import output
from groundplan_cli.exits import ExitCode
from groundplan_cli.smoke.life import CLEAN_UP, PARTS, Life, Part


class Outcome(Model):
    name: str
    seconds: float = 0
    error: str | None = None
    look_at: str | None = None


def smoke(
    url: Annotated[str | None, typer.Argument(metavar="[URL]", help="Default: the platform in use.")] = None,
    timeout: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for each job or event.")
    ] = 600,
) -> None:
    """Take a harmless template through its whole life, and say which part fails.

    It needs the token of an owner of the organization. It uses no provider and no integration, and removes
    what it made.
    """
    outcomes: list[Outcome] = []
    with Client(url) as client:
        life = Life(client, timeout)
        try:
            for part in PARTS:
                outcomes.append(_attempt(part, life))
                if outcomes[-1].error:
                    break
        finally:
            outcomes.append(_attempt(CLEAN_UP, life))
    passed = not any(outcome.error for outcome in outcomes)
    if not output.result({"url": client.url, "passed": passed, "parts": outcomes}) and passed:
        output.say(f"Groundplan works at {client.url}")
    if not passed:
        raise typer.Exit(ExitCode.FAILED)


def _attempt(part: Part, life: Life) -> Outcome:
    outcome, started = Outcome(name=part.name), time.monotonic()
    try:
        with output.busy(part.name):
            part.do(life)
    except GroundplanError as error:
        outcome.error, outcome.look_at = error.detail, part.look_at
    outcome.seconds = round(time.monotonic() - started, 1)
    mark = ("✗ ", "red") if outcome.error else ("✓ ", "green")
    output.say(mark, part.name, (f"  {outcome.seconds} s", "dim"))
    if outcome.error:
        output.block(f"{outcome.error}\nLook at {part.look_at}", indent="  ")
    return outcome
