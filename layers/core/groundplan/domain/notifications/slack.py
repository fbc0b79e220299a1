"""The organization's Slack app, and the clicks on its buttons."""

from datetime import datetime, timedelta

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.records import Record
from groundplan.domain.base.values import Sealed

APP = "app"
ACTIONS_PATH = "/slack/actions"


class SlackApp(Record):
    KIND = "slack"

    id: str = APP
    bot_token: Sealed
    signing_secret: Sealed
    api_url: str | None = None
    workspace: str


class Click(Record):
    """A click that has been dealt with. It is kept for as long as a queue could hand it over again."""

    KIND = "click"

    at: datetime = Field(default_factory=now)

    def discard_after(self) -> datetime:
        return self.at + timedelta(days=20)
