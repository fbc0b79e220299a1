"""`groundplan template`."""

from pathlib import Path
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import NewTemplate, TemplateChange, TemplateView, VersionChange, VersionView
from groundplan.domain.base.errors import Invalid
from groundplan.domain.templates.template import Lifecycle, Names
from groundplan.domain.templates.variables import RuledVariable
from groundplan_cli import output
from groundplan_cli.arguments import TemplateName, Yes, given, template_names
from groundplan_cli.commands.template_import import import_version, spec_in
from groundplan_cli.commands.template_rules import rules
from groundplan_cli.commands.template_upgrade import upgrade, usage
from groundplan_cli.commands.template_watch import check, show_watch, unwatch, watch
from groundplan_cli.views.resources import coloured
from groundplan_cli.views.runs import show_log
from groundplan_cli.views.templates import show_interface

app = typer.Typer()
Label = Annotated[str, typer.Argument(metavar="VERSION")]
AnyLabel = Annotated[str | None, typer.Argument(metavar="VERSION")]
Description = Annotated[str | None, typer.Option(help="Markdown.")]
Labels = Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A label to find it by.")]
Parents = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TEMPLATE",
        help="Its resources need a parent of this template.",
        autocompletion=template_names,
    ),
]
Naming = Annotated[Names | None, typer.Option(help="Where its resources' names must be unique.")]


@app.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    description: Description = None,
    parent: Parents = None,
    abstract: Annotated[
        bool, typer.Option("--abstract", help="It has no module, and only holds tags, configs and grants.")
    ] = False,
    label: Labels = None,
    names: Naming = None,
) -> None:
    """Create a template."""
    fields = given(
        description=description, parents=parent, abstract=abstract or None, labels=label, names=names
    )
    template = Client().templates.create(NewTemplate(name=name, **fields))
    output.done(template, "Created the template ", (template.name, "bold"))


app.command("import")(import_version)
app.command()(rules)
app.command()(upgrade)
app.command()(usage)
app.command()(watch)
app.command()(check)
app.command()(unwatch)


@app.command("list")
def list_templates() -> None:
    """List templates."""
    found = list(Client().templates.list())
    if not output.result(found):
        output.table(
            ["name", "kind", "parents", "description"],
            (
                [
                    (each.name, "bold"),
                    "abstract" if each.abstract else "concrete",
                    ", ".join(each.parents),
                    each.description.partition("\n")[0].rstrip(),
                ]
                for each in found
            ),
            empty="There is no template yet. See `groundplan template import -h`.",
        )


@app.command()
def show(template: TemplateName, version: AnyLabel = None) -> None:
    """Show a template and its versions, or a version's variables and outputs."""
    client = Client()
    if version is not None:
        _show_version(client.versions.get(template, version))
        return
    found, versions = client.templates.get(template), list(client.versions.list(template))
    if output.result({**found.model_dump(mode="json"), "versions": versions}):
        return
    output.say((found.name, "bold"), ("  abstract" if found.abstract else "", "dim"))
    output.block(found.description, indent="  ", style="italic")
    output.facts(
        [
            ("parents", ", ".join(found.parents)),
            ("names", "unique for each parent" if found.names == "per_parent" else ""),
            ("labels", ", ".join(found.labels)),
            ("default", _default(found)),
            ("its resources cost", None if found.abstract else str(client.cost(template=found.name))),
        ]
    )
    show_watch(found)
    output.table(
        ["version", "status", "lifecycle", "commit", "imported", "by"],
        (
            [
                v.version,
                coloured(v.status),
                coloured(v.lifecycle),
                (v.commit or "")[:12],
                output.moment(v.created_at),
                v.creator,
            ]
            for v in versions
        ),
        indent="  ",
    )


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A module's folder, or a Spec's file.")],
) -> None:
    """Show what users of a module will see, or a Spec's objects. It needs no platform."""
    from groundplan.adapters.files.modules import inspect_module

    if path.is_file():
        objects = [{"id": each.id, "plane": each.plane} for each in spec_in(path).resources]
        if not output.result({"objects": objects}):
            output.table(
                ["plane", "id"], [(each["plane"], each["id"]) for each in objects], empty="No objects."
            )
        return
    module = inspect_module(path)
    variables = {name: RuledVariable.model_construct(**vars(each)) for name, each in module.variables.items()}
    if not output.result({"variables": variables, "outputs": module.outputs}):
        output.say((str(path), "bold"))
        show_interface(variables, module.outputs)


