"""Approving and rejecting a forecast. Every channel comes through here."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Forbidden, Refusal
from groundplan.domain.forecasts.ballot import ForecastVote
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.resources.actions import Action
from groundplan.domain.runs.run import Channel
from groundplan.services import access, known_secrets
from groundplan.services.batches import queries
from groundplan.services.batches.forecasts import votes
from groundplan.services.freezes import freezes
from groundplan.services.platform import Platform
from groundplan.wire.batches import BatchView

# The members whose secrets are masked in a comment. Each run masks its own as well.
_SECRETS_OF = 50


@retried
def decide(
    platform: Platform,
    caller: Caller,
    batch_id: str,
    action: Action,
    digest: str | None,
    comment: str | None = None,
    channel: Channel = "api",
    override: str | None = None,
) -> BatchView:
    """Casts one vote, which counts for each member that the caller could decide on by itself."""
    batch, role = queries.load(platform, caller, batch_id)
    ballot = votes.ballot_of(platform, batch)
    standing = votes.standing(platform, batch, ballot)
    if refusal := standing.obstacle(caller, action):
        if isinstance(refusal, Forbidden):
            readable = (each.lineage for each in standing.waiting if each.lineage.role(caller))
            refusal.denying(next((each.resource.id for each in readable), batch.scope or ORGANIZATION))
        raise refusal
    assert ballot and batch.forecast
    if digest not in (None, ballot.digest):
        raise Conflict("That is not the digest of this forecast. Read the batch again.", code="plan_mismatch")
    members = standing.members_for(caller, action)
    if comment or override:
        resources = (each.lineage.resource for each in list(standing.tallies.values())[:_SECRETS_OF])
        for lineage in access.lineages(platform, resources).values():
            secrets = known_secrets.around(platform, lineage)
            comment = comment and secrets.mask(comment)
            override = override and secrets.mask(override)
    events = []
    if action == "approve" and (
        frozen := votes.blocking_freezes(platform, standing, members, access.organization(platform))
    ):
        try:
            ballot.freeze_overrides.append(freezes.override(caller, frozen, override))
        except Refusal as refusal:
            raise refusal.denying(batch.scope or ORGANIZATION) from None
        events.append(batch.event("freeze.overridden", caller.name, comment=override))
    ballot.votes.append(
        ForecastVote(
            by=caller.name,
            epoch=caller.principal.epoch,
            decision="approved" if action == "approve" else "rejected",
            comment=comment,
            channel=channel,
            members=members,
        )
    )
    if action == "approve":
        batch.forecast.stage = "released"
    elif not (standing.is_released or standing.waiting):
        batch.forecast.stage = "closed"
    if batch.forecast.stage != "waiting":
        batch.forecast.recount = batch.is_held
        batch.move_to("running")
    decided = batch.event(
        "forecast.approved" if action == "approve" else "forecast.rejected", caller.name, comment=comment
    )
    with platform.store.transaction() as transaction:
        transaction.put(batch, ballot, *events, decided)
        transaction.afterwards(lambda: platform.workflow.signal(batch.id))
    return queries.view(platform, batch, caller, role)
