"""What takes the pages' script: uploads, waiting for a check, exports and manifests."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.api import ECHO, archive, unique
from support.browser import PHONE, press, serious_violations, signed_in


@pytest.fixture
def page(browser, api):
    page = signed_in(browser, api)
    yield page
    page.context.close()
    # Chromium logs each refusal of a form by itself.
    assert [text for text in page.complaints if "status of 4" not in text] == []


def file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def test_an_archive_is_imported_with_its_live_log_and_a_refusal_keeps_the_file(api, page):
    name = unique()
    api.post("templates", {"name": name})
    page.goto(f"/admin/templates/{name}/import")
    page.get_by_label("Version", exact=True).fill("not a label")
    page.get_by_label("An archive").check()
    page.get_by_label("Archive", exact=True).set_input_files(file("echo.tar.gz", archive(ECHO)))
    press(page, "Import")
    expect(page.locator("[aria-invalid=true]")).to_be_focused()
    page.get_by_label("Version", exact=True).fill("1.0")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="2 variables")).to_be_visible()
    page.locator("details:has(.log)").evaluate("details => details.open = true")
    logged = api.get(f"templates/{name}/versions/1.0/logs")["text"]
    expect(page.locator(".log")).to_contain_text(logged.strip().splitlines()[-1])
    assert serious_violations(page) == []
    press(page, "Delete")
    expect(page.get_by_text("No versions yet")).to_be_visible()


def test_a_secret_that_was_typed_outlasts_a_refusal(api, page):
    name = unique()
    page.goto("/admin/integrations/_new?kind=registry")
    for label, text in (("Name", name), ("Host", "https://example.com"), ("Token", "hidden")):
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Create the integration")
    expect(page.get_by_label("Host")).to_have_attribute("aria-invalid", "true")
    assert serious_violations(page) == []
    page.get_by_label("Host").fill("modules.example.com")
    press(page, "Create the integration")
    expect(page.get_by_role("status")).to_have_text("The integration is saved.")
    assert api.get(f"integrations/{name}")["secrets"] == {"token": None}


def test_a_policy_is_saved_only_without_a_fault_and_can_be_tried_first(api, page, echo):
    name, resource = unique(), api.create(echo)
    run = api.run(resource, "dry_run")
    page.goto(f"/admin/policies/_new?run={run['id']}&scope={resource['id']}")
    page.get_by_label("Name").fill(name)
    press(page, "Try it")
    expect(page.get_by_role("alert")).to_contain_text("Give the resource the tag owner.")
    page.get_by_label("Rego").fill('package groundplan\n\nwarn contains "x" if nosuch(1)\n')
    press(page, "Check and save")
    expect(page.locator("#faulty")).to_have_text('Line 3: warn contains "x" if nosuch(1)')
    api.get(f"policies/{name}", 404)
    page.get_by_label("Rego").fill('package groundplan\n\nwarn contains "x" if true\n')
    press(page, "Check and save")
    page.wait_for_url("/admin/policies")
    assert api.get(f"policies/{name}")["scope"] == resource["id"]
    page.goto(f"/admin/policies/{name}")
    press(page, "Delete")
    page.wait_for_url("/admin/policies")
    api.get(f"policies/{name}", 404)


def test_a_spreadsheet_is_previewed_and_then_adopted(api, page, tree):
    team = api.create(tree[0])
    old = api.provisioned(tree[1], team, version="1")
    api.post(f"resources/{old['id']}/release")
    top, name = unique(), unique("café")
    rows = [
        "Name;Template;Version;Parents;Storage Path",
        f"{name};{tree[1]};1;{top};{old['storage_path']}",
        f"{top};{tree[0]};;;",
        f"lost;{tree[1]};1;{top};{unique()}.tfstate",
    ]
    page.goto("/admin/adopt")
    page.get_by_label("Or paste it").fill("\n".join([*rows, "nameless"]))
    press(page, "Preview")
    expect(page.locator(".error")).to_contain_text("Line 5, template: It is required.")
    page.get_by_label("File").set_input_files(file("estate.csv", "\r\n".join(rows).encode("cp1252")))
    expect(page.get_by_label("Or paste it")).to_have_value("\n".join(rows))
    press(page, "Preview")
    expect(page.locator("#results [role=alert]")).to_contain_text("Error: 1 · Ready: 2")
    assert api.all("resources", q=top) == []
    press(page, "Adopt")
    expect(page.get_by_text("It has stopped.")).to_be_visible()
    expect(page.get_by_role("row", name=name)).to_contain_text("No changes")
    expect(page.get_by_role("row", name="lost")).to_contain_text("There is no state")
    assert [each["state"] for each in api.all("resources", q=name)] == ["provisioned"]
    assert serious_violations(page) == []


def test_the_audit_log_is_saved_as_one_file(api, page):
    actor = api.person("admin")
    actor.post("templates", {"name": unique()})
    page.goto("/admin/audit")
    page.get_by_label("Who").fill(actor.name)
    page.keyboard.press("Enter")
    page.wait_for_url(f"/admin/audit?actor={actor.name}")
    with page.expect_download() as download:
        press(page, "Export as JSON Lines")
    lines = Path(download.value.path()).read_text().splitlines()
    assert list(map(json.loads, lines)) == api.all("audit", actor=actor.name) != []


def test_the_main_pages_fit_a_phone_and_are_accessible_in_the_dark(api, page, tree):
    resource = api.create(tree[1], api.create(tree[0]))
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    paths = [
        f"/admin/{each}" for each in (f"templates/{tree[1]}", "policies/_new", "grants", "settings", "audit")
    ]
    for path in [*paths, f"/batches/upgrade?template={tree[1]}", f"/resources/{resource['id']}/repair"]:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert serious_violations(page) == [], path
