"""Where a git host sends its webhooks."""

from groundplan.domain.repositories.git_host import WEBHOOK_PATH
from groundplan.services.platform import platform
from groundplan.services.repositories import webhooks
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages("open")


@pages.post(WEBHOOK_PATH.format("<name>"))
def webhook(request: Request, name: str) -> Reply:
    webhooks.receive(platform(), name, request.headers, request.body)
    return Reply(status=202, content_type="text/plain")
