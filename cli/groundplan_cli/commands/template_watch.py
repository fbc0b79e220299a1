"""`groundplan template watch`, `check` and `unwatch`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import TemplateChange, TemplateView, WatchSpec
from groundplan_cli import output
from groundplan_cli.arguments import TemplateName, given
from groundplan_cli.exits import ExitCode


def watch(
    template: TemplateName,
    git: Annotated[str, typer.Argument(metavar="ADDRESS", help="The git repository.")],
    tags: Annotated[str, typer.Option(metavar="PATTERN", help="Which tags to publish.")] = "v*",
    path: Annotated[str | None, typer.Option(help="The module's folder in the repository.")] = None,
    integration: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Credentials. Default: the default version's.")
    ] = None,
) -> None:
    """Publish each new tag of a repository, with your rights and the default version's rules.

    Of the tags that exist already, only the highest is published, and only if the template is behind it.
    """
    spec = WatchSpec(git=git, tags=tags, **given(path=path, integrations=integration))
    _report(Client().templates.edit(template, TemplateChange(watch=spec)))


def check(template: TemplateName) -> None:
    """Look for new tags now, and import again those that failed."""
    _report(Client().templates.check_watch(template))


def unwatch(template: TemplateName) -> None:
    """Stop publishing a repository's tags. The versions stay."""
    saved = Client().templates.edit(template, TemplateChange(watch=None))
    output.done(saved, (template, "bold"), " watches no repository")


def _report(template: TemplateView) -> None:
    if not output.result(template):
        output.say((template.name, "bold"))
        show_watch(template)
    if template.watch_status and template.watch_status.error:
        raise typer.Exit(ExitCode.FAILED)


def show_watch(template: TemplateView) -> None:
    spec, status = template.watch, template.watch_status
    if not (spec and status):
        return
    checked = output.moment(status.checked_at) if status.checked_at else "not yet"
    output.facts(
        [
            ("watches", f"{spec.git} for tags like {spec.tags}, as {status.publisher}"),
            ("path", spec.path),
            ("checked", "a job is listing the tags" if status.checking else checked),
            ("importing", ", ".join(status.importing)),
        ]
    )
    if status.error:
        output.say(("The last check failed: ", "bold red"), status.error)
    for tag, error in status.failed.items():
        output.say((f"The tag {tag} could not be published:", "bold red"))
        output.block(error, indent="  ")
    for tag in status.moved:
        output.say(
            ("Warning: ", "bold yellow"), f"The tag {tag} has moved. A published version never changes."
        )
