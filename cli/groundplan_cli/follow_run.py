"""Follows a run to its end: progress, the plan, the approval and the outcome."""

import re
import shlex
from dataclasses import dataclass
from typing import Annotated, NoReturn

import typer

from groundplan.client import Client, GroundplanError
from groundplan.client.models import RunView
from groundplan.client.polls import polls
from groundplan.client.runs import needs_approval
from groundplan.domain.base.errors import Invalid
from groundplan.domain.runs.run import ENDED
from groundplan.wire.plan_text import Detail
from groundplan_cli import output
from groundplan_cli.exits import ExitCode
from groundplan_cli.views.plans import show_plan
from groundplan_cli.views.runs import show_outcome

Approve = Annotated[bool, typer.Option("--yes", "-y", help="Approve the plan without asking, if you may.")]
Wait = Annotated[bool, typer.Option("--wait", help="Keep following while others decide, or a freeze lasts.")]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Return at once, and leave the run to go on.")]
Brief = Annotated[bool, typer.Option("--brief", help="List the plan's objects without their attributes.")]

_DOING = {
    "queued": "Waiting for a runner",
    "planning": "Planning",
    "approval_pending": "Waiting for approval",
}
_FINISHED = re.compile(r"(\S.*): (Creation|Modifications|Destruction|Import) complete( after \w+)?(.*)")
_VERBS = {"Creation": "created", "Modifications": "changed", "Destruction": "destroyed", "Import": "imported"}


@dataclass(frozen=True)
class Manner:
    yes: bool = False
    wait: bool = False
    detach: bool = False
    brief: bool = False

    @classmethod
    def of(cls, yes: bool, wait: bool, detach: bool, brief: bool) -> "Manner":
        if detach and (yes or wait):
            raise Invalid(
                "--detach returns before there is a plan, so it goes with neither --yes nor --wait."
            )
        return cls(yes, wait, detach, brief)


def finish(client: Client, run: RunView, manner: Manner, seen: str | None = None) -> NoReturn:
    """Follows the run and ends the command as the run ended."""
    end(follow(client, run, manner, seen), manner)


def end(run: RunView, manner: Manner) -> NoReturn:
    output.result(run)
    if run.status not in ENDED:
        raise typer.Exit(ExitCode.OK if manner.detach else ExitCode.WAITING)
    raise typer.Exit({"done": ExitCode.OK, "error": ExitCode.FAILED}.get(run.status, ExitCode.STOPPED))


def follow(client: Client, run: RunView, manner: Manner, seen: str | None = None) -> RunView:
    """`seen` is the digest of a plan that the user has been shown already."""
    if manner.detach:
        output.say(f"Run {run.id} is {run.status}. Follow it with: ", (f"groundplan follow {run.id}", "cyan"))
        return run
    follower = _Follower(client, run, manner, seen)
    try:
        follower.follow()
    except KeyboardInterrupt:
        output.note()
        output.note("Stopped following. The run itself was left alone.")
        _advise(("follow it", f"follow {run.id}"), ("stop it", f"cancel {run.id}"))
        output.result(follower.run)
        raise typer.Exit(ExitCode.INTERRUPTED) from None
    except GroundplanError:
        output.note(f"Run {run.id} was left alone. Follow it with: ", (f"groundplan follow {run.id}", "cyan"))
        raise
    return follower.run


