"""Moving a resource in a browser."""

from playwright.sync_api import expect

from support.browser import press, serious_violations


def test_a_move_shows_its_preview_before_it_can_be_confirmed(api, page, tree):
    top, below = tree
    old, new = (
        api.create(top, dependency_configs=[{"name": "text", "value": text, "inherited_by_children": True}])
        for text in ("staging", "<b>prod</b>")
    )
    resource, reader = api.provisioned(below, old), api.person("read", new)
    api.patch(f"resources/{new['id']}/settings", {"approval": {"approvers": 2}})
    page.goto(f"/resources/{resource['id']}")
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Move…").click()
    expect(page.get_by_role("button", name="Move it")).to_have_count(0)

    page.get_by_label(f"Parent: {top}").select_option(new["id"])
    press(page, "Preview the move")
    for text in ("<b>prod</b>", "Becomes stale", reader.name, "1 → 2"):
        expect(page.locator("main")).to_contain_text(text)
    assert serious_violations(page) == []
    assert api.read(resource)["parents"] == [old["id"]]

    api.edit(resource, description="Changed meanwhile")
    press(page, "Move it")
    expect(page.locator("main")).to_contain_text("Nothing was done")
    press(page, "Move it")
    expect(page.get_by_label("Stale")).to_contain_text("after the move of this resource, by admin")
    assert api.read(resource)["parents"] == [new["id"]]
