"""Principals, tokens, grants, settings and the audit log."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Model
from groundplan.domain.events.event import Facts, FieldChange, Outcome
from groundplan.domain.identity.git_accounts import GitAccount
from groundplan.domain.identity.principals import Trust
from groundplan.domain.identity.roles import Role
from groundplan.domain.resources.drift import DriftChange, DriftSchedule
from groundplan.domain.runs.approval_rules import ApprovalChange, ApprovalRules
from groundplan.wire.common import Label

PrincipalName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@+-]*$", max_length=128)]
Email = Annotated[str, Field(pattern=r"^[A-Za-z0-9._%+'=-]+@[A-Za-z0-9.-]+$", max_length=254)]
SlackUser = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$", max_length=40)]
MAX_GROUPS = 30
MAX_GIT_ACCOUNTS = 10


class NewPrincipal(Body):
    name: PrincipalName
    kind: Literal["person", "service"] = "person"
    email: Email | None = None
    groups: list[Label] = Field(default=[], max_length=MAX_GROUPS)
    slack_user: SlackUser | None = None
    git_accounts: list[GitAccount] = Field(
        default=[], max_length=MAX_GIT_ACCOUNTS, description="Such as `github.com/LOGIN`."
    )


class PrincipalChange(Body):
    """An explicit null removes the address or the Slack user."""

    email: Email | None = None
    groups: list[Label] | None = Field(default=None, max_length=MAX_GROUPS)
    slack_user: SlackUser | None = None
    git_accounts: list[GitAccount] | None = Field(default=None, max_length=MAX_GIT_ACCOUNTS)
    trusts: list[Trust] | None = Field(default=None, max_length=20, description="For a service principal.")
    disabled: bool | None = None


class PrincipalView(Model):
    """Another's address, groups, accounts and trusts are shown only with a role on the organization."""

    id: str
    name: str
    kind: Literal["person", "service"]
    email: str | None
    groups: list[str]
    slack_user: str | None
    git_accounts: list[str] = []
    trusts: list[Trust]
    disabled: bool
    role: Role | None = Field(description="Its role on the organization.")
    created_at: datetime


class NewToken(Body):
    principal: PrincipalName
    expires_in_days: float | None = Field(default=None, gt=0, le=3650)
    description: str = Field(default="", max_length=200)
    role: Role | None = Field(default=None, description="The most that it may do. `owner` counts as `admin`.")
    scope: str | None = Field(
        default=None,
        min_length=1,
        max_length=limits.PATH,
        description="The id or path of the only subtree that it reaches.",
    )


class TokenExchange(Body):
    principal: PrincipalName


class Ownerless(Model):
    resource: str
    name: str
    template: str
    role: Role = Field(description="What the principal held there, and nobody else does.")


class TokenView(Model):
    id: str
    principal: str
    description: str
    creator: str
    created_at: datetime
    expires_at: datetime | None
    role: Role | None = Field(default=None, description="With `scope`, the limit of a narrow token.")
    scope: str | None = None


class IssuedToken(TokenView):
    token: str


class NewGrant(Body):
    """For a principal or a group. It replaces the role that they had in that scope."""

    principal: PrincipalName | None = None
    group: Label | None = None
    role: Role
    scope: str = Field(
        max_length=limits.PATH,
        description="`organization`, a resource's id or path, or `template:NAME` to let them publish.",
    )


class GrantView(Model):
    id: str
    principal: str | None
    group: str | None
    role: Role
    scope: str


class SubtreeUpdate(Body):
    approval: ApprovalChange = Field(default_factory=ApprovalChange)


class SettingsUpdate(SubtreeUpdate):
    drift: DriftChange = Field(default_factory=DriftChange)


class PlatformSettings(Model):
    approval: ApprovalRules
    drift: DriftSchedule


class SubtreeSettings(Model):
    approval: ApprovalRules
    own: ApprovalChange = Field(description="What is set on this resource itself.")


class AuditItem(Model):
    id: str
    time: datetime
    type: str
    actor: str
    subject: str
    resource: str | None
    sequence: int | None
    changes: dict[str, FieldChange]
    outcome: Outcome
    details: Facts


class AuditFilter(Model):
    resource: str | None = None
    ancestor: str | None = None
    actor: str | None = None
    type: str | None = None
    outcome: Outcome | None = None
    since: datetime | None = None
    until: datetime | None = None
    order: Literal["asc", "desc"] = "asc"
