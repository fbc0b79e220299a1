from groundplan.domain.base.paging import Items
from groundplan.domain.notifications.deliveries import DeliveryStatus
from groundplan.services.notifications import deliveries
from groundplan.services.platform import platform
from groundplan.wire.notifications import DeliveryView
from groundplan_functions.api.routing import Cursor, Limit, Routes, Text, caller

routes = Routes()


@routes.get("/v1/deliveries")
def list_deliveries(
    subscription: Text = None,
    run: Text = None,
    status: DeliveryStatus | None = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Items[DeliveryView]:
    """List what was sent for a subscription, or to a run's approvers, newest first"""
    return deliveries.page(platform(), caller(), subscription, run, limit, cursor, status)


@routes.post("/v1/deliveries/<id>/resend", 202)
def resend_delivery(id: str) -> DeliveryView:
    """Try a delivery again now, if it has failed or waits for a retry"""
    return deliveries.resend(platform(), caller(), id)
