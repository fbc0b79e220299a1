"""Arguments that many commands take, and how their text is read."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated, TypeVar

import typer

from groundplan.client import Client, GroundplanError
from groundplan.client.models import ResourceFilter, ResourceView, RunView
from groundplan.domain.base.errors import Invalid, NotFound, StaleRevision
from groundplan.domain.base.model import Json
from groundplan.domain.events.event import PREFIX
from groundplan.domain.events.types import type_fault
from groundplan_cli import output

T = TypeVar("T")

# A shell evaluates what it completes, and anybody can name a resource.
_PLAIN = re.compile(r"\w[\w.@+-]*")
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def _completions(names: Callable[[Client], Iterable[str]]) -> list[str]:
    try:
        with Client(retries=0) as client:
            return sorted({name for name in islice(names(client), 100) if _PLAIN.fullmatch(name)})
    except GroundplanError:
        return []


def resource_names(incomplete: str) -> list[str]:
    where = ResourceFilter(q=incomplete or None)
    return _completions(lambda client: (each.name for each in client.resources.list(where)))


def template_names(incomplete: str) -> list[str]:
    return _completions(
        lambda c: (each.name for each in c.templates.list() if each.name.startswith(incomplete))
    )


def known_type(pattern: str | None) -> str | None:
    """Only warns, since a newer platform may have more types."""
    if pattern and (fault := type_fault(pattern.removeprefix(PREFIX))):
        output.note((fault, "yellow"))
    return pattern


AtRevision = Annotated[
    int | None,
    typer.Option("--if-revision", metavar="N", help="Only if nobody has changed it since this revision."),
]
TakeDraft = Annotated[bool, typer.Option("--take-draft", help="Also apply a draft that others have edited.")]
EventType = Annotated[str | None, typer.Option("--type", help="The event's type; * stands for anything.")]
_RESOURCE = typer.Argument(
    metavar="RESOURCE", help="A path, name, template/name or id.", autocompletion=resource_names
)
ResourceName = Annotated[str, _RESOURCE]
AnyResource = Annotated[str | None, _RESOURCE]
RunName = Annotated[
    str,
    typer.Argument(
        metavar="RUN", help="A run's id, or a resource for its latest run.", autocompletion=resource_names
    ),
]
TemplateName = Annotated[str, typer.Argument(metavar="TEMPLATE", autocompletion=template_names)]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Show at most this many.")]
Override = Annotated[
    str | None,
    typer.Option(metavar="REASON", help="Pass a change freeze, as an owner of the organization."),
]
Subtree = Annotated[
    str | None, typer.Option("--on", metavar="RESOURCE", help="A subtree. Default: the organization.")
]
Csv = Annotated[bool, typer.Option("--csv", help="Print it as CSV for a spreadsheet.")]
When = Annotated[str | None, typer.Option(metavar="WHEN", help="A span back from now like 12h, or a time.")]
Below = Annotated[str | None, typer.Option(metavar="RESOURCE", help="Only that resource and all below it.")]
Comment = Annotated[str | None, typer.Option("--comment", "-m", help="Kept with the decision.")]


def find_run(client: Client, name: str) -> RunView:
    if re.fullmatch(r"run_[0-9a-z]{20}", name):
        return client.runs.get(name)
    resource = client.resources.find(name)
    run = client.runs.get(resource.run) if resource.run else next(client.runs.list(resource.id), None)
    if run is None:
        raise NotFound(f"{title(resource)} has had no run yet.")
    return run


def title(resource: ResourceView) -> str:
    return f"{resource.template}/{resource.name}"


def full_title(resource: ResourceView) -> str:
    """For a question, where it must be clear which of several namesakes is meant."""
    return f"{title(resource)} ({resource.path})" if resource.parents else title(resource)


def given(**fields: Json) -> dict[str, Json]:
    """The options that were used. The client sends only the fields that are set."""
    return {name: value for name, value in fields.items() if value is not None and value not in ([], {})}


def first(items: Iterable[T], limit: int | None) -> list[T]:
    return list(islice(items, limit))


def pairs(option: str, texts: Iterable[str] | None, form: str = "NAME=VALUE") -> list[tuple[str, str]]:
    """The message never repeats the text, which may be a secret."""
    found = []
    for text in texts or []:
        name, equals, value = text.partition("=")
        if not (name.strip() and equals):
            raise Invalid(f"{option} takes {form}.")
        found.append((name.strip(), value))
    return found


def output_of(option: str, text: str, owner: str) -> tuple[str, str]:
    source, _, output = text.rpartition(".")
    if not (source and output):
        raise Invalid(f"{option} takes NAME={owner}.OUTPUT.")
    return source, output


def untyped(name: str, text: str) -> Json:
    """A value whose type is not known yet. Text becomes a number or a bool later, where one is wanted."""
    if not text.lstrip().startswith(("[", "{")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Invalid(f"""{name}: Write a list or a map in JSON, like '["a", "b"]'.""") from None


def point_in_time(option: str, text: str | None, *, ahead: bool) -> datetime | None:
    """A date, a time, or a span from now such as `12h`. Without a zone it is this machine's time."""
    if text is None:
        return None
    try:
        if span := re.fullmatch(r"(\d+(?:\.\d+)?)([mhdw])", text.strip()):
            return datetime.now(UTC) + timedelta(seconds=float(span[1]) * _SECONDS[span[2]] * (ahead or -1))
        return datetime.fromisoformat(text.strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Invalid(
            f"{option} takes a span like 90m, 12h or 7d, or a time like 2030-01-31T18:00Z."
        ) from None


def require_revision(resource: ResourceView, revision: int | None) -> None:
    if revision not in (None, resource.revision):
        raise StaleRevision(f"{title(resource)} is at revision {resource.revision} now. Look at it again.")
