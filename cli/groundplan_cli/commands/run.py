"""Reading runs."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Conflict
from groundplan.wire.plan_text import Detail
from groundplan_cli import output
from groundplan_cli.arguments import AnyResource, Limit, RunName, find_run, first
from groundplan_cli.follow_run import Approve, Brief, Manner, Wait, finish
from groundplan_cli.views.plans import show_plan
from groundplan_cli.views.resources import Titles
from groundplan_cli.views.runs import show_log, show_runs


def runs(resource: AnyResource = None, limit: Limit = None) -> None:
    """List a resource's runs, newest first. Without a resource, those that wait for your approval."""
    client = Client()
    found = first(
        client.runs.list(client.resources.find(resource).id) if resource else client.runs.waiting(), limit
    )
    if not output.result(found):
        show_runs(found, Titles(client), "It has had no run yet." if resource else "No run waits for you.")
    for batch in () if resource else client.batches.waiting():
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
