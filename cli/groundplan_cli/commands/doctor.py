"""`groundplan doctor`."""

import typer

from groundplan.client import Client
from groundplan_cli import output
from groundplan_cli.exits import ExitCode

_MARKS = {"ok": ("✓ ", "green"), "failed": ("✗ ", "red")}


def doctor() -> None:
    """Check roles, quotas, mail, OpenTofu, dead letters and the sweep, and say what to do.

    It needs admin on the organization, and exits with 1 if a check failed.
    """
    checkup = Client().doctor()
    if not output.result(checkup):
        for finding in checkup.findings:
            output.say(
                _MARKS.get(finding.status, ("! ", "yellow")), (finding.check, "bold"), ": ", finding.detail
            )
            output.block(finding.advice or "", indent="  ")
    if any(finding.status == "failed" for finding in checkup.findings):
        raise typer.Exit(ExitCode.FAILED)
