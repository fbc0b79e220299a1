import re

import pytest
from playwright.sync_api import expect

from support.api import Api, unique
from support.browser import PHONE, chromium, press, serious_violations, signed_in
from support.platform import eventually

MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def resource(platform, shapes):
    keys = [MARKUP, *map(str, range(70))]
    return Api(platform).provisioned(shapes, name=unique(MARKUP), variables={"keys": keys})


@pytest.fixture
def page(browser, api):
    page = signed_in(browser, api)
    yield page
    page.context.close()
    assert page.complaints == []


def test_a_large_graph_unfolds_and_hover_shows_an_object_with_its_markup_as_text(page, api, resource):
    page.goto(f"/resources/{resource['id']}/graph")
    expect(page.locator(".node")).to_have_count(3)
    assert serious_violations(page) == []
    page.locator(".node", has_text="base").hover()
    expect(page.locator(".about:visible")).to_contain_text(re.compile(r"Needed by.*and 65 more", re.DOTALL))
    page.get_by_role("link", name="Unfold 71 objects").click()
    expect(page.locator(".node")).to_have_count(73)

    press(page, "Fit")
    box = page.locator(".node", has_text=MARKUP)
    box.hover()
    node = next(one for one in api.get(f"resources/{resource['id']}/graph")["nodes"] if MARKUP in one["id"])
    about = page.locator(".about:visible")
    for text in ("terraform_data", "custom", "applied", node["urn"], "Cloud id"):
        expect(about).to_contain_text(text)
    expect(about).to_contain_text(re.compile(r"Depends on\s*terraform_data base"))
    page.locator(".node", has_text="base").hover()
    expect(about).to_contain_text(re.compile(r"Needed by.*and 65 more", re.DOTALL))
    assert page.locator("main img").count() == 0

    box.click()
    press(page, "Who made it?")
    expect(page.get_by_role("link", name=resource["path"])).to_be_visible()
    assert (page.locator("main img").count(), serious_violations(page)) == (0, [])


def test_a_plans_graph_works_by_keyboard_and_mouse(page, resource):
    page.goto(f"/runs/{resource['last_run']}/graph")
    expect(page.locator(".graph header")).to_contain_text("73 to add")
    page.get_by_role("group", name="Graph", exact=True).focus()
    page.keyboard.press("Tab")
    expect(page.locator(".about:visible")).to_contain_text("to add")
    page.keyboard.press("Escape")
    expect(page.locator(".about:visible")).to_have_count(0)

    face = page.locator(".face").first
    before = face.bounding_box()
    page.keyboard.press("ArrowLeft")
    assert face.bounding_box()["x"] == pytest.approx(before["x"] + 60, abs=3)
    page.mouse.move(before["x"] + 80, before["y"] + 20)
    page.mouse.down()
    page.mouse.move(before["x"] + 80, before["y"] + 70)
    page.mouse.up()
    assert face.bounding_box()["y"] == pytest.approx(before["y"] + 50, abs=3)
    page.keyboard.press("+")
    assert face.bounding_box()["width"] > before["width"] * 1.2


def test_on_a_phone_a_tap_shows_a_resource_of_a_subtree_and_a_pinch_zooms(browser, api, resource):
    page = signed_in(browser, api, viewport=PHONE, has_touch=True)
    page.goto(f"/resources/{resource['id']}/graph?subtree=1")
    box = page.locator(".node.resource")
    box.tap()
    expect(page.locator(".about:visible")).to_contain_text(resource["template"])
    page.keyboard.press("Escape")

    before = box.bounding_box()
    touches = page.context.new_cdp_session(page)
    for type, apart in (("touchStart", 20), ("touchMove", 60), ("touchMove", 100)):
        points = [{"x": 190 + side * apart, "y": before["y"] + 10, "id": side + 1} for side in (-1, 1)]
        touches.send("Input.dispatchTouchEvent", {"type": type, "touchPoints": points})
    eventually(lambda: box.bounding_box()["width"] > before["width"] * 2, "the zoom")
    assert (page.evaluate("document.documentElement.scrollWidth"), page.complaints) == (PHONE["width"], [])
    page.context.close()


def test_a_team_opens_fitted_with_like_siblings_folded_and_an_unfolded_one_can_be_read(page, api):
    top = api.template(None)
    stage = api.template(None, parents=[top])
    part, team = api.template(None, parents=[stage]), api.create(top)
    for name, size in (("dev", 2), ("prod", 20)):
        environment = api.create(stage, team, name=name)
        for _ in range(size):
            api.create(part, environment)
    outside = """() => {
        const stage = document.querySelector(".stage").getBoundingClientRect();
        return [...document.querySelectorAll(".face")]
            .map((face) => face.getBoundingClientRect())
            .filter(({ left, right, top, bottom }) =>
                left < stage.left || right > stage.right || top < stage.top || bottom > stage.bottom).length;
    }"""
    page.set_viewport_size(PHONE)
    page.goto(f"/resources/{team['id']}/graph")
    expect(page.locator(".world[transform] .node")).to_have_count(6)
    assert page.evaluate(outside) == 0

    page.get_by_role("link", name="Unfold 20 × ").click()
    expect(page.locator(".world[transform] .fresh")).to_have_count(20)
    assert page.locator(".fresh .face").first.bounding_box()["width"] > 160
    press(page, "Fit")
    assert page.evaluate(outside) == 0
