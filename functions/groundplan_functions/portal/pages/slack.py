"""Where Slack sends the clicks on its buttons."""

from groundplan.domain.notifications.slack import ACTIONS_PATH
from groundplan.services.notifications import slack_actions
from groundplan.services.platform import platform
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages("open")


@pages.post(ACTIONS_PATH)
def click(request: Request) -> Reply:
    timestamp = request.headers.get("x-slack-request-timestamp", "")
    slack_actions.receive(platform(), request.body, timestamp, request.headers.get("x-slack-signature", ""))
    return Reply(content_type="text/plain")
