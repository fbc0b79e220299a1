"""`groundplan batch`: batches once they have started, their forecasts, and checks over a selection."""

from dataclasses import replace
from typing import Annotated, NoReturn

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Conflict, Forbidden, Invalid
from groundplan.domain.batches.batch import BatchAction, Selection
from groundplan.wire.batches import BatchView, NewBatch
from groundplan.wire.plan_text import Detail
from groundplan_cli import follow_batch as following
from groundplan_cli import output, streams
from groundplan_cli.arguments import Comment, Limit, Override, first, given, template_names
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
from groundplan_cli.views.forecasts import show_forecast
from groundplan_cli.views.runs import show_log

app = typer.Typer()
BatchId = Annotated[str, typer.Argument(metavar="ID")]
Template = Annotated[
    str | None,
    typer.Option("--template", metavar="NAME", help="Only its resources.", autocompletion=template_names),
]


@app.command("list")
def list_batches(
    waiting: Annotated[
        bool, typer.Option("--waiting", help="Only the forecasts that you can approve.")
    ] = False,
    limit: Limit = None,
) -> None:
    """List cascades, upgrades, checks and files, newest first."""
    batches = Client().batches
    found = first(batches.waiting() if waiting else batches.list(), limit)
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
def forecast(
    batch: BatchId,
    member: Annotated[
        str | None, typer.Argument(metavar="MEMBER", help="Only this one: its name, title or key.")
    ] = None,
    logs: Annotated[bool, typer.Option("--logs", help="Show the log of that member's forecast.")] = False,
    brief: Brief = False,
) -> None:
    """Show what each resource's run is forecast to do."""
    client = Client()
    found = client.batches.get(batch)
    members = [
        each for each in client.batches.members(batch) if member in (None, each.name, each.title, each.key)
    ]
    if found.forecast is None:
        raise Conflict("Its forecast is not ready." if found.with_forecast else "This batch has no forecast.")
    if not members or (logs and len(members) > 1):
        raise Invalid("Name one of its members. `groundplan batch show` lists them.")
    if logs:
        show_log(client.batches.forecast_log(batch, members[0].key), follow=False)
    elif streams.json_stream() is None:
        show_forecast(client, found, members, Detail.OBJECTS if brief else Detail.CHANGES)
        output.say((f"Digest: {found.forecast.digest}", "dim"))
    else:
        listed = [
            {**dict(each), "changes": list(client.batches.forecast(batch, each.key))} for each in members
        ]
        output.result({**dict(found.forecast), "members": listed})


@app.command()
def reject(batch: BatchId, comment: Comment = None) -> None:
    """Reject its forecast, for the resources that you own and that have not started."""
    found = Client().batches.reject_forecast(batch, comment=comment)
    output.done(found, f"Rejected the forecast of the {views.name(found)}")


def _approve_forecast(
    client: Client,
    batch: BatchView,
    digest: str | None,
    comment: str | None,
    override: str | None,
    manner: Manner,
) -> NoReturn:
    if digest is None:
        assert batch.forecast
        if batch.forecast.freeze and not (override and "override_freeze" in batch.allowed_actions):
            raise batch.forecast.freeze.refusal()
        digest = batch.forecast.digest
        # Where the server will refuse, its reason is of more use than a question.
        if "approve" in batch.allowed_actions:
            output.say(f"{batch.requester} asks for the ", (views.name(batch), "bold"))
            output.block(batch.reason or "", indent="  ", style="italic")
            members = list(client.batches.members(batch.id))
            show_forecast(client, batch, members, Detail.OBJECTS if manner.brief else Detail.CHANGES)
            if not (manner.yes or output.interactive()):
                raise Invalid(
                    f"There is no terminal to ask on. To approve this forecast, add --digest {digest}"
                )
            output.confirm("Approve this forecast?", manner.yes)
        elif not manner.yes:
            # It may become approvable at any moment, and nobody has read it. No forecast has this digest.
            digest = "unread"
    batch = client.batches.approve_forecast(batch.id, digest, comment, override=override)
    output.say(("✓ ", "green"), "Approved.")
    # A plan that goes beyond the forecast is not what was read, so --yes does not reach it.
    following.finish(client, batch, replace(manner, yes=False), seen=True)


@app.command()
def approve(
    batch: BatchId,
    digest: Annotated[
        str | None, typer.Option(help="The forecast that you have read. Any other is refused.")
    ] = None,
    yes: ApproveAll = False,
    comment: Comment = None,
    override: Override = None,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Show its forecast, or else the plans that wait now, and approve them in one decision."""
    client = Client()
    found = client.batches.get(batch)
    pending = [m for m in client.batches.members(batch, under_way=True) if m.status == "approval_pending"]
    waits_for_others = found.forecast is not None and found.status == "approval_pending" and not pending
    if digest or "approve" in found.allowed_actions or waits_for_others:
        _approve_forecast(
            client, found, digest, comment, override, Manner(yes=yes, detach=detach, brief=brief)
        )
    if not pending:
        raise Conflict("None of its plans waits for approval now.")
    if not (mine := [each for each in pending if each.may_approve]):
        raise Forbidden(
            "You may approve none of the plans that wait: each needs an owner who has not approved it yet, "
            "and as a rule not its requester."
        )
    views.show_groups(client, mine, brief)
    output.confirm(f"Approve {views.counted(len(mine), 'plan')}?", yes)
    counted = following.approve(client, mine, comment, override)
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