class _Follower:
    def __init__(self, client: Client, run: RunView, manner: Manner, seen: str | None) -> None:
        self.run = run
        self._client = client
        self._manner = manner
        self._seen = seen
        self._log = client.runs.log(run.id)
        self._unread = ""
        self._offered: str | None = None

    def follow(self) -> None:
        while True:
            if self._plan_is_new():
                self._show_plan()
            if self.run.status in ENDED:
                self._unread += "".join(self._log) + "\n"
                self._show_progress()
                show_outcome(self._client, self.run)
                return
            if self.run.is_held and not self._manner.wait:
                _tell_of_freeze(self.run, "The run goes on by itself after it.")
                return
            if self._must_offer():
                if not self._offer():
                    return
            else:
                self._watch()

    def _watch(self) -> None:
        """Until there is something new to tell."""
        status, waiting = self.run.status, self.run.waiting
        with output.busy(waiting or _DOING.get(status, status.capitalize())) as detail:
            for _ in polls("The run"):
                if last_line := self._show_progress():
                    detail(last_line)
                # The log is read before the run, so that no line of an apply is shown before its plan.
                self._unread += "".join(self._log)
                self.run = self._client.runs.get(self.run.id)
                if (self.run.status, self.run.waiting) != (status, waiting) or self._plan_is_new():
                    return

    def _plan_is_new(self) -> bool:
        return self.run.plan is not None and self.run.plan.digest != self._seen

    def _must_offer(self) -> bool:
        return needs_approval(self.run) and self._offered != self._seen

    def _show_plan(self) -> None:
        assert self.run.plan
        detail = Detail.OBJECTS if self._manner.brief else Detail.CHANGES
        show_plan(
            self._client, self.run, self._client.runs.changes(self.run.id, self.run.plan.digest), detail
        )
        self._seen = self.run.plan.digest

    def _show_progress(self) -> str:
        """Names each object that has been finished, and returns the log's last line."""
        *lines, self._unread = self._unread.split("\n")
        for found in filter(None, map(_FINISHED.fullmatch, lines)):
            output.note(("  ✓ ", "green"), found[1], (f" {_VERBS[found[2]]}{found[4]}", "dim"))
        return next((line.strip() for line in reversed(lines) if line.strip()), "")

    def _offer(self) -> bool:
        """Whether there is a reason to go on following."""
        run, digest = self.run, self._seen or ""
        self._offered = digest
        if run.freeze:
            _tell_of_freeze(run, "The plan can be approved after it.")
            return self._manner.wait
        may_approve = "approve" in run.allowed_actions
        answer = "yes" if self._manner.yes else _ask() if may_approve and output.interactive() else "later"
        if may_approve and answer != "later":
            try:
                decided = self._client.runs.approve(run.id, digest) if answer == "yes" else None
                self.run = run = decided or self._client.runs.reject(run.id)
            except GroundplanError as error:
                if error.status != 409:
                    raise
                output.note(error.detail)
                self.run = run = self._client.runs.get(run.id)
            else:
                if answer == "yes":
                    output.say(("✓ ", "green"), "Approved.")
            if not needs_approval(run) or (run.plan and run.plan.digest != digest):
                return True
        approvals = sum(each.decision == "approved" and each.plan_digest == digest for each in run.decisions)
        missing = max(run.approvers_needed - approvals, 1)
        who = "an owner's approval" if missing == 1 else f"the approval of {missing} owners"
        output.note(
            (
                f"The plan waits for {who}{' besides yours' if answer == 'yes' and may_approve else ''}.",
                "yellow",
            )
        )
        _advise(
            ("approve it", f"approve {run.id} --digest {shlex.quote(digest)}"),
            ("reject it", f"reject {run.id}"),
        )
        return self._manner.wait


def _tell_of_freeze(run: RunView, outlook: str) -> None:
    output.note((f"{str(run.freeze).rstrip('.')}. {outlook}", "yellow"))
    if "override_freeze" in run.allowed_actions:
        _advise(("pass it", f"freeze override {run.id} REASON"))
    _advise(("stop the run", f"cancel {run.id}"))


def _ask() -> str:
    while True:
        typed = output.ask("Apply this plan? yes, no (rejects it) or later").strip().lower()
        if answer := next((word for word in ("yes", "no", "later") if typed in (word, word[0])), None):
            return answer


def _advise(*steps: tuple[str, str]) -> None:
    for purpose, command in steps:
        output.note(f"  To {purpose}: ", (f"groundplan {command}", "cyan"))
