"""A decision that arrives without a token: by a mail's link, or by a click in Slack."""

from typing import Literal

from groundplan.domain.base.errors import Refusal
from groundplan.domain.identity.principals import Caller
from groundplan.domain.runs.run import Channel
from groundplan.services.events import refusals
from groundplan.services.platform import Platform
from groundplan.services.runs import decisions

Choice = Literal["approve", "reject"]


def decide(
    platform: Platform,
    caller: Caller,
    choice: Choice,
    run: str,
    digest: str,
    channel: Channel,
    comment: str | None = None,
) -> None:
    """A refusal is audited, as the API does for its own."""
    try:
        if choice == "approve":
            decisions.approve(platform, caller, run, digest, comment, channel)
        else:
            decisions.reject(platform, caller, run, digest, comment, channel)
    except Refusal as refusal:
        refusals.record(platform, caller, f"{choice} {run} by {channel}", refusal)
        raise
