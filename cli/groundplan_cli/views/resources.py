"""Resources, their values and their changes."""

from collections.abc import Iterator, Mapping

from groundplan.client import Client, GroundplanError
from groundplan.client.models import Orphan, ResourceView
from groundplan.domain.base import value_paths
from groundplan.domain.events.event import FieldChange
from groundplan.domain.resources.settings import Origin
from groundplan.domain.templates.variables import RuledVariable
from groundplan.wire.resources import InputView, OutputView, SettingsView
from groundplan_cli import output, providers, run_options
from groundplan_cli.arguments import title
from groundplan_cli.output import Part
from groundplan_cli.views.differences import show_differences

_STYLES = {
    "done": "green",
    "provisioned": "green",
    "error": "red",
    "failed": "red",
    "rejected": "red",
    "approval_pending": "yellow",
    "deprecated": "yellow",
    "trial": "yellow",
    "destroyed": "dim",
    "archived": "dim",
    "cancelled": "dim",
} | dict.fromkeys(("queued", "in_progress", "planning", "applying", "importing"), "cyan")
_SOURCES = {
    "own": "set here",
    "reference": "reference to {resource}.{output}",
    "version_reference": "the version's reference to {resource}.{output}",
    "config": "config of {resource}",
    "inherited": "inherited from {resource}",
    "derived": "derived by the version's convention",
    "version_default": "the version's default",
    "module_default": "the module's default",
    "tags": "the resource's tags",
}


