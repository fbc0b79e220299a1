"""Batches: what one would do, its plans, and how it stands."""

from collections.abc import Iterable, Mapping, Sequence

from groundplan.client import Client
from groundplan.domain.events.event import FieldChange
from groundplan.wire.batches import BatchView, MemberView, Prospect, grouped
from groundplan.wire.plan_text import Detail
from groundplan_cli import output
from groundplan_cli.output import Part
from groundplan_cli.views.plans import show_plan

_STYLES = {
    "done": "green",
    "skipped": "dim",
    "waiting": "dim",
    "error": "red",
    "refused": "red",
    "stopped": "red",
    "in_progress": "cyan",
    "running": "cyan",
}


def _status(status: str) -> Part:
    return status, _STYLES.get(status, "yellow")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def name(batch: BatchView) -> str:
    if batch.kind == "file":
        what = "adoption" if batch.action == "adopt" else "dry run" if batch.dry_run else "apply"
        return f"{what} of {batch.title}"
    what = batch.action.replace("_", " ") if batch.kind != "upgrade" else "upgrade"
    what = {"check drift": "drift check"}.get(what, what)
    version = f" {'to' if batch.kind == 'upgrade' else 'with'} {batch.version}" if batch.version else ""
    return f"{'cascading ' if batch.kind == 'cascade' else ''}{what} of {batch.title}{version}"


def noun(batch: BatchView) -> str:
    return "batch" if batch.kind == "file" else batch.kind


def progress(batch: BatchView) -> str:
    if batch.with_forecast and batch.forecast is None and batch.status == "running":
        return "making the forecast"
    counts = ", ".join(
        f"{count} {status.replace('_', ' ')}" for status, count in (batch.counts or {}).items()
    )
    wave = f"wave {batch.wave}" + (f" of {batch.waves}" if batch.waves else "") if batch.wave else ""
    return ": ".join(filter(None, (wave, counts)))


def show_differences(old: str, new: str, changes: Mapping[str, FieldChange]) -> None:
    output.heading(f"From version {old} to {new}")
    for path, change in changes.items():
        whole = isinstance(change.before, dict) != isinstance(change.after, dict) and path.count(".") == 1
        if whole and change.before is None:
            output.say(
                (f"  + {path}", "green"), (" (required)" if change.after.get("required") else "", "bold")
            )
        elif whole:
            output.say((f"  - {path}", "red"))
        else:
            output.say(
                (f"  ~ {path}", "yellow"), f" = {output.value(change.before)} -> {output.value(change.after)}"
            )
    if not changes:
        output.say(("  Their variables, outputs and providers are the same.", "dim"))


def show_prospects(prospects: Sequence[Prospect], verb: str, waves: Sequence[int] | None = None) -> None:
    output.say()
    output.table(
        ["resource", "path", "version", *(["wave"] if waves else []), "outlook", "note"],
        (
            [
                each.title,
                each.path,
                each.version or "",
                *([str(waves[index])] if waves else []),
                _outlook(each, verb),
                _first_line(each.reason),
            ]
            for index, each in enumerate(prospects)
        ),
        indent="  ",
        empty="It takes in no resource.",
    )


def _outlook(prospect: Prospect, verb: str) -> str | tuple[str, str]:
    if prospect.outlook != "run":
        return _status(prospect.outlook)
    return f"may {verb}" if prospect.conditional else verb, "bold"


def show_groups(client: Client, members: Iterable[MemberView], brief: bool) -> None:
    """Each plan that differs from the others, once."""
    for group in grouped(members):
        first = group[0]
        assert first.run
        output.heading(f"{len(group)} plans make the same changes" if len(group) > 1 else first.title)
        if len(group) > 1:
            output.say(", ".join(f"{each.title} ({each.path})" for each in group))
        run = client.runs.get(first.run)
        show_plan(
            client,
            run,
            client.runs.changes(run.id, first.plan_digest),
            Detail.OBJECTS if brief else Detail.CHANGES,
        )


def show_batch(batch: BatchView, members: Sequence[MemberView]) -> None:
    output.heading(name(batch)[0].upper() + name(batch)[1:])
    output.facts(
        [
            ("id", batch.id),
            ("status", _status(batch.status)),
            ("error", batch.error and (batch.error, "red")),
            ("progress", progress(batch)),
            ("forecast", str(batch.forecast.summary) if batch.forecast else None),
            *(
                (each.decision, f"by {each.by}")
                for each in (batch.forecast.decisions if batch.forecast else ())
            ),
            *(
                ("freeze overridden", f"by {each.by}: {each.reason}")
                for each in (batch.forecast.freeze_overrides if batch.forecast else ())
            ),
            ("requester", batch.requester),
            ("resumed by", batch.resumed_by),
            ("reason", batch.reason),
        ]
    )
    output.say()
    waved = batch.kind == "upgrade"
    output.table(
        ["resource", "path", *(["wave"] if waved else []), "status", "run", "note"],
        (
            [
                each.title,
                each.path,
                *([str(each.wave)] if waved else []),
                _status(each.status),
                each.run or "",
                _note(each),
            ]
            for each in members
        ),
        indent="  ",
    )


def _note(member: MemberView) -> Part:
    if member.drifted is not None:
        return ("drifted", "yellow") if member.drifted else "no drift"
    if member.status == "approval_pending" and member.beyond_forecast:
        return _first_line(member.beyond_forecast[0]), "yellow"
    return _first_line(member.reason) or str(member.summary or "")


def _first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0]


def show_batches(batches: Iterable[BatchView]) -> None:
    output.table(
        ["id", "what", "status", "progress", "requester", "started"],
        (
            [b.id, name(b), _status(b.status), progress(b), b.requester, output.moment(b.created_at)]
            for b in batches
        ),
        empty="There is no such batch.",
    )
