"""`groundplan batch`: cascades and upgrades once they have started, and checks over a selection."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Conflict, Forbidden
from groundplan.domain.batches import BatchAction, Selection
from groundplan.wire.batches import NewBatch
from groundplan_cli import follow_batch as following
from groundplan_cli import output
from groundplan_cli.arguments import Comment, Limit, first, given, template_names
from groundplan_cli.commands.template_upgrade import (
    ApproveAll,
    Concurrency,
    Detach,
    From,
    Labelled,
    Under,
    Wait,
    selection,
)
from groundplan_cli.exits import ExitCode
from groundplan_cli.follow_run import Brief, Manner
from groundplan_cli.views import batches as views

app = typer.Typer()
BatchId = Annotated[str, typer.Argument(metavar="ID")]
Template = Annotated[
    str | None,
    typer.Option("--template", metavar="NAME", help="Only its resources.", autocompletion=template_names),
]


@app.command("list")
def list_batches(limit: Limit = None) -> None:
    """List cascades, upgrades and checks, newest first."""
    found = first(Client().batches.list(), limit)
    if not output.result(found):
        views.show_batches(found)


@app.command()
def show(batch: BatchId) -> None:
    """Show how each resource stands, and why any has stopped."""
    client = Client()
    following.report(client.batches.get(batch), list(client.batches.members(batch)))


@app.command()
def follow(batch: BatchId, yes: ApproveAll = False, wait: Wait = False, brief: Brief = False) -> None:
    """Follow its progress, and decide on its plans as they come."""
    client = Client()
    following.finish(client, client.batches.get(batch), Manner(yes=yes, wait=wait, brief=brief))


@app.command()
def approve(batch: BatchId, yes: ApproveAll = False, comment: Comment = None, brief: Brief = False) -> None:
    """Show the plans that wait now, and approve them in one decision."""
    client = Client()
    pending = [m for m in client.batches.members(batch, under_way=True) if m.status == "approval_pending"]
    if not pending:
        raise Conflict("None of its plans waits for approval now.")
    if not (mine := [each for each in pending if each.may_approve]):
        raise Forbidden(
            "You may approve none of the plans that wait: each needs an owner who has not approved it yet, "
            "and as a rule not its requester."
        )
    views.show_groups(client, mine, brief)
    output.confirm(f"Approve {views.counted(len(mine), 'plan')}?", yes)
    counted = following.approve(client, mine, comment)
    output.result(client.batches.get(batch))
    raise typer.Exit(ExitCode.OK if counted else ExitCode.CONFLICT)


@app.command()
def resume(
    batch: BatchId,
    version: Annotated[
        str | None,
        typer.Option("--version", metavar="VERSION", help="Aim at this one instead, from the first wave."),
    ] = None,
    yes: ApproveAll = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Try again whatever has stopped, and go on."""
    client, manner = Client(), Manner.of(yes, wait, detach, brief)
    following.finish(client, client.batches.resume(batch, version), manner)


@app.command()
def cancel(batch: BatchId, detach: Detach = False) -> None:
    """Start no more runs, and cancel those that have not ended. It can be resumed."""
    client = Client()
    found = client.batches.cancel(batch)
    if not detach:
        with output.busy("Stopping"):
            found = client.batches.wait(batch)
    output.done(found, f"The {views.name(found)} is {found.status}")


@app.command("dry-run")
def dry_run(
    template: Template = None,
    old: From = None,
    label: Labelled = None,
    under: Under = None,
    version: Annotated[
        str | None, typer.Option("--version", metavar="VERSION", help="Try this one. Nothing is saved.")
    ] = None,
    concurrency: Concurrency = None,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 9 if there are changes.")] = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Dry-run every provisioned resource of a selection."""
    client = Client()
    request = _check("dry_run", selection(client, template, old, label, under), version, concurrency)
    following.finish(client, client.batches.start(request), Manner(detach=detach, brief=brief), exit_code)


@app.command("check-drift")
def check_drift(
    template: Template = None,
    old: From = None,
    label: Labelled = None,
    under: Under = None,
    concurrency: Concurrency = None,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Check every provisioned resource of a selection for drift. Exits with 9 if any has drifted."""
    client = Client()
    request = _check("check_drift", selection(client, template, old, label, under), None, concurrency)
    following.finish(client, client.batches.start(request), Manner(detach=detach, brief=brief))


def _check(action: BatchAction, select: Selection, version: str | None, concurrency: int | None) -> NewBatch:
    return NewBatch(action=action, select=select, **given(version=version, concurrency=concurrency))
