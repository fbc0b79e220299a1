"""An open page follows what happens, or says that it cannot."""

from playwright.sync_api import expect

from support.browser import press
from support.receiver import Receiver


def test_the_draft_tab_follows_edits_and_says_when_it_cannot(api, page, echo):
    resource = api.provisioned(echo)
    api.edit(resource, variables={"text": "first"})
    page.goto(f"/resources/{resource['id']}/draft")
    page.route("**/draft", lambda route: route.fulfill(status=429))
    api.edit(resource, variables={"text": "second"})
    expect(page.get_by_role("alert")).to_contain_text("has not been up to date since")
    page.unroute("**/draft")
    expect(page.locator("#draft")).to_contain_text("second")
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Submit the draft")
    page.wait_for_url("**/runs/run_*")


def test_a_new_webhooks_page_shows_its_deliveries_and_its_end(api, page, tree):
    team = api.create(tree[0])
    with Receiver(410) as gone:
        page.goto(f"/admin/subscriptions/_new?scope={team['id']}")
        page.get_by_label("Address").fill(gone.url)
        press(page, "Subscribe")
        expect(page.locator("#once")).to_be_visible()
        api.edit(team, description="edited")
        expect(page.locator("#deliveries")).to_contain_text("Failed")
        expect(page.locator("#ended")).to_contain_text("410")
    expect(page.get_by_role("button", name="Send again")).to_have_count(0)
    [subscription] = (each for each in api.all("subscriptions") if each["target"] == gone.url)
    [failed] = (
        each for each in api.all("deliveries", subscription=subscription["id"]) if each["status"] == "failed"
    )
    assert "has ended" in api.post(f"deliveries/{failed['id']}/resend", status=409)["detail"]
