"""`groundplan check`."""

import shlex
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import CheckChange, NewCheck
from groundplan.domain.base.errors import Invalid
from groundplan_cli import output
from groundplan_cli.arguments import Subtree, given
from groundplan_cli.views.scopes import Scopes

app = typer.Typer()
Name = Annotated[str, typer.Argument(metavar="CHECK")]
_COMMAND = typer.Argument(metavar="-- COMMAND...", help="A program and its arguments. No shell reads them.")
Tools = Annotated[
    list[str] | None,
    typer.Option("--tool", metavar="PACKAGE=VERSION", help="A conda-forge package. Repeat it for more."),
]
Enforce = Annotated[bool | None, typer.Option(help="Deny the plan if it fails or breaks.")]
OnDestroy = Annotated[bool | None, typer.Option(help="Also run it after a plan that destroys the resource.")]
Seconds = Annotated[int | None, typer.Option(metavar="N", help="Its time limit. Default: 300.")]
Description = Annotated[str | None, typer.Option(help="What it is for.")]


@app.command()
def create(
    name: Name,
    command: Annotated[list[str], _COMMAND],
    on: Subtree = None,
    tool: Tools = None,
    enforce: Enforce = None,
    on_destroy: OnDestroy = None,
    seconds: Seconds = None,
    description: Description = None,
) -> None:
    """Attach a command that runs after each plan, in a copy of the module's source."""
    client = Client()
    scope = client.resources.find(on).id if on else None
    fields = given(
        scope=scope,
        tools=tool,
        enforce=enforce,
        on_destroy=on_destroy,
        seconds=seconds,
        description=description,
    )
    made = client.checks.create(NewCheck(name=name, command=command, **fields))
    output.done(made, f"Attached the check {name} to {on or 'the organization'}")
    if not made.enforce:
        output.note(f"It only reports. `groundplan check edit {name} --enforce` lets it deny plans.")


@app.command("list")
def list_checks() -> None:
    """List checks."""
    client = Client()
    found, scopes = list(client.checks.list()), Scopes(client)
    if not output.result(found):
        rows = (
            [each.name, scopes[each.scope], "yes" if each.enforce else "no", each.description]
            for each in found
        )
        output.table(["name", "scope", "enforced", "description"], rows, empty="There is no check.")


@app.command()
def show(name: Name) -> None:
    """Show a check."""
    client = Client()
    found = client.checks.get(name)
    if not output.result(found):
        output.say((found.name, "bold"))
        output.block(found.description, indent="  ", style="italic")
        output.facts(
            [
                ("scope", Scopes(client)[found.scope]),
                ("command", shlex.join(found.command)),
                ("tools", ", ".join(found.tools)),
                ("if it fails", "the plan is denied" if found.enforce else "it only reports"),
                ("on a destroy", "it runs" if found.on_destroy else "it is left out"),
                ("time limit", f"{found.seconds} s"),
            ]
        )


@app.command()
def edit(
    name: Name,
    command: Annotated[list[str] | None, _COMMAND] = None,
    tool: Tools = None,
    enforce: Enforce = None,
    on_destroy: OnDestroy = None,
    seconds: Seconds = None,
    description: Description = None,
) -> None:
    """Change a check. The tools given replace its tools, and an empty value removes them."""
    fields = given(
        command=command or None,
        tools=[each for each in tool if each] if tool else None,
        enforce=enforce,
        on_destroy=on_destroy,
        seconds=seconds,
        description=description,
    )
    if not fields:
        raise Invalid("Name something to change. `groundplan check edit --help` lists what you can.")
    output.done(Client().checks.edit(name, CheckChange(**fields)), f"Changed the check {name}")


@app.command()
def delete(name: Name) -> None:
    """Delete a check."""
    Client().checks.delete(name)
    output.done({"deleted": name}, f"Deleted the check {name}")
