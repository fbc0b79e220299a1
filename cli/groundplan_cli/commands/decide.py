"""Approving, rejecting and cancelling."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.wire.plan_text import Detail
from groundplan_cli import output
from groundplan_cli.arguments import Comment, Override, RunName, find_run
from groundplan_cli.follow_run import Brief, Detach, Manner, Wait, finish
from groundplan_cli.views.plans import show_plan
from groundplan_cli.views.resources import Titles
from groundplan_cli.views.runs import show_outcome


def approve(
    run: RunName,
    digest: Annotated[
        str | None, typer.Option(help="The plan that you have read. Any other is refused.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve whichever plan waits, unasked.")] = False,
    comment: Comment = None,
    override: Override = None,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Show the plan that waits, approve it, and follow its apply."""
    client = Client()
    found = find_run(client, run)
    if digest is None:
        if found.is_held and not override:
            raise Conflict(f"The run needs no approval, and goes on by itself. {found.freeze}")
        if found.freeze and not (override and "override_freeze" in found.allowed_actions):
            raise found.freeze.refusal()
        if found.plan is None:
            raise Conflict(f"Run {found.id} has no plan to approve. Its status is {found.status}.")
        digest = found.plan.digest
        # Where the server will refuse, its reason is of more use than a question.
        if "approve" in found.allowed_actions:
            title = Titles(client)[found.resource]
            output.say(f"{found.requester} asks to {found.action} ", (title, "bold"))
            output.block(found.reason or "", indent="  ", style="italic")
            show_plan(
                client,
                found,
                client.runs.changes(found.id, digest),
                Detail.OBJECTS if brief else Detail.CHANGES,
            )
            if not (yes or output.interactive()):
                raise Invalid(f"There is no terminal to ask on. To approve this plan, add --digest {digest}")
            output.confirm("Approve this plan?", yes)
        elif not yes:
            # It may become approvable at any moment, and nobody has read it. No plan has this digest.
            digest = "unread"
    approved = client.runs.approve(found.id, digest, comment, override=override)
    output.say(("✓ ", "green"), "Approved.")
    finish(client, approved, Manner(wait=wait, detach=detach, brief=brief), seen=digest)


def reject(run: RunName, comment: Comment = None) -> None:
    """Reject the plan that waits, which ends the run. A draft stays."""
    client = Client()
    rejected = client.runs.reject(find_run(client, run).id, comment)
    output.done(rejected, f"Rejected run {rejected.id}")


def cancel(run: RunName, comment: Comment = None, detach: Detach = False) -> None:
    """Stop a run. An apply interrupts what it is doing, and saves its state."""
    client = Client()
    found = client.runs.cancel(find_run(client, run).id, comment)
    if detach:
        output.done(found, f"Asked run {found.id} to stop")
        return
    with output.busy("Stopping"):
        found = client.runs.wait(found.id, through_approval=True)
    if found.status == "cancelled":
        output.done(found, f"Cancelled run {found.id}")
        output.block(found.error or "", indent="  ", err=True)
    else:
        output.note("The run ended before it could be stopped.")
        show_outcome(client, found)
        output.result(found)
