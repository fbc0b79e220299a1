"""Who may decide on a batch's forecast now, and for which members their decision counts."""

from dataclasses import dataclass

from groundplan.domain.base.errors import Conflict, Forbidden, Refusal
from groundplan.domain.base.ids import now
from groundplan.domain.batches.batch import Batch
from groundplan.domain.forecasts.ballot import Tally
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.actions import Action


@dataclass
class Standing:
    batch: Batch
    # By key, of all members.
    tallies: dict[str, Tally]

    @property
    def waiting(self) -> list[Tally]:
        return [each for each in self.tallies.values() if each.is_waiting] if self.batch.is_undecided else []

    @property
    def is_released(self) -> bool:
        return self.batch.forecast is not None and self.batch.forecast.stage == "released"

    @property
    def has_expired(self) -> bool:
        """Nobody has approved anything, and it is too late for that."""
        progress = self.batch.forecast
        if progress is None or self.is_released or self.waiting:
            return False
        unapproved = (each for each in self.tallies.values() if each.lacks_votes and not each.rejection)
        is_overdue = progress.expires_at is not None and progress.expires_at <= now()
        return is_overdue or any(each.has_expired for each in unapproved)

    def members_for(self, caller: Caller, action: Action) -> list[str]:
        """An approval also counts for members that need none today, in case their turn finds otherwise."""
        return [
            key
            for key, tally in self.tallies.items()
            if tally.is_open
            and not (tally.rejection or tally.obstacle(caller, action))
            and (tally.forecast.may_change if action == "reject" else tally.may_be_approved)
        ]

    def obstacle(self, caller: Caller, action: Action) -> Refusal | None:
        batch = self.batch
        if batch.forecast is None or batch.dry_run:
            return Conflict(f"The {batch.kind} has no forecast to decide on.", code="not_awaiting_approval")
        if batch.forecast.digest is None and not batch.ended:
            return Conflict("The forecast is not ready yet.", code="not_awaiting_approval")
        if self.has_expired:
            return Conflict(
                "The forecast expired before it was approved. Start anew.", code="approval_expired"
            )
        is_settled = self.is_released and not (self.waiting if action == "approve" else self._undecided())
        if not batch.is_undecided or is_settled:
            return Conflict("The forecast no longer waits for a decision.", code="not_awaiting_approval")
        if action == "approve" and not self.waiting and batch.is_requested_by(caller):
            # No member takes votes, so this only starts runs that the requester could have started anyway.
            return None
        tallies = self.waiting if action == "approve" and self.waiting else self._undecided()
        refusals = [tally.obstacle(caller, action) for tally in tallies]
        if action == "approve" and not self.waiting and any(refusals):
            return Forbidden(
                "It needs no approval, so only its requester or an owner of all of it can start it."
            )
        if None in refusals:
            return None
        lacks_role = Forbidden(
            f"You own none of the resources that wait, so you cannot {action} the forecast."
        )
        return next((each for each in refusals if each and each.code != lacks_role.code), lacks_role)

    def _undecided(self) -> list[Tally]:
        return [
            each
            for each in self.tallies.values()
            if each.is_open and each.forecast.may_change and not each.rejection
        ]
