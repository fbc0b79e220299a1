"""When a plan needs people, and how many."""

from collections.abc import Sequence

from pydantic import Field

from groundplan.domain.base.model import Body, Model


class ApprovalRules(Model):
    required: bool = True
    approvers: int = 1
    allow_self: bool = False
    by_forecast: bool = Field(
        default=True, description="Whether the approval of a forecast counts for a run."
    )
    expires_after_hours: int | float = 72
    remind_after_hours: int | float = 24

    def changed_by(self, change: "ApprovalChange") -> "ApprovalRules":
        return self.model_copy(update=change.model_dump(exclude_none=True))


class ApprovalChange(Body):
    """The fields given replace those in force."""

    required: bool | None = None
    approvers: int | None = Field(default=None, ge=1, le=10)
    allow_self: bool | None = None
    by_forecast: bool | None = None
    # A plan's bundle is kept for 35 days.
    expires_after_hours: int | float | None = Field(default=None, gt=0, le=720)
    remind_after_hours: int | float | None = Field(default=None, gt=0, le=720)

    def merged(self, other: "ApprovalChange") -> "ApprovalChange":
        return self.model_copy(update=other.model_dump(exclude_none=True))


def strictest(rules: Sequence[ApprovalRules]) -> ApprovalRules:
    return ApprovalRules(
        required=any(rule.required for rule in rules),
        approvers=max(rule.approvers for rule in rules),
        allow_self=all(rule.allow_self for rule in rules),
        by_forecast=all(rule.by_forecast for rule in rules),
        expires_after_hours=min(rule.expires_after_hours for rule in rules),
        remind_after_hours=min(rule.remind_after_hours for rule in rules),
    )


class SubtreeApproval(Model):
    """A resource's own approval settings, which its descendants inherit."""

    # By an owner of the organization, who may also loosen.
    set: ApprovalChange = Field(default_factory=ApprovalChange)
    # By anyone else. These never loosen, whatever the ancestors' settings become.
    tightened: ApprovalChange = Field(default_factory=ApprovalChange)

    def over(self, inherited: ApprovalRules) -> ApprovalRules:
        base = inherited.changed_by(self.set)
        return strictest([base, base.changed_by(self.tightened)])
