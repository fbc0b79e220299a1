"""Rego policies, and trials of them."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.costs.cost import Cost
from groundplan.domain.identity.roles import Role
from groundplan.domain.runs.plans import Plan, PolicyResult, Summary

POLICIES = Listing("policies")
POLICIES_ON = Listing("policies-on")

PolicyStatus = Literal["checking", "ready", "broken"]


_USE_OF_INPUT = re.compile(r"""\binput\b(?:\.(\w+)|\[["`](\w+)["`]\])?""")


def may_read(rego: str, field: str, by_name_only: bool = False) -> bool:
    """Whether a policy could depend on this field of its input. One that takes `input` as a whole could."""
    code = re.sub(r"(?m)^\s*#.*", "", rego)
    wanted = (field,) if by_name_only else ("", field)
    return any((dotted or quoted) in wanted for dotted, quoted in _USE_OF_INPUT.findall(code))


def may_read_ancestors(rego: str) -> bool:
    """Their names, which are also in the path."""
    return may_read(rego, "resource") and re.search(r"""[."`](path|ancestors)\b""", rego) is not None


def plan_facts(summary: Summary, cost: Cost | None, checks: list[CheckResult]) -> dict[str, Json]:
    """The fields of a policy's input that follow from the plan."""
    return {
        "summary": summary.model_dump(),
        "cost": cost and cost.model_dump(mode="json"),
        "checks": [each.model_dump() for each in checks],
    }


class Policy(Record):
    """Its name is its id. It is in force from the moment it is saved."""

    KIND = "policy"

    scope: str
    description: str = ""
    rego: str
    auto_approve: bool = False
    status: PolicyStatus = "checking"
    error: str | None = None
    # The trial that checks `rego`, and the last text that passed one, which a broken edit goes back to.
    trial: str = ""
    sound_rego: str | None = None
    # The role on the organization that changing it takes, so that a team cannot lift what was laid on it.
    guard: Role | None = None
    revision: int = 1
    creator: str
    created_at: datetime = Field(default_factory=now)

    def entries(self) -> Iterator[Entry]:
        yield from (Entry(POLICIES), Entry(POLICIES_ON.of(self.scope)))


class Trial(Record):
    """A policy's text, checked by opa and perhaps tried on a past run's plan."""

    KIND = "trial"

    name: str
    rego: str
    run: str | None = None
    # That run's plan when the trial was started.
    plan: Plan | None = None
    # The saved policy whose status it decides.
    checks: str | None = None
    status: Literal["running", "done", "error"] = "running"
    result: PolicyResult | None = None
    error: str | None = None
    creator: str
    created_at: datetime = Field(default_factory=now)

    def discard_after(self) -> datetime:
        return self.created_at + timedelta(days=30)
