"""A decision that arrives without a token: by a mail's link, or by a click in Slack."""

from typing import Literal

from groundplan.domain.base.errors import Refusal
from groundplan.domain.batches.batch import Batch
from groundplan.domain.identity.principals import Caller
from groundplan.domain.runs.run import Channel
from groundplan.services.batches.forecasts import decisions as forecast_decisions
from groundplan.services.events import refusals
from groundplan.services.platform import Platform
from groundplan.services.runs import decisions

Choice = Literal["approve", "reject"]


def decide(
    platform: Platform,
    caller: Caller,
    choice: Choice,
    subject: str,
    digest: str,
    channel: Channel,
    comment: str | None = None,
) -> None:
    """`subject` is a run's id or a batch's. A refusal is audited, as the API does for its own."""
    try:
        if subject.startswith(f"{Batch.KIND}_"):
            forecast_decisions.decide(platform, caller, subject, choice, digest, comment, channel)
        elif choice == "approve":
            decisions.approve(platform, caller, subject, digest, comment, channel)
        else:
            decisions.reject(platform, caller, subject, digest, comment, channel)
    except Refusal as refusal:
        refusals.record(platform, caller, f"{choice} {subject} by {channel}", refusal)
        raise
