"""Plans and forecasts as Markdown for a comment.

Users' text stands only in code spans and code blocks. There it is no markup, and it mentions nobody.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

from groundplan.domain.checks.results import CheckResult
from groundplan.domain.configuration import Configured
from groundplan.domain.costs.cost import Cost, ObjectCost
from groundplan.domain.runs.plans import Change, PlanFacts, Summary
from groundplan.wire.batches import MemberView
from groundplan.wire.forecasts import MemberForecast
from groundplan.wire.plan_text import DOCUMENT_MARGIN, Detail, change_lines, cost_line, harmless, value_lines
from groundplan.wire.runs import RunView

# GitHub refuses a comment of more than 65,535 characters. The rest is left for headings and links.
_SECTIONS_BYTES = 55_000
_SHORT_SECTION_BYTES = 8_000
_LINE_CHARACTERS = 500
_CUT = "... and more, which Groundplan shows."
# What makes a `diff` block colour a line.
_DIFF_SIGNS = {"add": "+", "destroy": "-", "replace": "-", "change": "!"}


class Section(NamedTuple):
    heading: str
    lines: Iterable[str]
    language: str = "text"


@dataclass
class Part:
    """One resource's share of a comment."""

    path: str
    plan: PlanFacts | MemberForecast | None = None
    # It is called only if the comment has room left.
    changes: Callable[[], Iterable[Change]] = tuple
    problems: list[str] = field(default_factory=list)
    costs: Callable[[], Iterable[ObjectCost]] = tuple

    @property
    def summary(self) -> Summary:
        return self.plan.summary if self.plan else Summary()


def code(text: str) -> str:
    text = _one_line(text)
    return f"{_ticks(text, 1)} {text} {_ticks(text, 1)}"


def _one_line(text: str) -> str:
    text = harmless(text[: _LINE_CHARACTERS + 1])
    return text if len(text) <= _LINE_CHARACTERS else f"{text[:_LINE_CHARACTERS]}..."


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def rendered(sections: Sequence[Section]) -> list[str]:
    """The lines of those that are not empty. The last section gets all the room that the others leave."""
    lines: list[str] = []
    for section in sections:
        room = _SECTIONS_BYTES - len("\n".join(lines).encode())
        if kept := _fitted(
            section.lines, room if section is sections[-1] else min(room, _SHORT_SECTION_BYTES)
        ):
            fence = _ticks("\n".join(kept), 3)
            lines += ["", f"**{section.heading}**", "", fence + section.language, *kept, fence]
    return lines


def _fitted(texts: Iterable[str], room: int) -> list[str]:
    kept: list[str] = []
    for line in (_one_line(line) for text in texts for line in text.split("\n")):
        room -= len(line.encode()) + 1
        if room < 0:
            return [*kept, _CUT]
        kept.append(line)
    return kept


def _diff(changes: Iterable[Change]) -> Iterator[str]:
    for change in changes:
        first, *rest = (
            harmless("".join(part if isinstance(part, str) else part[0] for part in line))
            for line in change_lines(change, Detail.CHANGES)
        )
        yield f"{_DIFF_SIGNS.get(change.action, '#')} {first.strip().partition(' ')[2]}"
        # Only a sign in the first column colours its line.
        yield from (re.sub(f"^({DOCUMENT_MARGIN})([+-])", r"\2\1", line) for line in rest)


def of_run(title: str, run: RunView, changes: Iterable[Change], costs: Iterable[ObjectCost] = ()) -> str:
    plan = run.plan
    verdicts = (
        line
        for policy in (plan.policies if plan else ())
        for line in (f"{policy.policy}: {policy.outcome}", *(f"  {text}" for text in policy.messages))
    )
    sections = [
        Section(f"The run ended as {run.status}", filter(None, [run.error])),
        Section("Checks", _findings(plan.checks if plan else [])),
        Section("Policies", verdicts),
        Section(
            "Will become stale", (f"{each.template}/{each.name}" for each in (plan.reaches if plan else ()))
        ),
        Section("Monthly cost by object", map(cost_line, costs)),
        Section("Changes", _diff(changes if plan else ()), "diff"),
    ]
    heading = f"### {code(title)}: {plan.summary if plan else 'no plan'}"
    facts = [f"Version {code(run.version)}, run `{run.id}`", *_cost_lines([plan.cost if plan else None])]
    return "\n".join([heading, "", *facts, *rendered(sections)])


