"""The commands that start a run."""

import re
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import NewRun, ResourceChange, ResourceView, RunView
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.base.model import Json
from groundplan.wire.markdown import of_run
from groundplan_cli import output
from groundplan_cli import variables as values
from groundplan_cli.arguments import AtRevision, ResourceName, TakeDraft, full_title, given, title
from groundplan_cli.commands import cascade as cascades
from groundplan_cli.exits import ExitCode
from groundplan_cli.follow_batch import DryRun, Forecast
from groundplan_cli.follow_run import Approve, Brief, Detach, Manner, Wait, end, finish, follow

Texts = list[str] | None
Reason = Annotated[str | None, typer.Option(help="Why, for the approver and the audit log.")]
Replace = Annotated[Texts, typer.Option(metavar="ADDRESS", help="Repair: replace this object.")]
Target = Annotated[Texts, typer.Option(metavar="ADDRESS", help="Repair: touch only this object.")]
Forget = Annotated[Texts, typer.Option(metavar="ADDRESS", help="Repair: stop managing this object.")]
Import = Annotated[
    Texts, typer.Option("--import", metavar="ADDRESS=ID", help="Repair: manage an object that exists.")
]
Move = Annotated[Texts, typer.Option(metavar="FROM=TO", help="Repair: give an object a new address.")]
NoRefresh = Annotated[
    bool, typer.Option("--no-refresh", help="Repair: plan from the state, without reading the objects again.")
]

# The key of an address may itself hold an equals sign.
_ASSIGNMENT = re.compile(r'((?:"(?:[^"\\]|\\.)*"|[^="])+)=(.+)', re.S)


