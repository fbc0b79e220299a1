"""The organization, its principals and their tokens."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import Field

from groundplan.domain.base.errors import Conflict, Forbidden
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Body
from groundplan.domain.base.records import Claim, Entry, Listing, Record
from groundplan.domain.identity.git_accounts import account_claim
from groundplan.domain.identity.roles import (
    ORGANIZATION,
    Grants,
    Role,
    granted,
    group_subject,
    includes,
    principal_subject,
)
from groundplan.domain.identity.token_limit import TokenLimit
from groundplan.domain.resources.drift import DriftSchedule
from groundplan.domain.runs.approval_rules import ApprovalRules

PRINCIPALS = Listing("principals")
MEMBERS = Listing("members")
TOKENS = Listing("tokens")


class Organization(Record):
    KIND = "organization"

    id: str = ORGANIZATION
    approval: ApprovalRules = Field(default_factory=ApprovalRules)
    drift: DriftSchedule = Field(default_factory=DriftSchedule)
    # By scope, when its last freeze is over. So a run looks for freezes only where there are any, and a new
    # freeze, which writes this record, cannot slip past the start of an apply, which relies on it.
    frozen_scopes: dict[str, datetime] = {}
    # The `LISTS_FORMAT` that all stored records have reached.
    lists_format: int = 0
    grants: Grants = {}


def name_claim(name: str) -> str:
    return f"principal:{name.lower()}"


def email_claim(email: str) -> str:
    return f"email:{email.lower()}"


def slack_claim(user: str) -> str:
    return f"slack:{user}"


class Trust(Body):
    """The identity tokens of a CI system that may be traded for a service principal's."""

    issuer: str = Field(
        pattern=r"^(https://[^\s/]+|http://(127\.0\.0\.1|localhost)(:\d+)?)(/\S*)?$", max_length=500
    )
    audience: str = Field(min_length=1, max_length=500)
    # All customers of a hosted CI system share its issuer, so what precedes a * must name a whole project.
    subject: str = Field(
        pattern=r"^([^*]+|[^*:]+:[^*:]+:[^*]*\*)$",
        max_length=500,
        description="Exact, or ending in `*` after the project, such as `repo:example/infra:*`.",
    )


class Principal(Record):
    """Its name is its id, and it is never deleted, so a name in the history always means the same one."""

    KIND = "principal"

    kind: Literal["person", "service"] = "person"
    email: str | None = None
    slack_user: str | None = None
    git_accounts: list[str] = []
    groups: list[str] = []
    # Who it is at the identity provider, and the groups named at the last sign-in, which lapse.
    identity: str | None = None
    sign_in_groups: list[str] = []
    sign_in_groups_until: datetime | None = None
    trusts: list[Trust] = []
    disabled: bool = False
    # Rises on disabling, so that tokens, links and votes stay dead if the principal is enabled again.
    epoch: int = 0
    created_at: datetime = Field(default_factory=now)

    @property
    def current_groups(self) -> list[str]:
        fresh = self.sign_in_groups_until is not None and self.sign_in_groups_until > now()
        return sorted({*self.groups, *(self.sign_in_groups if fresh else ())})

    @property
    def subjects(self) -> list[str]:
        return [] if self.disabled else [principal_subject(self.id), *map(group_subject, self.current_groups)]

    def entries(self) -> Iterator[Entry]:
        yield Entry(PRINCIPALS)
        for group in {*self.groups, *self.sign_in_groups}:
            yield Entry(MEMBERS.of(group))

    def claims(self) -> Iterator[Claim]:
        def taken(what: str) -> Conflict:
            return Conflict(f"Another principal already has {what}.", code="name_taken")

        yield Claim(name_claim(self.id), taken(f'the name "{self.id}"'))
        if self.email:
            yield Claim(email_claim(self.email), taken(f"the address {self.email}"))
        if self.slack_user:
            yield Claim(slack_claim(self.slack_user), taken(f"the Slack user {self.slack_user}"))
        for account in dict.fromkeys(self.git_accounts):
            yield Claim(account_claim(account), taken(f"the git account {account}"))
        if self.identity:
            yield Claim(f"identity:{self.identity}")


TokenKind = Literal["api", "session", "ci"]


class Token(Record):
    KIND = "token"

    principal: str
    epoch: int
    hash: str
    kind: TokenKind = "api"
    description: str = ""
    creator: str
    created_at: datetime = Field(default_factory=now)
    expires_at: datetime | None = None
    limit: TokenLimit | None = None

    def lives_for(self, principal: Principal) -> bool:
        expired = self.expires_at is not None and self.expires_at <= now()
        mine = (self.principal, self.epoch) == (principal.id, principal.epoch)
        return mine and not expired and not principal.disabled

    def entries(self) -> Iterator[Entry]:
        if self.kind == "api":
            yield Entry(TOKENS.of(self.principal))

    def discard_after(self) -> datetime | None:
        return None if self.kind == "api" else self.expires_at


@dataclass(frozen=True)
class Caller:
    """Who is asking, with the organization as it stood at that moment."""

    principal: Principal
    organization: Organization
    token: Token | None = None
    # That of their token, or of the token that started the work which is now done in their name.
    limit: TokenLimit | None = None
    # Those who wrote or merged the change that a connected repository's principal saves.
    co_authors: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.principal.id

    @property
    def authors(self) -> list[str]:
        """Whose change it is. None of them may approve it."""
        return [self.name, *self.co_authors]

    @cached_property
    def subjects(self) -> list[str]:
        return self.principal.subjects

    @cached_property
    def role(self) -> Role | None:
        """The role on the whole organization."""
        return self.capped(granted(self.organization.grants, self.subjects))

    def capped(self, held: Role | None, within: Container[str] = ()) -> Role | None:
        return self.limit.cap(held, within) if self.limit else held

    @property
    def subtree(self) -> str | None:
        """The id of the resource to whose subtree they are limited."""
        return self.limit.scope if self.limit and self.limit.scope != ORGANIZATION else None

    def covers(self, limit: TokenLimit | None) -> bool:
        """Whether something of their own that was made under this limit is within their reach."""
        return self.limit is None or self.limit.covers(limit)

    def advice(self, needed: Role, within: Container[str] = ()) -> str:
        """What to do about a role that they lack."""
        if includes(self.capped("owner", within), needed):
            return "Ask one of its owners."
        return "This token is a narrow one, and cannot do that."

    def has(self, role: Role) -> bool:
        return includes(self.role, role)

    def require(self, role: Role, to: str) -> None:
        if not self.has(role):
            raise Forbidden(f"You need the role {role} on the organization to {to}. {self.advice(role)}")