class Titles(dict[str, str]):
    """`template/name` by id, each asked for once. An id that the caller may not read stands for itself."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __missing__(self, resource: str) -> str:
        try:
            self[resource] = title(self._client.resources.get(resource))
        except GroundplanError as error:
            if error.status not in (403, 404):
                raise
            self[resource] = resource
        return self[resource]


def coloured(word: str) -> tuple[str, str]:
    return word, _STYLES.get(word, "")


def marks(resource: ResourceView) -> str:
    flags = {
        "stale": resource.stale,
        "drifted": resource.drifted,
        "moving": resource.moving,
        "lacks a parent": bool(resource.missing_parents),
        "draft": resource.draft is not None,
        "protected": resource.protected,
        "expires": resource.expires_at is not None,
    }
    return ", ".join(name for name, holds in flags.items() if holds)


def show_resource(resource: ResourceView, titles: Titles) -> None:
    output.say((title(resource), "bold"), ("  abstract" if resource.abstract else "", "dim"))
    output.block(resource.description, indent="  ", style="italic")
    output.facts(
        [
            ("id", resource.id),
            ("path", resource.path),
            ("version", resource.version),
            (
                "blueprint",
                f"{resource.blueprint.name} {resource.blueprint.version}" if resource.blueprint else None,
            ),
            ("part of", resource.part_of and titles[resource.part_of]),
            ("state", coloured(resource.state)),
            ("status", coloured(resource.status)),
            ("notes", (marks(resource), "yellow") if marks(resource) else None),
            ("run", resource.run),
            ("cost", str(resource.cost) if resource.cost else None),
            ("parents", ", ".join(titles[parent] for parent in resource.parents)),
            ("children", str(resource.child_count or "")),
            ("labels", ", ".join(resource.labels)),
            ("integrations", ", ".join(resource.integrations)),
            *providers.facts(resource.providers),
            ("storage", resource.storage and f"{resource.storage}: {resource.storage_path}"),
            ("workspace", resource.workspace),
            ("run options", run_options.in_words((resource.draft or resource).run_options)),
            ("expires", output.moment(resource.expires_at)),
            ("revision", str(resource.revision)),
            ("created", f"{output.moment(resource.created_at)} by {resource.creator}"),
            ("you can", ", ".join(resource.allowed_actions)),
        ]
    )
    chosen = {name: each for name, each in resource.inputs.items() if each.source.kind != "module_default"}
    show_sources("Variables", chosen, titles)
    show_sources("Tags", resource.tags, titles)
    if locked := [tag.name for tag in resource.dependency_tags if tag.locked]:
        output.say((f"  Locked for all below: {', '.join(locked)}", "dim"))
    _show_configs(resource)
    show_differences("Stale, because these changed", resource.stale_reasons, resource.id, titles)
    if resource.outputs:
        output.heading("Outputs")
        show_outputs(resource.outputs, indent="  ")
    if resource.orphans:
        output.heading("Objects that may exist outside the state")
        output.table([], map(orphan_row, resource.orphans), indent="  ")
    show_warnings(resource)


def orphan_row(orphan: Orphan) -> list[str]:
    if orphan.id is None:
        return [
            orphan.address,
            "id unknown",
            "was being created" if orphan.begun else "not known to have begun",
        ]
    return [
        orphan.address,
        orphan.id,
        "will be imported" if orphan.importable else "cannot be imported by this id",
    ]


def show_warnings(resource: ResourceView) -> None:
    if resource.missing:
        output.note(("Still needs a value: ", "yellow"), ", ".join(resource.missing))
    for warning in resource.warnings:
        output.note(("Warning: ", "yellow"), warning)


def show_sources(
    heading: str,
    values: Mapping[str, InputView],
    titles: Titles,
    variables: Mapping[str, RuledVariable] | None = None,
) -> None:
    if values:
        output.heading(heading)
        rows = (
            [
                name,
                _shown(each),
                (_source(each.source, titles), "dim"),
                (_marks(each, (variables or {}).get(name)), "magenta"),
            ]
            for name, each in values.items()
        )
        output.table([], rows, indent="  ")


def _marks(item: InputView, variable: RuledVariable | None) -> str:
    marks = ["locked"] if item.locked else []
    if variable:
        marks += [mark for mark in variable.marks if mark not in ("locked", "hidden")]
        is_replaced = item.source.kind not in ("module_default", "version_default", "tags")
        if is_replaced and variable.default is not None:
            marks.append(f"default {output.value(variable.default)}")
    return ", ".join(marks)


def show_outputs(outputs: Mapping[str, OutputView], indent: str = "") -> None:
    output.table([], ([name, "=", _shown(each)] for name, each in outputs.items()), indent=indent)


def show_settings(settings: SettingsView, titles: Titles) -> None:
    output.facts(
        [
            ("version", settings.version),
            ("labels", ", ".join(settings.labels)),
            ("integrations", ", ".join(settings.integrations)),
            *providers.facts(settings.providers),
            ("workspace", settings.workspace),
            ("run options", run_options.in_words(settings.run_options)),
            *((f"variable {name}", str(each)) for name, each in settings.secret_references.items()),
            *((f"variable {name}", output.value(value)) for name, value in settings.variables.items()),
            *(
                (f"variable {n}", f"{titles[r.resource]}.{r.output}{value_paths.written(r.path)}")
                for n, r in settings.references.items()
            ),
            *(
                (f"{'locked ' * tag.locked}tag {tag.name}", output.value(tag.value))
                for tag in settings.dependency_tags
            ),
        ]
    )
    _show_configs(settings)


def show_changes(changes: Mapping[str, FieldChange], indent: str = "  ") -> None:
    for field, change in changes.items():
        values: list[Part] = [
            ("(not set)" if change.before is None else output.value(change.before), "red"),
            " -> ",
            ("(not set)" if change.after is None else output.value(change.after), "green"),
        ]
        output.say(f"{indent}{field}: ", *([("(sensitive)", "dim")] if change.sensitive else values))


def _show_configs(settings: SettingsView) -> None:
    if settings.dependency_configs:
        output.heading("Configs")
        rows: Iterator[list[Part]] = (
            [
                each.name,
                f"output {each.from_output}" if each.from_output else output.value(each.value),
                ("locked" if each.locked else "" if each.inherited_by_children else "not inherited", "dim"),
            ]
            for each in settings.dependency_configs
        )
        output.table([], rows, indent="  ")


def _shown(view: OutputView) -> Part:
    if view.sensitive or view.omitted:
        return "(sensitive)" if view.sensitive else "(too large to show)", "dim"
    return output.value(view.value)


def _source(origin: Origin, titles: Titles) -> str:
    if origin.secret_reference:
        return f"from {origin.secret_reference}"
    words = _SOURCES.get(origin.kind, "{kind}")
    resource = titles[origin.resource] if origin.resource and "{resource}" in words else ""
    return words.format(kind=origin.kind, resource=resource, output=origin.output_part)
