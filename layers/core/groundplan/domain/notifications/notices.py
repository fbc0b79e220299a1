"""A notification, before a channel gives it a form. All of its text is plain and on one line."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from groundplan.domain.base.model import Model
from groundplan.domain.events.event import PREFIX, Event, FieldChange

# Control characters, line separators, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")
_LINES = 25


def plain(text: str, most: int = 300) -> str:
    """Cuts out the middle of a long text, since two objects' addresses often differ only at the end."""
    line = _UNSAFE.sub(" ", text).strip()
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-(most - most // 2 - 1) :]}"


def clock(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


class Section(Model):
    heading: str
    lines: list[str]
    # How many lines were left out.
    more: int = 0
    alarming: bool = False

    @classmethod
    def of(cls, heading: str, lines: Iterable[str], total: int = 0, alarming: bool = False) -> "Section":
        every = list(lines)
        shown = [plain(line) for line in every[:_LINES]]
        return cls(heading=heading, lines=shown, more=max(total, len(every)) - len(shown), alarming=alarming)


class Notice(Model):
    headline: str
    summary: str = ""
    sections: list[Section] = []
    facts: dict[str, str] = {}
    # Where in the portal to read more.
    path: str = "/"
    # Why its reader gets it, unless they subscribed or are asked to approve.
    why: str = "You get this because you created the resource or set its expiry."


def facts_of(pairs: dict[str, str | None]) -> dict[str, str]:
    return {name: plain(value) for name, value in pairs.items() if value}


def of_event(event: Event) -> Notice:
    facts = event.facts
    about = f"{facts.template}/{facts.name}" if facts.template and facts.name else event.subject
    what = re.sub(r"[._]", " ", event.type.removeprefix(PREFIX))
    if what.endswith("status changed") and (status := event.changes.get("status")):
        what = f"{facts.action} run is {status.after}" if facts.action else f"status is {status.after}"
    changes = [_line(name, change) for name, change in event.changes.items()]
    if what == "resource expiring":
        what, changes = f"expires at {event.changes['expires_at'].after}", []
        what += ". Its infrastructure, or for an abstract resource all below it, is then destroyed"
    sections = []
    if facts.error:
        sections.append(Section.of("Error", [facts.error], alarming=True))
    if changes:
        sections.append(Section.of("Changes", changes))
    return Notice(
        headline=plain(f"{about}: {what}"),
        summary=str(facts.summary or ""),
        sections=sections,
        facts=facts_of(
            {
                "By": event.actor,
                "At": clock(event.time),
                "Outcome": None if event.outcome == "success" else event.outcome,
                "Reason": facts.reason,
                "Comment": facts.comment,
            }
        ),
        path=_portal_path(event),
    )


def of_failed_watch(event: Event) -> Notice:
    template, label = event.facts.template, event.facts.version
    if label:
        headline = f"The new version {label} of {template} could not be published"
        summary = "It is tried again when its tag is moved, or when you check the watch by hand."
    else:
        headline = f"The repository that {template} watches cannot be checked"
        summary = "Groundplan keeps trying. Until it succeeds, no new tag is published."
    errors = filter(str.strip, (event.facts.error or "").splitlines())
    return Notice(
        headline=plain(headline),
        summary=summary,
        sections=[Section.of("Error", errors, alarming=True)],
        path=f"/admin/templates/{template}",
        why="You get this because you may publish the template.",
    )


def of_override(event: Event, subject: str) -> Notice:
    return Notice(
        headline=plain(f"{event.actor} has overridden a change freeze for {subject}"),
        sections=[Section.of("Reason", [event.facts.comment or ""], alarming=True)],
        facts=facts_of({"At": clock(event.time)}),
        path=_portal_path(event),
        why="You get this because you are an owner, or have set the freeze.",
    )


def of_repository(event: Event) -> Notice:
    facts = event.facts
    as_owner = "You get this because you are an owner of the organization."
    headline, why = {
        "merge.approval_requested": (
            f"A merge in {facts.name} has changes without a plan, and waits for you",
            as_owner,
        ),
        "merge.ended": (
            f"A merge in {facts.name} was not applied in full",
            "You get this because you wrote or merged it.",
        ),
        "repository.sync_failed": (f"The repository {facts.name} cannot be followed", as_owner),
    }[event.type.removeprefix(PREFIX)]
    return Notice(
        headline=plain(headline),
        sections=[Section.of("Error", facts.error.splitlines(), alarming=True)] if facts.error else [],
        facts=facts_of({"Commit": (facts.commit or "")[:10], "By": ", ".join(facts.requesters or ())}),
        path=_portal_path(event),
        why=why,
    )


def _portal_path(event: Event) -> str:
    if event.facts.run:
        return f"/runs/{event.facts.run}"
    if event.resource:
        return f"/resources/{event.resource}"
    if event.facts.batch:
        return f"/batches/{event.facts.batch}"
    if event.subject.startswith("repositories/"):
        return f"/{event.subject}"
    return "/"


def _line(name: str, change: FieldChange) -> str:
    if change.sensitive:
        return f"{name}: (sensitive)"
    before, after = (json.dumps(value, ensure_ascii=False) for value in (change.before, change.after))
    return f"{name}: {after}" if change.before is None else f"{name}: {before} → {after}"
