"""One record that cannot be read is reported, and holds up no other."""

from datetime import timedelta

import pytest

from groundplan.domain.base.ids import now
from support.failures import SPOILS, plant_event, spoil, sweep_until
from support.platform import LocalPlatform, eventually


@pytest.fixture(autouse=True)
def calm():
    """No fault is injected here."""


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    """Its own, since the records stay damaged."""
    with LocalPlatform(tmp_path_factory.mktemp("unreadable") / "data") as running:
        yield running


def dead_letter_about(api, id):
    return next((each for each in api.all("dead-letters") if id in each["about"]), None)


def mail_for(api, resource):
    new = {"channel": "email", "target": "team@example.com", "scope": resource["id"]}
    return api.post("subscriptions", new)["id"]


def delivered(api, subscription):
    found = api.all("deliveries", subscription=subscription)
    return {each["type"].removeprefix("groundplan.") for each in found if each["status"] == "delivered"}


@pytest.mark.parametrize("how", SPOILS)
def test_an_unreadable_event_is_set_aside_and_later_ones_flow(api, platform, how):
    team = api.create(api.template(None))
    subscription = mail_for(api, team)
    event, mend = plant_event(platform, how, resource=team["id"], sequence=999)
    api.edit(team, description="After it")

    eventually(lambda: "resource.updated" in delivered(api, subscription), "the later event", 60)
    dead_letter = dead_letter_about(api, event)
    assert dead_letter["kind"] == "stream"
    finding = next(each for each in api.get("doctor")["findings"] if each["check"] == "dead letters")
    assert finding["status"] == "failed" and event in finding["detail"]
    assert api.all("audit", resource=team["id"])

    mend()
    api.post(f"dead-letters/{dead_letter['id']}/resend")
    eventually(lambda: "draft.discarded" in delivered(api, subscription), "the mended event")


def test_an_unreadable_subscription_stops_no_other(api, platform):
    team = api.create(api.template(None))
    damaged, sound = mail_for(api, team), mail_for(api, team)
    spoil(platform, "subscription", damaged, "damaged")
    api.edit(team, description="After it")
    eventually(lambda: "resource.updated" in delivered(api, sound), "the other's delivery", 60)
    assert dead_letter_about(api, damaged)


def test_the_sweep_reports_an_unreadable_resource_and_attends_to_the_next(api, platform, echo):
    soon = (now() + timedelta(hours=1)).isoformat()
    damaged = api.create(echo, expires_at=soon)
    spoil(platform, "resource", damaged["id"], "newer")
    sound = api.create(echo, expires_at=soon)
    sweep_until(platform, lambda: api.all("audit", resource=sound["id"], type="resource.expiring"))
    assert "newer Groundplan" in dead_letter_about(api, damaged["id"])["about"]
    assert api.get(f"resources/{damaged['id']}", 503)["code"] == "newer_format"
