from groundplan.domain.base.paging import Items
from groundplan.services.notifications import subscriptions
from groundplan.services.platform import platform
from groundplan.wire.notifications import CreatedSubscription, NewSubscription, SubscriptionView
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/subscriptions", 201, secret=True)
def create_subscription(body: NewSubscription) -> CreatedSubscription:
    """Have the events that you may read sent to a webhook, a Slack channel or a mail address"""
    return subscriptions.create(platform(), caller(), body)


@routes.get("/v1/subscriptions")
def list_subscriptions(limit: Limit = 50, cursor: Cursor = None) -> Items[SubscriptionView]:
    """List your subscriptions, or as an owner of the organization everybody's"""
    return subscriptions.page(platform(), caller(), limit, cursor)


@routes.get("/v1/subscriptions/<id>")
def read_subscription(id: str) -> SubscriptionView:
    """Read a subscription"""
    return subscriptions.read(platform(), caller(), id)


@routes.delete("/v1/subscriptions/<id>")
def delete_subscription(id: str) -> None:
    """Delete a subscription"""
    subscriptions.delete(platform(), caller(), id)
