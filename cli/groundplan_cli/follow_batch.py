"""Follows a batch to its end: progress, its plans in groups, the decisions and the outcome."""

from typing import Annotated, NoReturn

import typer

from groundplan.client import Client, GroundplanError
from groundplan.client.polls import polls
from groundplan.domain.batches.batch import BATCH_ENDED
from groundplan.wire.batches import BatchView, MemberView, is_frozen
from groundplan.wire.plan_text import Detail
from groundplan_cli import output
from groundplan_cli.exits import ExitCode
from groundplan_cli.follow_run import Manner
from groundplan_cli.views import batches as views
from groundplan_cli.views.forecasts import show_forecast

Forecast = Annotated[
    bool, typer.Option("--forecast", help="Plan every resource first, and take one approval for all.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the forecast, and change nothing.")]


def follow(client: Client, batch: BatchView, manner: Manner, seen: bool = False) -> BatchView:
    """Until it has ended or waits for others. `seen` says that the user has been shown its forecast."""
    if manner.detach:
        output.result(batch)
        output.say(f"Started {batch.id}. Follow it with: ", (f"groundplan batch follow {batch.id}", "cyan"))
        raise typer.Exit(ExitCode.OK)
    try:
        if batch.with_forecast and not seen:
            batch = _follow_forecast(client, batch, manner)
        return _follow(client, batch, manner)
    except KeyboardInterrupt:
        output.note()
        output.note(f"Stopped following. The {views.noun(batch)} itself was left alone.")
        _advise(batch, ("follow it", "follow"), ("stop it", "cancel"))
        output.result(batch)
        raise typer.Exit(ExitCode.INTERRUPTED) from None
    except GroundplanError:
        _advise(batch, ("go on following it", "follow"))
        raise


def _follow_forecast(client: Client, batch: BatchView, manner: Manner) -> BatchView:
    with output.busy("Making the forecast"):
        for _ in polls("The forecast"):
            batch = client.batches.get(batch.id)
            if batch.forecast or batch.status in BATCH_ENDED:
                break
    if batch.forecast is None or (batch.forecast.released and "approve" not in batch.allowed_actions):
        return batch
    detail = Detail.OBJECTS if manner.brief else Detail.CHANGES
    show_forecast(client, batch, list(client.batches.members(batch.id)), detail)
    may_approve = "approve" in batch.allowed_actions and not batch.forecast.freeze
    if may_approve and (manner.yes or _agrees("this forecast")):
        batch = client.batches.approve_forecast(batch.id, batch.forecast.digest)
        output.say(("✓ ", "green"), "Approved.")
    if batch.forecast and batch.forecast.waiting:
        waiting = views.counted(batch.forecast.waiting, "resource")
        output.note((f"Waiting for an owner's approval: the forecast of {waiting}.", "yellow"))
    return batch


def finish(
    client: Client, batch: BatchView, manner: Manner, exit_code: bool = False, seen: bool = False
) -> NoReturn:
    """With `exit_code`, a dry run that finds changes ends as a drift check that finds drift does."""
    batch = follow(client, batch, manner, seen)
    members = list(client.batches.members(batch.id))
    differing = [each for each in members if each.drifted or (batch.action == "dry_run" and _changes(each))]
    views.show_groups(client, differing, manner.brief)
    report(batch, members)
    if batch.status == "done":
        raise typer.Exit(ExitCode.DIFFERS if differing and (exit_code or batch.action != "dry_run") else 0)
    if batch.status not in BATCH_ENDED:
        raise typer.Exit(ExitCode.WAITING)
    failed = any(each.status in ("error", "refused") for each in members)
    raise typer.Exit(ExitCode.FAILED if failed and batch.status == "stopped" else ExitCode.STOPPED)


def _changes(member: MemberView) -> bool:
    return member.summary is not None and not member.summary.changes_nothing


def report(batch: BatchView, members: list[MemberView]) -> None:
    if not output.result({**batch.model_dump(mode="json", warnings=False), "members": members}):
        views.show_batch(batch, members)
    advise(batch)


def advise(batch: BatchView) -> None:
    if batch.status == "approval_pending":
        _advise(batch, ("read and approve what waits", "approve"))
    if "resume" in batch.allowed_actions:
        _advise(batch, ("go on after a fix", "resume"))


def _follow(client: Client, batch: BatchView, manner: Manner) -> BatchView:
    offered: set[str | None] = set()
    while True:
        batch, fresh = _watch(client, batch, offered, manner.wait)
        if not fresh:
            return batch
        offered.update(each.run for each in fresh)
        views.show_groups(client, fresh, manner.brief)
        mine = [each for each in fresh if each.may_approve]
        if mine and (manner.yes or _agrees("this plan" if len(mine) == 1 else f"these {len(mine)} plans")):
            approve(client, mine)
        else:
            output.note((f"Waiting for an owner's approval: {views.counted(len(fresh), 'plan')}.", "yellow"))


def _watch(
    client: Client, batch: BatchView, offered: set[str | None], wait: bool
) -> tuple[BatchView, list[MemberView]]:
    """Until there are plans to offer, or no reason to go on following."""
    told = ""
    with output.busy(f"Following the {views.noun(batch)}") as detail:
        for _ in polls(f"The {views.noun(batch)}"):
            batch = client.batches.get(batch.id)
            if batch.status in BATCH_ENDED:
                break
            if (news := views.progress(batch)) != told:
                told = news
                detail(news) if output.interactive() else output.note((f"  {news}", "dim"))
            # A wave is offered whole, and a cascade's plans as they come.
            held = batch.status == "approval_pending"
            under_way = list(client.batches.members(batch.id, under_way=True))
            is_stuck = is_frozen(under_way)
            if not (held or is_stuck or (batch.kind in ("cascade", "file") and batch.status == "running")):
                continue
            pending = [each for each in under_way if each.status == "approval_pending"]
            # An adoption's plans are left for `groundplan approve`, so that none is applied in passing.
            if fresh := [each for each in pending if each.run not in offered and batch.action != "adopt"]:
                return batch, fresh
            if is_stuck and not wait:
                output.note(("A change freeze holds its runs, which go on by themselves after it.", "yellow"))
                break
            if held and not wait and pending == under_way and client.batches.get(batch.id) == batch:
                break
    return batch, []


def _agrees(what: str) -> bool:
    return output.interactive() and output.ask(f"Apply {what}? [y/N]").strip().lower() in ("y", "yes")


def approve(
    client: Client, members: list[MemberView], comment: str | None = None, override: str | None = None
) -> bool:
    """Approves the digests that were shown, and tells whether every approval counted."""
    plans = {each.run or "": each.plan_digest or "" for each in members}
    results = client.batches.approve(plans, comment, override=override)
    for member, result in zip(members, results, strict=True):
        if not result.approved:
            output.note(("✗ ", "red"), f"{member.title}: {result.detail}")
    if approved := sum(result.approved for result in results):
        output.say(("✓ ", "green"), f"Approved {views.counted(approved, 'plan')}.")
    return approved == len(results)


def _advise(batch: BatchView, *steps: tuple[str, str]) -> None:
    for purpose, verb in steps:
        output.note(f"  To {purpose}: ", (f"groundplan batch {verb} {batch.id}", "cyan"))
