import pytest
from playwright.sync_api import expect

from groundplan_functions.portal.branches import SIBLINGS_AT_FIRST
from support.api import Api, unique
from support.browser import PHONE, press, serious_violations

MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def team(platform):
    """Two environments, of which `prod` holds more resources than are shown at first."""
    api = Api(platform)
    top = api.template(None)
    stage = api.template(None, parents=[top])
    part = api.template(None, parents=[stage])
    team = api.create(top)
    dev, prod = (api.create(stage, team, name=name) for name in ("dev", "prod"))
    api.create(part, dev, name=MARKUP)
    api.create(part, prod, name="a-billing-db", labels=["PCI"])
    for number in range(SIBLINGS_AT_FIRST + 1):
        api.create(part, prod, name=f"part-{number:02}")
    return team


def test_the_tree_opens_folded_and_is_unfolded_and_filtered_by_keyboard(page, team):
    page.goto(f"/tree?root={team['id']}")
    names, focused = page.locator(".tree .name:visible"), page.locator(":focus")
    expect(names).to_have_text([team["name"], "dev", "prod"])
    expect(page.locator(".tree-row", has_text="prod")).to_contain_text("27 resources")

    for key in ("f", "ArrowDown", "End", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(focused).to_have_text("a-billing-db")
    expect(names).to_have_count(3 + SIBLINGS_AT_FIRST)
    page.keyboard.press("End")
    expect(focused).to_have_text("2 more")
    assert serious_violations(page) == []
    page.reload()
    expect(names).to_have_count(3 + SIBLINGS_AT_FIRST)
    names.last.focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(names).to_have_count(3)

    page.keyboard.press("f")
    page.keyboard.type("Prod pci")
    expect(names).to_have_text([team["name"], "prod", "a-billing-db"])
    expect(page.locator("#tree-count")).to_have_text("1 of 31 resources")
    assert page.url.endswith(f"root={team['id']}&q=Prod+pci")
    page.keyboard.type(" none")
    press(page, "Clear the filter")

    page.set_viewport_size(PHONE)
    press(page, "Unfold all")
    expect(names).to_have_count(31)
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_branch_counts_what_needs_attention_and_the_filter_keeps_only_that(api, portal, tree):
    team = api.create(tree[0])
    waiting, quiet = (api.create(tree[1], team, name=unique(), version="1") for _ in range(2))
    api.plan(waiting)

    def shown(choice):
        return portal(f"/tree?root={team['id']}&show={choice}")

    assert "1 waiting for approval" in shown("").text
    for choice in ("attention", "waiting"):
        assert waiting["name"] in shown(choice).links and quiet["name"] not in shown(choice).links
    assert "Nothing matches" in shown("failed").text
    assert quiet["name"] in shown("unheard-of").links