def _cost_lines(costs: Iterable[Cost | None]) -> list[str]:
    """A cost's words are Groundplan's own, apart from the cause of a failure."""
    total = Cost.total(filter(None, costs))
    problem, total.problem = total.problem, None
    return [] if total.is_nothing else ["", f"Cost: {total}." + (f" {code(problem)}" if problem else "")]


def _findings(results: Iterable[CheckResult]) -> Iterator[str]:
    for result in results:
        yield f"{result.check} {result.verdict}"
        yield from (f"  {line}" for line in result.lines())


def forecast_parts(
    members: Iterable[MemberView],
    changes: Callable[[str], Iterable[Change]],
    costs: Callable[[str], Iterable[ObjectCost]],
) -> list[Part]:
    """`changes` and `costs` give those of the member with a key."""
    parts = []
    for member in members:
        part = Part(member.path or member.title, member.forecast, partial(changes, member.key))
        part.costs = partial(costs, member.key)
        if member.status in ("refused", "error") and member.reason:
            part.problems.append(member.reason)
        elif member.forecast and member.forecast.deferred:
            part.problems.append(f"It cannot be forecast. {member.forecast.deferred}")
        parts.append(part)
    return parts


def of_parts(parts: Sequence[Part], configured: Iterable[Configured], problems: Iterable[str]) -> list[str]:
    """Destruction comes first, so that it is never what is cut."""
    changed = [each for each in configured if each.result != "unchanged"]
    refusals = (f"{each.name}: {each.detail}" for each in changed if each.result == "refused")
    settings = (
        line
        for each in changed
        for line in (f"{each.name}: {each.result}", *(f"  {text}" for text in value_lines(each.values)))
    )
    diffs = (
        chain([f"@@ {harmless(part.path)} @@"], _diff(part.changes()))
        for part in parts
        if not part.summary.changes_nothing
    )
    priced = (
        f"{part.path}: {cost_line(each)}"
        for part in parts
        if part.plan and part.plan.cost and not part.plan.cost.is_nothing
        for each in part.costs()
    )
    sections = rendered(
        [
            Section("Destroys", chain.from_iterable(map(_losses, parts)), "diff"),
            Section("Needs a look", chain(problems, refusals, *map(_remarks, parts))),
            Section("Configuration", settings),
            Section("Monthly cost by object", priced),
            Section("Changes", chain.from_iterable(diffs), "diff"),
        ]
    )
    return [*_cost_lines(part.plan.cost for part in parts if part.plan), *sections]


def _losses(part: Part) -> Iterator[str]:
    if part.plan is None:
        return
    yield from (harmless(f"- {part.path}: {address} is destroyed") for address in part.plan.destroyed)
    yield from (harmless(f"- {part.path}: {address} is replaced") for address in part.plan.replaced)
    if unnamed := part.summary.destroy + part.summary.replace - len(part.plan.destroyed + part.plan.replaced):
        yield harmless(f"- {part.path}: {unnamed} more are destroyed or replaced")


def _remarks(part: Part) -> Iterator[str]:
    texts = list(part.problems)
    if plan := part.plan:
        texts += (
            f"{each.policy}: {each.outcome}: {said}" for each in plan.policies for said in each.messages
        )
        texts += _findings(each for each in plan.checks if each.lines() or not each.passed)
        texts += plan.warnings
    return (f"{part.path}: {text}" for text in texts)
