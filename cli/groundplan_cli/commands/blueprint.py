"""`groundplan blueprint`."""

from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.text import read_text
from groundplan.client import Client
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.wire.batches import NewBatch
from groundplan.wire.blueprints import BlueprintOrder, InstanceSummary, NewBlueprint
from groundplan_cli import follow_batch, output
from groundplan_cli import variables as values
from groundplan_cli.arguments import Limit, TakeDraft, Yes, first, given, resource_names
from groundplan_cli.commands.template_upgrade import ApproveAll, Detach, Reason, Wait
from groundplan_cli.follow_batch import DryRun
from groundplan_cli.follow_run import Brief, Manner
from groundplan_cli.views.templates import show_variables

app = typer.Typer()

BlueprintName = Annotated[str, typer.Argument(metavar="BLUEPRINT")]
Label = Annotated[str, typer.Argument(metavar="VERSION")]
Version = Annotated[str | None, typer.Option(metavar="LABEL", help="The blueprint's version.")]


@app.command()
def publish(
    blueprint: BlueprintName,
    version: Label,
    file: Annotated[Path, typer.Argument(help="Its definition in YAML, or - for stdin.")],
) -> None:
    """Check a definition, and publish it as a version."""
    definition = read_text(file, 4 * limits.BLUEPRINT_CHARACTERS)
    found = Client().blueprints.publish(NewBlueprint(name=blueprint, version=version, definition=definition))
    output.done(found, "Published the blueprint ", (f"{found.name} {found.version}", "bold"))


@app.command("list")
def list_blueprints(limit: Limit = None) -> None:
    """List blueprints."""
    found = first(Client().blueprints.list(), limit)
    if not output.result(found):
        rows = ([each.name, each.default_version, each.description.partition("\n")[0]] for each in found)
        output.table(["name", "version", "description"], rows, empty="There is no blueprint yet.")


@app.command()
def show(
    blueprint: BlueprintName,
    version: Version = None,
    definition: Annotated[bool, typer.Option("--definition", help="Print its YAML instead.")] = False,
) -> None:
    """Show what a blueprint asks for, and what it makes."""
    found = Client().blueprints.get(blueprint, version)
    if output.result(found):
        return
    if definition:
        output.block(found.definition)
        return
    output.say((f"{found.name} {found.version}", "bold"))
    output.block(found.description, indent="  ", style="italic")
    output.facts([("versions", ", ".join(found.versions)), ("parents", ", ".join(found.parent_templates))])
    show_variables(found.variables)
    output.heading("Resources")
    output.table(
        ["name", "template", "parents", "refers to", "when"],
        (
            [
                each.name,
                f"{each.template} {each.version or ''}",
                ", ".join(each.parents),
                ", ".join(each.sources),
                each.when or "",
            ]
            for each in found.parts
        ),
        indent="  ",
    )


@app.command()
def instances(blueprint: BlueprintName, limit: Limit = None) -> None:
    """List a blueprint's instances, by version."""
    found = first(Client().blueprints.instances(blueprint), limit)
    if not output.result(found):
        rows = ([each.version, each.instance, each.path] for each in found)
        output.table(["version", "instance", "path"], rows, empty="It has no instance that you may read.")


@app.command()
def order(
    blueprint: BlueprintName,
    instance: Annotated[str, typer.Argument(metavar="INSTANCE", help="What ${name} stands for.")],
    version: Version = None,
    parent: Annotated[
        list[str] | None,
        typer.Option(metavar="RESOURCE", help="A parent of its root.", autocompletion=resource_names),
    ] = None,
    var: values.Var = None,
    var_file: values.VarFile = None,
    secret: values.Secret = None,
    secret_file: values.SecretFile = None,
    secret_env: values.SecretEnv = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Let this variable follow its default again.")
    ] = None,
    dry_run: DryRun = False,
    take_draft: TakeDraft = False,
    reason: Reason = None,
    yes: ApproveAll = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Make an instance, or bring one to another version or other values, through a forecast.

    An instance that exists keeps its version and its values, but for those that are given here.
    """
    client, manner = Client(), Manner.of(yes, wait, detach, brief)
    parents = [client.resources.find(each).id for each in parent or []]
    wanted = BlueprintOrder(name=blueprint, instance=instance, **given(version=version, parents=parents))
    variables = values.Variables(var, var_file, secret, secret_file, secret_env)
    if variables or unset:
        namesakes = [each for each in client.blueprints.instances(blueprint) if each.instance == instance]
        label, earlier = _earlier(client, namesakes, parents)
        declared = client.blueprints.get(blueprint, version or label).variables
        for name in (name for name in unset or () if name not in earlier):
            raise Invalid(f'--unset: The instance has not been given a value for "{name}".')
        kept = {
            name: value for name, value in earlier.items() if name in declared and name not in (unset or ())
        }
        wanted.variables = kept | variables.read_for(declared)
    request = NewBatch(
        action="apply", blueprint=wanted, forecast=True, dry_run=dry_run, take_draft=take_draft, reason=reason
    )
    follow_batch.finish(client, client.batches.start(request), manner)


def _earlier(
    client: Client, namesakes: list[InstanceSummary], parents: list[str]
) -> tuple[str | None, dict[str, Json]]:
    """The instance's version and values, if it exists. The server refuses a name that fits several."""
    for root in (client.resources.get(each.resource) for each in namesakes):
        if root.blueprint and (not parents or set(parents) == set(root.parents)):
            return root.blueprint.version, root.blueprint.variables
    return None, {}


@app.command()
def delete(blueprint: BlueprintName, version: Label, yes: Yes = False) -> None:
    """Delete a version that no instance has."""
    output.confirm(f"Delete version {version} of the blueprint {blueprint}?", yes)
    Client().blueprints.delete(blueprint, version)
    output.done({"name": blueprint, "version": version}, f"Deleted version {version} of {blueprint}")
