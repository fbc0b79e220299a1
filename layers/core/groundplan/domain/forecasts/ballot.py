"""The decisions on a batch's forecast, and what they come to for one member."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from pydantic import Field

from groundplan.domain.base.errors import Conflict, Forbidden, Refusal
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import Record
from groundplan.domain.forecasts.forecast import Forecast, expiry
from groundplan.domain.freezes import FreezeOverride
from groundplan.domain.identity.principals import Caller, Organization, Principal
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.approval_rules import ApprovalRules
from groundplan.domain.runs.run import Channel, Verdict


class ForecastVote(Model):
    by: str
    epoch: int
    decision: Verdict
    comment: str | None = None
    channel: Channel = "api"
    at: datetime = Field(default_factory=now)
    # The keys of the members that the voter could decide on at the time. A role gained later adds none.
    members: list[str]


class Ballot(Record):
    """It has its batch's id. It is made when the forecast is ready."""

    KIND = "ballot"

    digest: str
    ready_at: datetime = Field(default_factory=now)
    votes: list[ForecastVote] = []
    # They count for each member whose plan stays within its forecast.
    freeze_overrides: list[FreezeOverride] = []

    def votes_on(self, key: str, decision: Verdict) -> list[ForecastVote]:
        return [vote for vote in self.votes if vote.decision == decision and key in vote.members]


@dataclass
class Tally:
    """How one member stands, by today's roles and settings."""

    ballot: Ballot
    forecast: Forecast
    lineage: Lineage
    organization: Organization
    # At least all who have voted.
    voters: Mapping[str, Principal]
    # Whether its run is yet to start.
    is_open: bool = True

    @cached_property
    def rules(self) -> ApprovalRules:
        return self.lineage.approval(self.organization)

    @cached_property
    def why_asked_again(self) -> str | None:
        if self.is_open and self.forecast.is_edited(self.lineage.resource.proposed):
            return "It was edited after the forecast."
        return self.forecast.why_asked_again(self.rules)

    @property
    def takes_votes(self) -> bool:
        """If not, it needs no person, or its own run will ask for one."""
        return self.forecast.needs_approval(self.rules) and self.why_asked_again is None

    @property
    def may_be_approved(self) -> bool:
        return self.forecast.plan is not None and self.why_asked_again is None and not self.has_expired

    @property
    def has_expired(self) -> bool:
        return expiry(self.ballot.ready_at, self.rules) <= now()

    @property
    def rejection(self) -> ForecastVote | None:
        return next(iter(self.ballot.votes_on(self.forecast.key, "rejected")), None)

    @cached_property
    def approvals(self) -> list[ForecastVote]:
        """Those that their voters could still give."""
        return [
            vote
            for vote in self.ballot.votes_on(self.forecast.key, "approved")
            if vote.epoch == self.voters[vote.by].epoch
            and not self._obstacle(Caller(self.voters[vote.by], self.organization), "approve")
        ]

    @property
    def lacks_votes(self) -> bool:
        return self.takes_votes and len(self.approvals) < self.rules.approvers

    @property
    def is_waiting(self) -> bool:
        return self.is_open and self.lacks_votes and not (self.rejection or self.has_expired)

    def obstacle(self, caller: Caller, action: actions.Action) -> Refusal | None:
        """What keeps the caller from approving or rejecting this member now."""
        if refusal := self._obstacle(caller, action):
            return refusal
        if action == "approve" and any(vote.by == caller.name for vote in self.approvals):
            return Conflict(
                "You have approved this forecast already; it waits for others.", code="already_approved"
            )
        return None

    def _obstacle(self, caller: Caller, action: actions.Action) -> Refusal | None:
        if not self.lineage.allows(caller, actions.TRANSITIONS[action].role):
            return Forbidden(f"Only an owner of a resource can {action} its part of a forecast.")
        return actions.voter_obstacle(caller, action, self.forecast.requesters, self.rules)
