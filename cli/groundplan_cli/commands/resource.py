"""Reading and deleting resources."""

import sys
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import ResourceFilter
from groundplan.domain.base.errors import Invalid, NotFound, TooLarge, did_you_mean
from groundplan.domain.resources.states import State, Status
from groundplan.wire import csv_lists
from groundplan.wire.resources import ResourceSort
from groundplan_cli import output
from groundplan_cli.arguments import (
    Csv,
    Limit,
    ResourceName,
    Yes,
    first,
    full_title,
    given,
    template_names,
    title,
)
from groundplan_cli.views import resources as view


def list_resources(
    prefix: Annotated[str | None, typer.Argument(metavar="PREFIX", help="The start of the name.")] = None,
    search: Annotated[
        str | None,
        typer.Option("--search", "-s", metavar="WORDS", help="The starts of words of its name or labels."),
    ] = None,
    tag: Annotated[str | None, typer.Option(metavar="NAME:VALUE", help="Own or inherited.")] = None,
    provider: Annotated[
        str | None, typer.Option(metavar="NAME[@VERSION]", help="Such as aws or aws@6.")
    ] = None,
    template: Annotated[str | None, typer.Option(metavar="NAME", autocompletion=template_names)] = None,
    version: Annotated[str | None, typer.Option(metavar="LABEL")] = None,
    state: State | None = None,
    status: Status | None = None,
    label: str | None = None,
    parent: Annotated[str | None, typer.Option(metavar="RESOURCE", help="Only its children.")] = None,
    ancestor: Annotated[str | None, typer.Option(metavar="RESOURCE", help="Only those below it.")] = None,
    references: Annotated[
        str | None, typer.Option(metavar="RESOURCE", help="Only those that refer to it.")
    ] = None,
    stale: Annotated[
        bool, typer.Option("--stale", help="Only those whose inherited values changed.")
    ] = False,
    drifted: Annotated[bool, typer.Option("--drifted", help="Only those that have drifted.")] = False,
    missing_parents: Annotated[
        bool,
        typer.Option("--missing-parents", help="Only those whose template has gained a parent."),
    ] = False,
    sort: Annotated[
        ResourceSort | None,
        typer.Option(
            metavar="FIELD", help="name, path, template, status, created or updated. A minus reverses it."
        ),
    ] = None,
    limit: Limit = None,
    csv: Csv = False,
) -> None:
    client = Client()
    where = given(
        q=prefix,
        search=search,
        tag=tag,
        provider=provider,
        sort=sort,
        template=template,
        version=version,
        state=state,
        status=status,
        label=label,
        parent=parent and client.resources.find(parent).id,
        ancestor=ancestor and client.resources.find(ancestor).id,
        references=references and client.resources.find(references).id,
        stale=stale or None,
        drifted=drifted or None,
        missing_parents=missing_parents or None,
    )
    found = first(client.resources.list(ResourceFilter(**where)), limit)
    if csv:
        output.csv(csv_lists.RESOURCES, found)
    elif not output.result(found):
        output.table(
            ["name", "template", "version", "state", "status", "id", "path", "notes"],
            (
                [
                    (each.name, "bold"),
                    each.template,
                    each.version or "",
                    view.coloured(each.state),
                    view.coloured(each.status),
                    (each.id, "dim"),
                    each.path,
                    (view.marks(each), "yellow"),
                ]
                for each in found
            ),
            empty="No resource matches." + (" --search looks at every word of a name." if prefix else "")
            if where
            else "There is no resource yet. See `groundplan create -h`.",
        )


def show(resource: ResourceName) -> None:
    client = Client()
    found = client.resources.find(resource)
    if not output.result(found):
        view.show_resource(found, view.Titles(client))


def explain(
    resource: ResourceName,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this variable or tag.")] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Also list hidden variables at their default.")
    ] = False,
) -> None:
    """Show each value that the next run will use, and where it comes from."""
    client = Client()
    found = client.resources.find(resource)
    known = [*found.inputs, *found.tags, *found.missing]
    if name is not None and name not in known:
        raise NotFound(f'{title(found)} has no variable or tag "{name}".{did_you_mean(name, known)}')
    inputs = {key: each for key, each in found.inputs.items() if name in (None, key)}
    tags = {key: each for key, each in found.tags.items() if name in (None, key)}
    if not output.result({"inputs": inputs, "tags": tags, "missing": found.missing}):
        titles = view.Titles(client)
        output.say((title(found), "bold"), ("  stale" if found.stale else "", "yellow"))
        label = (found.draft or found).version
        variables = client.versions.get(found.template, label).variables if label else {}
        exposed = {key: each for key, each in inputs.items() if not each.hidden}
        view.show_sources("Variables", exposed, titles, variables)
        view.show_sources("Tags", tags, titles)
        hidden = {key: each for key, each in inputs.items() if each.hidden}
        listed = {
            key: each for key, each in hidden.items() if name or every or each.source.kind != "module_default"
        }
        view.show_sources("Hidden, and fixed by the version", listed, titles, variables)
        if len(listed) < len(hidden):
            output.say(
                (
                    f"  {len(hidden) - len(listed)} hidden ones have the module's default; see --all.",
                    "dim",
                )
            )
        view.show_warnings(found)


def outputs(
    resource: ResourceName,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Print this value alone.")] = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Show a sensitive value. Needs admin, and is audited.")
    ] = False,
) -> None:
    client = Client()
    found = client.resources.find(resource)
    if name is None:
        if reveal:
            raise Invalid("Name the output to reveal.")
        if not output.result(found.outputs):
            view.show_outputs(found.outputs)
            if not found.outputs:
                output.note(f"{title(found)} has no outputs. Its state is {found.state}.")
        return
    if name not in found.outputs:
        raise NotFound(f'{title(found)} has no output "{name}".{did_you_mean(name, found.outputs)}')
    held = found.outputs[name]
    if held.sensitive and not reveal:
        raise Invalid(f"{name} is sensitive. Add --reveal, which needs admin and is audited.")
    if held.omitted and not reveal:
        raise TooLarge(f"{name} is too large to come with the resource. An admin can read it with --reveal.")
    value = client.resources.reveal(found.id, name) if held.sensitive or held.omitted else held.value
    if output.result(value):
        return
    text = value if isinstance(value, str) else output.value(value)
    if sys.stdout.isatty():
        output.block(text)
    else:
        # A script that captures a key or a password needs every character of it.
        print(text)


def delete(resource: ResourceName, yes: Yes = False) -> None:
    """Delete a resource that holds no infrastructure. Its history stays in the audit log."""
    client = Client()
    found = client.resources.find(resource)
    # Where the server will refuse, its reason is of more use than a question.
    if "delete" in found.allowed_actions and output.interactive():
        output.confirm(f"Delete {full_title(found)}?", yes)
    client.resources.delete(found.id)
    output.done({"deleted": found.id}, "Deleted ", (title(found), "bold"))


def release(resource: ResourceName, yes: Yes = False) -> None:
    """Stop managing a resource. Its state file and its infrastructure stay as they are."""
    client = Client()
    found = client.resources.find(resource)
    if "release" in found.allowed_actions:
        output.confirm(f"Stop managing {full_title(found)}, and leave its infrastructure running?", yes)
    client.resources.release(found.id)
    workspace = f", in the workspace {found.workspace}" if found.workspace else ""
    where = f". Its state stays at {found.storage_path} in the storage {found.storage}{workspace}."
    output.done({"released": found.id}, "Released ", (title(found), "bold"), where)