@app.command()
def edit(
    template: TemplateName,
    description: Description = None,
    parent: Parents = None,
    label: Labels = None,
    names: Naming = None,
) -> None:
    """Change a template. The parents or labels given replace those that it has."""
    if not (fields := given(description=description, parents=parent, labels=label, names=names)):
        raise Invalid("Name something to change: --description, --parent, --label or --names.")
    output.done(Client().templates.edit(template, TemplateChange(**fields)), "Saved ", (template, "bold"))


@app.command("default")
def name_default(
    template: TemplateName,
    version: AnyLabel = None,
    highest: Annotated[bool, typer.Option("--highest", help="Name none, so the highest one is it.")] = False,
) -> None:
    """Show or name the version that new resources get."""
    if version and highest:
        raise Invalid("Give either a version or --highest.")
    templates = Client().templates
    if version or highest:
        found = templates.edit(template, TemplateChange(default_version=version))
    else:
        found = templates.get(template)
    if not output.result(found):
        output.say(_default(found) or "No version is ready and active.")


def _default(template: TemplateView) -> str | None:
    named, effective = template.default_version, template.effective_default_version
    if named is None:
        return effective
    return (
        f"{named} (named)"
        if named == effective
        else f"{effective or 'none'} ({named} is named, but not active)"
    )


@app.command()
def readme(template: TemplateName, version: AnyLabel = None) -> None:
    """Print a version's README. Without a version, the default's."""
    client = Client()
    if not (label := version or client.templates.get(template).effective_default_version):
        raise Invalid(f"{template} has no default version. Name one.")
    text = client.versions.get(template, label).readme
    if not output.result({"version": label, "readme": text}):
        output.block(text or f"Version {label} has no README.")


@app.command()
def logs(template: TemplateName, version: Label) -> None:
    """Show the log of a version's import."""
    show_log(Client().versions.log(template, version), follow=False)


@app.command()
def deprecate(template: TemplateName, version: Label) -> None:
    """Keep a version usable, but with a warning, and never as the default."""
    _set_lifecycle(template, version, "deprecated")


@app.command()
def archive(template: TemplateName, version: Label) -> None:
    """Keep a version only for the resources that have it."""
    _set_lifecycle(template, version, "archived")


@app.command()
def activate(template: TemplateName, version: Label) -> None:
    """Undo deprecate or archive, or keep a trial as an ordinary version."""
    _set_lifecycle(template, version, "active")


@app.command()
def delete(template: TemplateName, version: AnyLabel = None, yes: Yes = False) -> None:
    """Delete a version, or a template, that nothing uses."""
    client = Client()
    name = f"the template {template}" if version is None else f"version {version} of {template}"
    output.confirm(f"Delete {name}?", yes or not output.interactive())
    if version is None:
        client.templates.delete(template)
    else:
        client.versions.delete(template, version)
    output.done({"deleted": template if version is None else f"{template}/{version}"}, f"Deleted {name}")


def _set_lifecycle(template: str, version: str, lifecycle: Lifecycle) -> None:
    changed = Client().versions.edit(template, version, VersionChange(lifecycle=lifecycle))
    output.done(changed, f"Version {version} of {template} is {changed.lifecycle}")


def _show_version(version: VersionView) -> None:
    if output.result(version):
        return
    source = version.source
    providers = (f"{name} {version.provider_versions.get(name, '')}".strip() for name in version.providers)
    output.say((f"{version.template} {version.version}", "bold"))
    output.facts(
        [
            ("status", coloured(version.status)),
            ("lifecycle", coloured(version.lifecycle)),
            ("expires", output.moment(version.expires_at) if version.expires_at else None),
            ("source", source.git or source.registry or "an upload"),
            ("ref", source.ref),
            ("path", source.path),
            ("commit", version.commit),
            ("engine", " ".join(filter(None, (version.engine.name, version.engine.version)))),
            ("providers", ", ".join(providers)),
            ("untagged types", ", ".join(version.untagged_types)),
            ("imported", f"{output.moment(version.created_at)} by {version.creator}"),
        ]
    )
    output.block(version.error or "", indent="  ", style="red")
    for warning in version.warnings:
        output.say(("Warning: ", "bold yellow"), warning)
    if version.status == "ready":
        show_interface(version.variables, version.outputs)
