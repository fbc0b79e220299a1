"""A developer's and an approver's day, without a mouse."""

import csv
import re
from html import unescape
from pathlib import Path

from playwright.sync_api import expect

from support.api import ECHO, unique
from support.browser import PHONE, serious_violations

_MOST_STOPS = 80


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(_MOST_STOPS):
        page.keyboard.press("Tab")
        if target.evaluate("each => each === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {target}.")


def choose(page, name, role="link"):
    """Looks the page over, and leaves it by that link or button."""
    assert serious_violations(page) == [], page.url
    tab_to(page, page.get_by_role(role, name=name).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def search(page, text, *keys):
    page.keyboard.press("Control+k")
    page.keyboard.type(text)
    expect(page.locator(".find .found a").first).to_be_visible()
    assert serious_violations(page) == []
    for key in keys:
        page.keyboard.press(key)
        expect(page.locator(".find .found a:focus")).to_have_count(1)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_developer_asks_and_an_approver_decides_by_keyboard_alone(api, visit):
    top, word = api.template(None), unique("ledger").replace("-", "")
    team, template = api.create(top), api.template(ECHO, [top])
    developer, approver = visit(api.person("create", team)), visit(api.person("owner", team), viewport=PHONE)

    search(developer, template)
    choose(developer, "Use this template")
    tab_to(developer, developer.get_by_label("Name", exact=True))
    developer.keyboard.type(f"retail-{word}-db")
    choose(developer, "Create and plan", "button")
    expect(developer.get_by_text("It waits for an owner's approval.")).to_be_visible()

    tab_to(approver, approver.get_by_role("button", name="Menu"))
    approver.keyboard.press("Enter")
    choose(approver, "Home")
    choose(approver, f"Review retail-{word}-db")
    tab_to(approver, approver.get_by_label("Comment"))
    approver.keyboard.type("=1+1 is fine")
    choose(approver, "Approve and apply", "button")
    expect(approver.get_by_text("The plan below is what was done.")).to_be_visible()

    choose(developer, "Home")
    expect(developer.locator("section", has_text="Your requests")).to_contain_text("Done")
    search(developer, word.upper(), "ArrowDown")
    expect(developer.get_by_role("heading", level=1)).to_have_text(f"retail-{word}-db")
    choose(developer, team["name"])
    expect(developer.get_by_role("region", name="All below it")).to_contain_text("of 1 healthy")
    choose(developer, "Objects below it")
    [made, *_] = api.all("objects", ancestor=team["id"])
    search(developer, made["provider_id"].upper())
    expect(developer.get_by_role("link", name=made["resource_path"])).to_be_visible()

    choose(developer, "Runs")
    assert serious_violations(developer) == []
    tab_to(developer, developer.get_by_role("link", name="Export CSV"))
    with developer.expect_download() as download:
        developer.keyboard.press("Enter")
    [row] = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert (row["resource"], row["status"]) == (made["resource_path"], "done")


def test_a_sorted_list_pages_both_ways(api, portal):
    template = api.template(None)
    for number in range(101):
        api.create(template, name=f"n{number:03d}")

    def follow(page, relation):
        return portal(unescape(re.search(rf'rel="{relation}" href="([^"]+)"', page.html)[1]))

    first = portal(f"/resources?template={template}&sort=-name")
    third = follow(follow(first, "next"), "next")
    assert "n000" in third.text and "n001" not in third.text
    second = follow(third, "prev")
    assert "n050" in second.text and "n051" not in second.text
    assert "n100" in follow(second, "prev").text
