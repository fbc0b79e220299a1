from playwright.sync_api import expect

from support.browser import Visitor, chromium, press, serious_violations, signed_in

MARKUP = "<img src=x>"


def test_an_admin_goes_from_a_resource_to_a_pod_follows_its_log_and_runs_a_command(api, shop, node):
    pod, _ = shop.pod()
    shop.event(pod, "Unhealthy", MARKUP)
    with chromium() as browser:
        page = signed_in(browser, api)
        page.goto(f"/resources/{shop.id}")
        press(page, "Kubernetes")
        expect(page.get_by_text("2 of 2 ready")).to_be_visible()
        assert serious_violations(page) == []

        page.route("**/cluster", lambda route: route.fulfill(status=409))
        expect(page.get_by_role("alert")).to_contain_text("has not been up to date since")
        expect(page.get_by_text("2 of 2 ready")).to_be_hidden()
        page.unroute("**/cluster")
        expect(page.get_by_text("2 of 2 ready")).to_be_visible()
        page.complaints.clear()

        press(page, pod["metadata"]["name"])
        expect(page.get_by_text("nothing written yet")).to_be_visible()
        node.write(pod, f"\x1b[32mhello {MARKUP}")
        expect(page.get_by_role("region", name="Log")).to_have_text(f"hello {MARKUP}")

        page.get_by_label("Command", exact=True).fill(f"fail 3 '{MARKUP}'")
        press(page, "Run")
        expect(page.get_by_role("region", name="Output")).to_have_text(MARKUP)
        expect(page.get_by_text("Exit code 3.")).to_be_visible()
        assert (page.locator("main img").count(), serious_violations(page), page.complaints) == (0, [], [])


def test_the_portal_keeps_the_apis_limits(api, shop):
    name = shop.pod()[0]["metadata"]["name"]
    reader, here = Visitor.of(api.person("read", shop.id)), f"/resources/{shop.id}/cluster"
    assert "needs the role admin" in reader.get(f"{here}/{shop.namespace}/pods/{name}").text
    assert reader.post(f"{here}/{shop.namespace}/pods/{name}/exec", command="echo").status_code == 403
    assert reader.get(f"{here}?namespace=default").status_code == 404
