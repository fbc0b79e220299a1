"""A run's page keeps the decision in view, and says how far a failed apply got."""

import pytest
from playwright.sync_api import expect

from support.api import Api
from support.browser import PHONE, WIDE, press, serious_violations

MODULE = """
variable "exit" { default = 0 }
resource "terraform_data" "policy" { input = jsonencode({ Effect = "Allow", Action = ["read", var.exit] }) }
resource "terraform_data" "queue" { triggers_replace = var.exit }
resource "terraform_data" "database" {
  triggers_replace = terraform_data.queue.id
  provisioner "local-exec" { command = "seq 80; exit ${var.exit}" }
}
resource "terraform_data" "alarm" {
  count = var.exit
  input = terraform_data.database.id
}
""" + "".join(f'output "subnet_{number}" {{ value = var.exit }}\n' for number in range(78))


@pytest.fixture(scope="module")
def template(platform, tree):
    return Api(platform).template(MODULE, [tree[0]])


def test_a_large_plan_is_approved_by_keyboard_and_its_failure_explained(api, page, tree, template):
    resource = api.provisioned(template, api.create(tree[0]))
    api.edit(resource, protected=True, variables={"exit": 1})
    page.goto(f"/runs/{api.plan(resource, 'update')['id']}")
    expect(page.locator("#decision")).to_contain_text(f"{resource['path']} Protected")
    expect(page.locator(".difference", has_text="terraform_data.policy").locator("ins")).to_have_text("1")
    expect(page.get_by_text("subnet_77")).to_be_hidden()
    page.locator("summary", has_text="78 outputs").press("Enter")
    expect(page.get_by_text("subnet_77")).to_be_visible()
    for size in (WIDE, PHONE):
        page.set_viewport_size(size)
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator("#approve")).to_be_in_viewport(ratio=1)
        last_name = page.get_by_role("region", name="What is destroyed").locator("li").last.bounding_box()
        assert last_name["y"] + last_name["height"] < page.locator("#decision").bounding_box()["y"]

    page.get_by_role("link", name="Skip to the decision").press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".outcomes li")).to_contain_text(
        [
            "Unfinished terraform_data.database",
            "Made terraform_data.queue",
            "Perhaps changed terraform_data.policy",
            "Not done terraform_data.alarm[0]",
        ]
    )
    error = page.locator(".log-error")
    expect(error).to_contain_text("local-exec provisioner error")
    press(page, "Show it in the log")
    expect(error).to_be_focused()
    expect(error).to_be_in_viewport()
    expect(page.locator(".log-success").last).to_contain_text("Creation complete")
    assert serious_violations(page) == []
