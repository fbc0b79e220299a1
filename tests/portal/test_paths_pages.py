"""Paths, repeated names and the remote state's block, in the browser."""

from playwright.sync_api import expect

from support.api import ECHO
from support.browser import press, serious_violations


def test_namesakes_are_told_apart_by_their_paths(api, page):
    team = api.template(None)
    environment = api.template(None, [team])
    app = api.template(ECHO, [environment])
    page.goto(f"/admin/templates/{environment}/edit")
    page.get_by_label("Names of its resources").select_option("per_parent")
    press(page, "Save")
    expect(page.get_by_text("The template is saved.")).to_be_visible()
    first, second = (api.create(environment, api.create(team), name="dev")["path"] for _ in range(2))

    page.goto(f"/catalogue/{app}/new?parents={second}")
    choice = page.get_by_label(f"Parent {environment}")
    expect(choice).to_contain_text(first)
    expect(choice.locator("option:checked")).to_have_text(second)

    resource = api.provisioned(app, second)
    page.goto(f"/resources?q={resource['path']}")
    expect(page.get_by_label("Results")).to_contain_text(second)
    page.get_by_role("link", name=resource["name"]).click()
    page.get_by_text("Read them from plain OpenTofu").click()
    expect(page.get_by_text(f"/v1/resources/{resource['id']}/remote-state")).to_be_visible()
    assert serious_violations(page) == []
