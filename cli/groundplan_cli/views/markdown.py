"""A plan or a forecast as Markdown for a comment. Users' text stands only in code, where it is inert."""

import re
from collections.abc import Iterable
from itertools import chain

from groundplan.client import Client
from groundplan.client.models import BatchView, Change, Configured, MemberView, RunView
from groundplan_cli import output
from groundplan_cli.output import Part
from groundplan_cli.views.plans import Detail, change_lines
from groundplan_cli.views.values import value_lines

# GitHub refuses a comment of more than 65,536 characters.
_DIFF_CHARACTERS = 45_000
_NOTES_CHARACTERS = 5_000
# What makes a `diff` block colour a line.
_DIFF_SIGNS = {"add": "+", "destroy": "-", "replace": "-", "change": "!"}


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = output.harmless(text)
    return f"{_ticks(text, 1)} {text} {_ticks(text, 1)}"


def _block(lines: Iterable[str], most: int, language: str = "text") -> list[str]:
    kept, size = [], 0
    for line in map(output.harmless, lines):
        size += len(line) + 1
        if size > most:
            kept.append("... and more, which Groundplan shows.")
            break
        kept.append(line)
    fence = _ticks("\n".join(kept), 3)
    return ["", fence + language, *kept, fence] if kept else []


def _plain(parts: list[Part]) -> str:
    return "".join(part if isinstance(part, str) else part[0] for part in parts)


def _diff(changes: Iterable[Change]) -> Iterable[str]:
    for change in changes:
        first, *rest = map(_plain, change_lines(change, Detail.CHANGES))
        yield f"{_DIFF_SIGNS.get(change.action, '#')} {first.strip().partition(' ')[2]}"
        yield from rest


def plan_markdown(title: str, run: RunView, changes: Iterable[Change]) -> str:
    plan = run.plan
    lines = [
        f"### {_code(title)}: {plan.summary if plan else 'no plan'}",
        "",
        f"Version {_code(run.version)}, run `{run.id}`",
    ]
    if run.error:
        lines += [
            "",
            f"**The run ended as {run.status}**",
            *_block(run.error.splitlines(), _NOTES_CHARACTERS),
        ]
    if plan:
        verdicts = (
            line
            for policy in plan.policies
            for line in (f"{policy.policy}: {policy.outcome}", *(f"  {text}" for text in policy.messages))
        )
        reached = (f"{each.template}/{each.name}" for each in plan.reaches)
        for heading, block in (
            ("Changes", _block(_diff(changes), _DIFF_CHARACTERS, "diff")),
            ("Policies", _block(verdicts, _NOTES_CHARACTERS)),
            ("Will become stale", _block(reached, _NOTES_CHARACTERS)),
        ):
            lines += ["", f"**{heading}**", *block] if block else []
    return "\n".join(lines)


def forecast_markdown(
    client: Client,
    batch: BatchView | None,
    members: list[MemberView],
    configured: list[Configured],
    obstacle: str | None,
) -> str:
    """Destruction comes first, so that it is never what is cut."""
    forecasts = [(each, each.forecast) for each in members if each.forecast]
    losses = (
        f"- {member.path}: {address} is {verb}"
        for member, forecast in forecasts
        for verb, addresses in (("destroyed", forecast.destroyed), ("replaced", forecast.replaced))
        for address in addresses
    )
    notes = (
        f"{member.path}: {text}"
        for member, forecast in forecasts
        for text in (
            *([f"It cannot be forecast. {forecast.deferred}"] if forecast.deferred else ()),
            *(
                f"{each.policy}: {each.outcome}: {said}"
                for each in forecast.policies
                for said in each.messages
            ),
            *forecast.warnings,
        )
    )
    faults = (f"{each.title}: {each.reason}" for each in members if each.status == "refused")
    settings = (
        line
        for each in configured
        if each.result != "unchanged"
        for line in (f"{each.name}: {each.result}", *(f"  {text}" for text in value_lines(each.values)))
    )

    def changes() -> Iterable[str]:
        for member in (member for member, forecast in forecasts if not forecast.summary.changes_nothing):
            assert batch
            yield f"@@ {member.path} @@"
            yield from _diff(client.batches.forecast(batch.id, member.key))

    lines = [
        f"### Forecast: {batch.forecast.summary if batch and batch.forecast else 'no resource is planned'}"
    ]
    for heading, block in (
        ("Destroys", _block(losses, _NOTES_CHARACTERS, "diff")),
        ("Needs a look", _block(chain(filter(None, [obstacle]), faults, notes), _NOTES_CHARACTERS)),
        ("Configuration", _block(settings, _NOTES_CHARACTERS)),
        ("Changes", _block(changes(), _DIFF_CHARACTERS, "diff")),
    ):
        lines += ["", f"**{heading}**", *block] if block else []
    return "\n".join(
        [*lines, *(["", f"[See it in Groundplan]({client.url}/batches/{batch.id})"] if batch else [])]
    )
