"""`groundplan policy`."""

from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.text import read_text
from groundplan.client import Client
from groundplan.client.models import NewPolicy, NewPolicyTest, PolicyChange
from groundplan.domain.base.errors import Invalid
from groundplan_cli import output
from groundplan_cli.arguments import Subtree, find_run, given
from groundplan_cli.exits import ExitCode
from groundplan_cli.views.plans import show_policy
from groundplan_cli.views.scopes import Scopes

app = typer.Typer()
Name = Annotated[str, typer.Argument(metavar="POLICY")]
Description = Annotated[str | None, typer.Option(help="What it is for.")]
AutoApprove = Annotated[bool | None, typer.Option(help="Let its `approve` rule pass a run without a person.")]

_FILE_BYTES = 128 * 1024


def _checked(client: Client, file: Path) -> str:
    """A saved policy is in force at once, and a broken one denies everything, so it is checked first."""
    rego = read_text(file, _FILE_BYTES)
    with output.busy(f"Checking {file}"):
        result = client.policies.test(NewPolicyTest(rego=rego))
    if result.outcome == "deny":
        raise Invalid(f"{file}: {' '.join(result.messages)}")
    return rego


@app.command()
def create(
    name: Name,
    file: Annotated[Path, typer.Argument(help="The Rego source.")],
    on: Subtree = None,
    description: Description = None,
    auto_approve: AutoApprove = None,
) -> None:
    """Check a policy and attach it."""
    client = Client()
    scope = client.resources.find(on).id if on else None
    fields = given(scope=scope, description=description, auto_approve=auto_approve)
    made = client.policies.create(NewPolicy(name=name, rego=_checked(client, file), **fields))
    output.done(made, f"Attached the policy {name} to {on or 'the organization'}")


@app.command("list")
def list_policies() -> None:
    """List policies."""
    client = Client()
    found = list(client.policies.list())
    scopes = Scopes(client)
    if not output.result(found):
        rows = (
            [p.name, scopes[p.scope], p.status, "yes" if p.auto_approve else "", p.description] for p in found
        )
        output.table(
            ["name", "scope", "status", "approves", "description"], rows, empty="There is no policy."
        )


@app.command()
def show(name: Name) -> None:
    """Show a policy and its source."""
    client = Client()
    found = client.policies.get(name)
    if not output.result(found):
        output.say((found.name, "bold"))
        approves = "without a person" if found.auto_approve else None
        output.facts(
            [
                ("Scope", Scopes(client)[found.scope]),
                ("Status", found.status),
                ("Error", found.error),
                ("Approves", approves),
            ]
        )
        output.say()
        output.block(found.rego)


@app.command()
def edit(
    name: Name,
    file: Annotated[Path | None, typer.Argument(help="The new Rego source.")] = None,
    description: Description = None,
    auto_approve: AutoApprove = None,
) -> None:
    """Change a policy."""
    client = Client()
    before = client.policies.get(name)
    fields = given(rego=file and _checked(client, file), description=description, auto_approve=auto_approve)
    output.done(
        client.policies.edit(name, PolicyChange(**fields), if_match=before), f"Changed the policy {name}"
    )


@app.command()
def delete(name: Name) -> None:
    """Delete a policy."""
    Client().policies.delete(name)
    output.done({"deleted": name}, f"Deleted the policy {name}")


@app.command()
def test(
    policy: Annotated[str, typer.Argument(help="A Rego file, or the name of a saved policy.")],
    run: Annotated[
        str | None,
        typer.Argument(help="A run's id, or a resource for its last run. Without one it is only checked."),
    ] = None,
) -> None:
    """Try a policy on a past run's plan. It ends with code 4 if the policy denies."""
    client = Client()
    is_file = policy.endswith(".rego") or Path(policy).is_file()
    source = {"rego": read_text(Path(policy), _FILE_BYTES)} if is_file else {"policy": policy}
    with output.busy("Evaluating"):
        result = client.policies.test(NewPolicyTest(**source, run=find_run(client, run).id if run else None))
    result.policy = policy
    if not output.result(result):
        show_policy(result)
    raise typer.Exit(ExitCode.STOPPED if result.outcome == "deny" else ExitCode.OK)
