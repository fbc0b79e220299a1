"""A subscription's page says how it stands, and its deliveries can be found and retried."""

from datetime import timedelta

from groundplan.domain.notifications.deliveries import Delivery
from support.api import Api
from support.plain_forms import portal_of
from support.receiver import Receiver


def test_a_failing_subscription_says_so_until_a_retry_gets_through(memory):
    api = Api(memory)
    team, portal = api.create(api.template(None)), portal_of(api)
    with Receiver(200, 500) as hook:
        new = {"channel": "webhook", "target": hook.url, "types": ["resource.updated"]}
        id = api.post("subscriptions", new)["id"]
        here = f"/admin/subscriptions/{id}"
        api.edit(team, description="delivered")
        assert "Failing" not in portal("/admin/subscriptions").text
        api.edit(team, description="refused")
        postpone_retries(memory, api, id)

        assert api.get(f"subscriptions/{id}")["failing"]["cause"] == "HTTP 500"
        assert "Failing" in portal("/admin/subscriptions").text
        pending = portal(here).follow("Pending")
        assert "Deliveries are failing" in pending.text and "HTTP 200" not in pending.text
        assert pending.links[f"{team['template']}/{team['name']}"] == f"/resources/{team['id']}"
        assert "No delivery has this status" in pending.press("Retry now").text

    mended = portal(here)
    assert "are failing" not in mended.text and "UTC: HTTP 500" in mended.text
    retried, _ = api.all("deliveries", subscription=id, status="delivered")
    assert "this one is delivered" in api.post(f"deliveries/{retried['id']}/resend", status=409)["detail"]


def postpone_retries(memory, api, subscription):
    """The first retry is due within seconds, which a slow test could outlast."""
    store = memory.services.store
    for each in api.all("deliveries", subscription=subscription, status="pending"):
        delivery = store.must(Delivery, each["id"])
        delivery.due_at += timedelta(hours=1)
        store.save(delivery)
