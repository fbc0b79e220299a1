"""A plan as people read it: redacted, attribute by attribute."""

from collections.abc import Iterable
from typing import Literal

from pydantic import ConfigDict, Field

from groundplan.domain.base.model import Json, Model
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.costs.cost import Cost
from groundplan.domain.templates.engines import Engine

ChangeAction = Literal["destroy", "replace", "forget", "change", "add", "import", "move", "read"]


class Summary(Model):
    """A replaced object counts under `replace` alone; one that is imported and changed counts under both."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    add: int = 0
    change: int = 0
    destroy: int = 0
    replace: int = 0
    imports: int = Field(default=0, alias="import")
    move: int = 0
    forget: int = 0
    outputs: int = 0

    @classmethod
    def of_all(cls, summaries: Iterable["Summary"]) -> "Summary":
        counts = [each.model_dump() for each in summaries]
        return cls.model_validate({name: sum(each[name] for each in counts) for name in cls().model_dump()})

    @property
    def changes_nothing(self) -> bool:
        return not any(self.model_dump().values())

    def __str__(self) -> str:
        counts = self.model_dump()
        outputs = counts.pop("outputs")
        parts = [f"{count} to {verb}" for verb, count in counts.items() if count]
        if outputs:
            parts.append(f"{outputs} output{'s' if outputs > 1 else ''} to change")
        return ", ".join(parts) or "no changes"


class AttributeChange(Model):
    path: str
    before: Json = None
    after: Json = None
    sensitive: bool = Field(default=False, description="Both values are withheld and read as null.")
    unknown: bool = Field(default=False, description="The new value is known only after the apply.")
    forces_replacement: bool = False
    truncated: bool = Field(default=False, description="A value was too long to show whole.")


class Change(Model):
    address: str = Field(description="An object's address, or `output.NAME`.")
    kind: Literal["object", "output"] = "object"
    type: str = ""
    action: ChangeAction
    reason: str | None = None
    previous_address: str | None = None
    import_id: str | None = None
    attributes: list[AttributeChange] = []
    attributes_omitted: int = 0


class PolicyResult(Model):
    policy: str
    outcome: Literal["pass", "warn", "deny", "auto_approve"]
    messages: list[str] = []


class Reached(Model):
    resource: str
    name: str
    template: str
    outside: bool = Field(
        default=False, exclude_if=lambda value: not value, description="It is a referrer, and no descendant."
    )


class PlanFacts(Model):
    digest: str
    summary: Summary
    destroyed: list[str] = Field(default=[], description="The first 100 addresses.")
    replaced: list[str] = Field(default=[], description="The first 100 addresses.")
    untagged: list[str] = Field(default=[], description="Taggable objects that would miss the tags.")
    warnings: list[str] = Field(default=[], description="What may go wrong at the apply.")
    unaccounted: list[str] = Field(
        default=[], description="The first 100 orphans that the plan leaves out, though they may exist."
    )
    cost: Cost | None = Field(
        default=None, description="An estimate, at list prices. A drift check has none."
    )
    checks: list[CheckResult] = []
    policies: list[PolicyResult] = []
    reaches: list[Reached] = Field(
        default=[], description="Of the first 100 resources that will go stale, those that you may read."
    )
    reach_count: int = 0

    @property
    def is_denied(self) -> bool:
        return self.denial is not None

    @property
    def denial(self) -> str | None:
        """In words, which checks and policies deny it."""
        checks = [f"{each.check}: {each.cause.rstrip('.')}." for each in self.checks if each.denies]
        policies = [
            f"{each.policy}: {'; '.join(each.messages[:10])}"
            for each in self.policies
            if each.outcome == "deny"
        ]
        sentences = [
            f"Denied by {by}. {' '.join(said)}"
            for by, said in (("check", checks), ("policy", policies))
            if said
        ]
        return " ".join(sentences) or None


class Plan(PlanFacts):
    task: str
    # The exact build that made the plan. No other can apply it.
    engine: Engine | None = None
    pages: list[int] = []
