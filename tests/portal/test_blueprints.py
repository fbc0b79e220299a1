"""From publishing a blueprint to promoting between two of its instances, in a browser."""

import pytest
from playwright.sync_api import expect

from support.api import unique
from support.browser import PHONE, press, serious_violations
from support.forecasts import Change
from support.plain_forms import MARKUP

DEFINITION = """description: "A shop. %s"
variables:
  size: {type: number, default: 2, title: Size}
  text: {type: string, default: hello}
resources:
  - {name: "${name}", template: %s}
  - name: ${name}-db
    template: %s
    parents: ["${name}"]
    variables: {size: "${var.size}", text: "${var.text}"}
"""


@pytest.fixture
def blueprint(portal, tree):
    name = unique()
    form = portal("/admin/blueprints/_new")
    faulty = form.press("Publish", name=name, version="1", definition=DEFINITION % (MARKUP, tree[0], "none"))
    assert "Line 7" in faulty.errors["definition"]
    assert faulty.press("Publish", definition=DEFINITION % (MARKUP, *tree)).status == 200
    return name


def test_a_blueprint_is_ordered_and_its_forecast_is_approved_once(api, page, visit, blueprint):
    instance = unique()
    page.goto("/catalogue")
    page.get_by_role("link", name=f"Details of {blueprint}").click()
    assert serious_violations(page) == []
    press(page, "Order an instance")
    page.get_by_label("Name", exact=True).fill(instance)
    page.get_by_role("textbox", name="size").fill("5")
    assert serious_violations(page) == []
    press(page, "Make the forecast")

    expect(page.get_by_role("button", name="Approve the forecast")).to_be_visible()
    expect(page.get_by_text("terraform_data.this").first).to_be_visible()
    assert serious_violations(page) == []
    phone = visit(api, viewport=PHONE)
    phone.goto(page.url)
    assert phone.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    change = Change.at(api, page.url)
    press(page, "Approve the forecast")
    expect(page.get_by_role("button", name="Approve the forecast")).to_have_count(0)

    change.rest("done")
    assert api.outputs(change.members()[f"{instance}-db"]["resource"])["stored"] == "hello:5"
    page.goto(f"/blueprints/{blueprint}")
    expect(page.get_by_role("link", name=f"/{instance}")).to_be_visible()


def test_a_chosen_value_is_promoted_through_a_forecast(api, portal, blueprint):
    def order(**variables):
        name = unique()
        change = Change(
            api, blueprint={"name": blueprint, "instance": name, "variables": variables}, forecast=True
        )
        change.approve(api)
        change.rest("done")
        return change.members()[name]["resource"], change.members()[f"{name}-db"]["resource"]

    (source, _), (target, database) = order(size=3, text=MARKUP), order(size=1, text="kept")

    compared = portal(f"/resources/{target}/promote?source={source}")
    assert MARKUP in compared.text
    forecast = Change.at(api, compared.press("Make the forecast", values=f"{database}.size").path)
    assert "input" in portal(f"/{forecast.path}/members/{database}").text
    portal(f"/{forecast.path}").press("Approve the forecast")

    forecast.rest("done")
    assert api.outputs(database)["stored"] == "kept:3"
