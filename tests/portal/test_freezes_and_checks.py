"""Setting a check and a freeze, and meeting both on a run's page."""

from playwright.sync_api import expect

from support.api import unique
from support.browser import PHONE, press, serious_violations
from support.plain_forms import MARKUP


def fill(page, **typed):
    for name, text in typed.items():
        page.locator(f"[name={name}]").fill(text)


def test_a_run_shows_a_checks_output_and_an_owner_overrides_a_freeze(api, page, echo):
    resource, name = api.create(echo), unique("check")

    def look_at(what):
        assert serious_violations(page) == [], what
        assert page.locator("main img").count() == 0

    page.goto(f"/admin/checks/_new?scope={resource['id']}")
    fill(page, name=name, command="sh -c 'unclosed")
    press(page, "Save")
    expect(page.get_by_text("No closing quotation").last).to_be_visible()
    fill(page, command="sh -c 'echo \"<img src=x>\"; exit 1'")
    press(page, "Save")
    look_at("checks")
    assert api.get(f"checks/{name}")["scope"] == resource["id"]

    page.goto(f"/admin/freezes/_new?scope={resource['id']}")
    fill(page, reason=MARKUP, to="Mon 08:00", **{"from": "Friday"})
    press(page, "Set the freeze")
    expect(page.get_by_text("Give a day and a time").last).to_be_visible()
    fill(page, to="", ends_at="2999-01-01T00:00", **{"from": ""})
    press(page, "Set the freeze")
    look_at("freezes")

    run = api.plan(resource)
    page.set_viewport_size(PHONE)
    page.goto(f"/runs/{run['id']}")
    expect(page.get_by_text(f"The check {name} fails.")).to_be_visible()
    assert page.locator("#approve").count() == 0
    look_at("run")
    fill(page, override="The shop is down")
    press(page, "Override the freeze")
    press(page, "Approve and apply")
    api.wait(run, "done")
    page.goto(f"/costs?root={resource['id']}")
    look_at("costs")
