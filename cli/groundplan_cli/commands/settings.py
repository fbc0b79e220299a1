"""`groundplan settings`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import (
    ApprovalChange,
    DriftChange,
    PlatformSettings,
    SettingsUpdate,
    SubtreeSettings,
    SubtreeUpdate,
)
from groundplan.domain.base.errors import Invalid
from groundplan_cli import output
from groundplan_cli.arguments import AnyResource, ResourceName, given

app = typer.Typer()


@app.command()
def show(resource: AnyResource = None) -> None:
    """Show the organization's settings, or the approval settings in force for a resource."""
    client = Client()
    _show(
        client.subtree_settings.get(client.resources.find(resource).id) if resource else client.settings.get()
    )


@app.command()
def edit(
    resource: AnyResource = None,
    approval: Annotated[
        bool | None, typer.Option("--approval/--no-approval", help="Whether plans need approval.")
    ] = None,
    approvers: Annotated[int | None, typer.Option(metavar="N", help="How many must approve.")] = None,
    self_approval: Annotated[
        bool | None, typer.Option("--self-approval/--no-self-approval", help="Whether a requester may.")
    ] = None,
    by_forecast: Annotated[
        bool | None,
        typer.Option(
            "--by-forecast/--no-by-forecast", help="Whether a forecast's approval counts for a run."
        ),
    ] = None,
    expires_after_hours: Annotated[
        float | None, typer.Option(metavar="N", help="How long a plan waits.")
    ] = None,
    remind_after_hours: Annotated[float | None, typer.Option(metavar="N", help="When to remind.")] = None,
    drift_checks: Annotated[
        bool | None,
        typer.Option("--drift-checks/--no-drift-checks", help="Whether drift is checked on a schedule."),
    ] = None,
    drift_every_hours: Annotated[
        float | None, typer.Option(metavar="N", help="How often it is checked.")
    ] = None,
) -> None:
    """Change the organization's settings, or the approval settings of a resource and all below it."""
    fields = given(
        required=approval,
        approvers=approvers,
        allow_self=self_approval,
        by_forecast=by_forecast,
        expires_after_hours=expires_after_hours,
        remind_after_hours=remind_after_hours,
    )
    drift = given(enabled=drift_checks, every_hours=drift_every_hours)
    if drift and resource:
        raise Invalid("Drift checks are scheduled for the whole organization. Name no resource.")
    if not (fields or drift):
        raise Invalid("Name something to change. `groundplan settings edit --help` lists what you can.")
    client, change = Client(), ApprovalChange(**fields)
    if resource is None:
        _show(client.settings.edit(SettingsUpdate(approval=change, drift=DriftChange(**drift))))
    else:
        _show(
            client.subtree_settings.edit(client.resources.find(resource).id, SubtreeUpdate(approval=change))
        )


@app.command()
def reset(resource: ResourceName) -> None:
    """Let a resource inherit its approval settings again."""
    client = Client()
    found = client.resources.find(resource)
    client.subtree_settings.reset(found.id)
    _show(client.subtree_settings.get(found.id))


def _show(settings: PlatformSettings | SubtreeSettings) -> None:
    if not output.result(settings):
        own = settings.own.model_dump(exclude_none=True) if isinstance(settings, SubtreeSettings) else {}
        rules = settings.approval.model_dump().items()
        rows = ([name, output.value(value), "set here" if name in own else ""] for name, value in rules)
        output.say(("Approval", "bold"))
        output.table([], rows, indent="  ")
        if isinstance(settings, PlatformSettings):
            output.say(("Drift checks", "bold"))
            output.table([], ([name, output.value(value)] for name, value in settings.drift), indent="  ")
