"""Subscriptions, their deliveries, the Slack app and dead letters."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Model
from groundplan.domain.events.dead_letters import DeadLetterKind
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.notifications.deliveries import Attempt, DeliveryStatus, Medium
from groundplan.domain.notifications.subscriptions import Failing

_Secret = Annotated[str, Field(pattern=r"^[!-~]+$", max_length=500)]


class NewSubscription(Body):
    channel: Medium
    target: str = Field(max_length=2000, description="A URL, a Slack channel, or a mail address.")
    scope: str | None = Field(
        default=ORGANIZATION,
        max_length=limits.PATH,
        description="`organization`, or a resource and all below it.",
    )
    types: list[Annotated[str, Field(max_length=100)]] | None = Field(
        default=None, max_length=100, description="Event types, in which `*` is anything. By default all."
    )


class SubscriptionView(Model):
    id: str
    principal: str
    channel: Medium
    target: str
    scope: str
    types: list[str]
    ended: str | None = Field(description="Why nothing more is sent.")
    failing: Failing | None = Field(default=None, description="Set while the latest attempt has failed.")
    created_at: datetime


class CreatedSubscription(SubscriptionView):
    secret: str | None = Field(description="What a webhook is signed with. It is shown this once.")


class DeliveryView(Model):
    id: str
    channel: Medium
    principal: str | None = Field(description="The subscriber, or the approver who was asked.")
    event: str | None
    type: str | None
    status: DeliveryStatus
    attempts: list[Attempt] = Field(description="The last 20.")
    next_attempt_at: datetime | None
    created_at: datetime


class SlackCredentials(Body):
    bot_token: _Secret
    signing_secret: _Secret
    api_url: str | None = Field(default=None, max_length=300, description="A stand-in, in local mode only.")


class SlackView(Model):
    connected: bool
    workspace: str | None
    manifest: dict[str, object] = Field(description="What to create the app from in Slack.")


class DeadLetterView(Model):
    id: str
    kind: DeadLetterKind
    about: str
    failed_at: datetime
