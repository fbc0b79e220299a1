"""`groundplan template rules`."""

from pathlib import Path
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import RulesPreview, VersionChange, VersionView
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan_cli import output
from groundplan_cli.arguments import TemplateName, Yes, given, pairs
from groundplan_cli.rules import Expose, read_rules_file, read_settings


def rules(
    template: TemplateName,
    version: Annotated[str, typer.Argument(metavar="VERSION")],
    file: Annotated[
        Path | None,
        typer.Option("--rules", metavar="FILE", help="Replace all rules with those of this file."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="VARIABLE.RULE=VALUE", help="Change one rule. An empty value removes it."
        ),
    ] = None,
    expose: Expose = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="List the resources that it affects, and stop.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Print a version's rules as a file, or change them, also while resources use the version.

    A resource that breaks the new rules can still be checked for drift and destroyed.
    It cannot be updated until its values are mended.
    """
    client = Client()
    if not (file or settings or expose):
        _print(client.versions.get(template, version))
        return
    if file and settings:
        raise Invalid("Give either --rules or --set.")
    fields: dict[str, Json] = {"replace": "all", **read_rules_file(file)} if file else {"replace": "rules"}
    change = VersionChange(**fields | given(variables=read_settings(pairs("--set", settings)), expose=expose))
    found = client.versions.preview_rules(template, version, change)
    if preview:
        if not output.result(found):
            _show(found)
        return
    if found.affected or found.unnamed:
        _show(found)
        output.confirm("Change the rules all the same?", yes)
    output.done(
        client.versions.edit(template, version, change),
        "Saved the rules of ",
        (f"{template} {version}", "bold"),
    )


def _print(version: VersionView) -> None:
    import yaml

    document: dict[str, Json] = {} if version.expose is None else {"expose": version.expose}
    for name, each in version.rules.items():
        document[name] = each.model_dump(exclude_defaults=True)
    if not output.result(document):
        output.block(
            yaml.safe_dump(document, sort_keys=False, allow_unicode=True) if document else "# No rules."
        )


def _show(found: RulesPreview) -> None:
    for resource in found.affected:
        output.note((resource.path, "bold"))
        for error in resource.breaks:
            output.note(("  breaks  ", "red"), f"{error.field}: {error.message}")
        if resource.changes:
            output.note(("  changes ", "yellow"), ", ".join(resource.changes))
        if resource.unchecked:
            output.note(("  secret  ", "yellow"), f"not checked: {', '.join(resource.unchecked)}")
    if found.unnamed:
        output.note(f"And {found.unnamed} that you may not read.")
    output.note(f"Affected: {len(found.affected) + found.unnamed} of {found.examined} resources.")