def provision(
    resource: ResourceName,
    version: values.Version = None,
    var: values.Var = None,
    var_file: values.VarFile = None,
    secret: values.Secret = None,
    secret_file: values.SecretFile = None,
    secret_env: values.SecretEnv = None,
    replace: Replace = None,
    target: Target = None,
    forget: Forget = None,
    imports: Import = None,
    move: Move = None,
    no_refresh: NoRefresh = False,
    reason: Reason = None,
    revision: AtRevision = None,
    take_draft: TakeDraft = False,
    yes: Approve = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Plan, approve and create a resource's infrastructure.

    A version or variables given here are saved first, as `edit` saves them.
    """
    client, manner = Client(), Manner.of(yes, wait, detach, brief)
    found = client.resources.find(resource)
    request = NewRun(
        action="provision", **_repairs(replace, target, forget, imports, move, no_refresh, reason)
    )
    variables = values.Variables(var, var_file, secret, secret_file, secret_env)
    _save(client, found, request, _edits(client, found, version, variables), revision, take_draft)
    finish(client, _start(client, found, request), manner)


def update(
    resource: ResourceName,
    version: values.Version = None,
    var: values.Var = None,
    var_file: values.VarFile = None,
    secret: values.Secret = None,
    secret_file: values.SecretFile = None,
    secret_env: values.SecretEnv = None,
    replace: Replace = None,
    target: Target = None,
    forget: Forget = None,
    imports: Import = None,
    move: Move = None,
    no_refresh: NoRefresh = False,
    reason: Reason = None,
    revision: AtRevision = None,
    take_draft: TakeDraft = False,
    cascade: cascades.UpdateBelow = False,
    preview: cascades.Preview = False,
    forecast: Forecast = False,
    dry_run: DryRun = False,
    yes: Approve = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Plan, approve and apply the draft and what has changed in the ancestors.

    A version or variables given here are saved first, as `edit` saves them.
    """
    client, manner = Client(), Manner.of(yes, wait, detach, brief)
    found = client.resources.find(resource)
    repairs = _repairs(replace, target, forget, imports, move, no_refresh, None)
    request = NewRun(action="update", **repairs, **given(reason=reason))
    edits = _edits(client, found, version, values.Variables(var, var_file, secret, secret_file, secret_env))
    if cascade and revision is not None:
        raise Invalid("--if-revision does not go with --cascade.")
    options = cascades.Options(cascade, preview, forecast, dry_run)
    options.require_fitting(repairs, edits)
    _save(client, found, request, edits, revision, take_draft)
    if cascade:
        cascades.run(client, "update", found.id, reason, options, manner)
    finish(client, _start(client, found, request), manner)


def _save(
    client: Client,
    resource: ResourceView,
    request: NewRun,
    edits: dict[str, Json],
    revision: int | None,
    take_draft: bool,
) -> None:
    """Saves the edits, if there are any, and completes the request for the run."""
    action = request.action
    if take_draft:
        request.take_draft = True
    if revision is not None and edits:
        raise Invalid("--if-revision does not go with a version or variables, which make a new revision.")
    if revision is not None:
        request.revision = revision
    if not edits:
        return
    if "edit" in resource.allowed_actions and action not in resource.allowed_actions:
        raise Conflict(
            f"Cannot {action} {title(resource)}: it is {resource.state}, {resource.status}. "
            f"Nothing was changed. You can: {', '.join(resource.allowed_actions)}."
        )
    client.resources.edit(resource.id, ResourceChange(**edits))


def dry_run(
    resource: ResourceName,
    version: values.Version = None,
    var: values.Var = None,
    var_file: values.VarFile = None,
    secret: values.Secret = None,
    secret_file: values.SecretFile = None,
    secret_env: values.SecretEnv = None,
    replace: Replace = None,
    target: Target = None,
    forget: Forget = None,
    imports: Import = None,
    move: Move = None,
    no_refresh: NoRefresh = False,
    reason: Reason = None,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 9 if there are changes.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the plan for a pull request.")] = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Show what a run would change. It needs no approval.

    A version or variables given here count for this dry run only, and are not saved.
    """
    client, manner = Client(), Manner(detach=detach, brief=brief)
    found = client.resources.find(resource)
    fields = _repairs(replace, target, forget, imports, move, no_refresh, reason)
    fields |= _edits(client, found, version, values.Variables(var, var_file, secret, secret_file, secret_env))
    if markdown:
        # Even without temporary values, a pull request's plan must not wait for a run or hold one up.
        run = client.runs.wait(
            _start(client, found, NewRun(action="dry_run", **{"variables": {}, **fields})).id
        )
        details = (client.runs.changes(run.id), client.runs.costs(run.id)) if run.plan else ((), ())
        output.block(of_run(title(found), run, *details))
    else:
        run = follow(client, _start(client, found, NewRun(action="dry_run", **fields)), manner)
    if exit_code and run.status == "done" and run.plan and not run.plan.summary.changes_nothing:
        output.result(run)
        raise typer.Exit(ExitCode.DIFFERS)
    end(run, manner)


def check_drift(resource: ResourceName, detach: Detach = False, brief: Brief = False) -> None:
    """Look for changes made outside Groundplan. Exits with 9 if there are any."""
    client, manner = Client(), Manner(detach=detach, brief=brief)
    found = client.resources.find(resource)
    run = follow(client, _start(client, found, NewRun(action="check_drift")), manner)
    if run.status == "done" and client.resources.get(found.id).drifted:
        output.say((f"{title(found)} has drifted. An update puts it back.", "yellow"))
        output.result(run)
        raise typer.Exit(ExitCode.DIFFERS)
    if run.status == "done":
        output.say(("✓ ", "green"), f"{title(found)} has not drifted.")
    end(run, manner)


def recreate(
    resource: ResourceName,
    reason: Reason = None,
    yes: Approve = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Destroy the infrastructure and create it again. Each of the two plans has its own approval."""
    _tear_down(
        resource, NewRun(action="recreate", **given(reason=reason)), Manner.of(yes, wait, detach, brief)
    )


def destroy(
    resource: ResourceName,
    target: Target = None,
    no_refresh: NoRefresh = False,
    reason: Reason = None,
    cascade: cascades.DestroyBelow = False,
    preview: cascades.Preview = False,
    forecast: Forecast = False,
    dry_run: DryRun = False,
    yes: Approve = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Destroy a resource's infrastructure. The resource stays, to be provisioned again or deleted."""
    manner = Manner.of(yes, wait, detach, brief)
    options = cascades.Options(cascade, preview, forecast, dry_run)
    options.require_fitting(target or no_refresh)
    if cascade:
        client = Client()
        cascades.run(client, "destroy", client.resources.find(resource).id, reason, options, manner)
    repairs = _repairs(None, target, None, None, None, no_refresh, reason)
    _tear_down(resource, NewRun(action="destroy", **repairs), manner)


def _tear_down(resource: str, request: NewRun, manner: Manner) -> None:
    client = Client()
    found = client.resources.find(resource)
    # Where no approval is required, this is the only question between a slip and the loss.
    if request.action in found.allowed_actions and output.interactive() and not manner.yes:
        needs_approval = client.subtree_settings.get(found.id).approval.required
        output.confirm(
            f"This destroys the infrastructure of {full_title(found)} at once. Go on?", needs_approval
        )
    finish(client, _start(client, found, request), manner)


def _start(client: Client, resource: ResourceView, request: NewRun) -> RunView:
    run = client.runs.start(resource.id, request)
    action = run.action.replace("_", " ").capitalize()
    output.note(f"{action}: ", (title(resource), "bold"), (f"  version {run.version}, {run.id}", "dim"))
    return run


def _edits(
    client: Client, resource: ResourceView, version: str | None, variables: values.Variables
) -> dict[str, Json]:
    label = version or (resource.draft or resource).version
    return given(version=version, variables=variables.read(client, resource.template, label))


def _repairs(
    replace: Texts,
    targets: Texts,
    forget: Texts,
    imports: Texts,
    moves: Texts,
    no_refresh: bool,
    reason: str | None,
) -> dict[str, Json]:
    return ({"refresh": False} if no_refresh else {}) | given(
        replace=replace,
        targets=targets,
        forget=forget,
        imports=_by_address("--import takes ADDRESS=ID.", imports),
        moves=_by_address("--move takes FROM=TO.", moves),
        reason=reason,
    )


def _by_address(usage: str, texts: Texts) -> dict[str, str]:
    found = [_ASSIGNMENT.fullmatch(text) for text in texts or []]
    if not all(found):
        raise Invalid(usage)
    return {each[1]: each[2] for each in found if each}
