"""Reading runs."""

from typing import Annotated, Literal

import typer

from groundplan.client import Client
from groundplan.client.models import RunFilter
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.runs.run import RunStatus
from groundplan.wire import csv_lists
from groundplan.wire.plan_text import Detail
from groundplan_cli import output
from groundplan_cli.arguments import (
    AnyResource,
    Below,
    Csv,
    Limit,
    RunName,
    When,
    find_run,
    first,
    given,
    point_in_time,
)
from groundplan_cli.follow_run import Approve, Brief, Manner, Wait, finish
from groundplan_cli.views.plans import show_plan
from groundplan_cli.views.resources import Titles
from groundplan_cli.views.runs import show_log, show_runs

_Status = Literal["any", "open", RunStatus]


def runs(
    resource: AnyResource = None,
    status: Annotated[_Status | None, typer.Option(help="`open` is any that has not ended.")] = None,
    since: When = None,
    until: When = None,
    ancestor: Below = None,
    requester: Annotated[str | None, typer.Option(metavar="PRINCIPAL")] = None,
    changes: Annotated[bool, typer.Option("--changes", help="Leave out dry runs and drift checks.")] = False,
    limit: Limit = None,
    csv: Csv = False,
) -> None:
    """List a resource's runs, or with a filter the estate's. With neither, those that wait for you."""
    client = Client()
    where = given(
        status=status,
        since=point_in_time("--since", since, ahead=False),
        until=point_in_time("--until", until, ahead=False),
        ancestor=ancestor and client.resources.find(ancestor).id,
        requester=requester,
        read_only=False if changes else None,
    )
    if where and resource:
        raise Invalid(f"A filter goes with `--ancestor {resource}`, which also takes all below it.")
    if where:
        listed, empty = client.runs.search(RunFilter(**where)), "No run matches."
    elif resource:
        listed, empty = client.runs.list(client.resources.find(resource).id), "It has had no run yet."
    else:
        listed, empty = client.runs.waiting(), "No run waits for you."
    found = first(listed, limit)
    if csv:
        output.csv(csv_lists.RUNS, found)
    elif not output.result(found):
        show_runs(
            found, {run.resource: run.resource_path for run in found} if where else Titles(client), empty
        )
    for batch in () if resource or where else client.batches.waiting():
        output.note(
            f"The forecast of {batch.title} waits for you: ", (f"groundplan batch approve {batch.id}", "cyan")
        )


def follow(run: RunName, yes: Approve = False, wait: Wait = False, brief: Brief = False) -> None:
    client = Client()
    finish(client, find_run(client, run), Manner(yes=yes, wait=wait, brief=brief))


def plan(
    run: RunName,
    brief: Brief = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also attributes that are empty, unknown or being destroyed.")
    ] = False,
) -> None:
    client = Client()
    found = find_run(client, run)
    if found.plan is None:
        raise Conflict(f"Run {found.id} has no plan. Its status is {found.status}.")
    changes = list(client.runs.changes(found.id, found.plan.digest))
    facts = found.plan.model_dump(mode="json", warnings=False)
    if not output.result({"run": found.id, **facts, "changes": changes}):
        show_plan(
            client, found, changes, Detail.ALL if everything else Detail.OBJECTS if brief else Detail.CHANGES
        )
        output.say((f"Digest: {found.plan.digest}", "dim"))


def logs(
    run: RunName,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the run has ended.")] = False,
) -> None:
    client = Client()
    found = find_run(client, run)
    try:
        show_log(client.runs.log(found.id), follow)
    except KeyboardInterrupt:
        output.note("Stopped following. The run itself was left alone.")
        raise
