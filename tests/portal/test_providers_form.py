"""A resource's `providers` in the form and on its page."""

from playwright.sync_api import expect

from groundplan.domain.templates.template import version_id
from integrations.making import aws
from support.api import unique
from support.browser import press
from support.failures import rewrite


def test_the_form_sets_an_alias_and_a_profile_and_marks_a_bad_region(api, page):
    template, network = api.template(), aws(api)["name"]
    configurations = {"aws": {}, "aws.edge": {"sets_region": True, "region": "us-east-1"}, "aws.peer": {}}
    found = {"configurations": configurations, "computes_profile": True}
    rewrite(
        api.platform, "version", version_id(template, "1"), providers=["hashicorp/aws"], aws_providers=found
    )
    page.goto(f"/catalogue/{template}/new")
    page.get_by_label("Name", exact=True).fill(unique("r"))
    expect(page.get_by_label("Region of aws.edge")).to_be_disabled()
    page.get_by_label("Integration of aws.peer").select_option(network)
    page.get_by_label("Region of aws.peer").fill("Oregon")
    page.get_by_label("Profile's name").fill("dns")
    page.get_by_label("Add a profile").click()
    page.get_by_label("Integration of profile.dns").select_option(network)
    press(page, "Save without planning")
    expect(page.locator('[data-provider="aws.peer"] .error')).to_contain_text("Must be a region")
    page.get_by_label("Region of aws.peer").fill("us-west-2")
    press(page, "Save without planning")
    page.wait_for_url("**/resources/*")
    assert f"aws.peer {network}, us-west-2" in page.locator("main").inner_text()

    id = page.url.split("/")[4]
    page.goto(f"/resources/{id}/edit")
    page.get_by_label("Region of aws", exact=True).fill("eu-west-2")
    press(page, "Save")
    page.wait_for_url(f"**/{id}")
    assert api.read(id)["providers"] == {
        "aws": {"region": "eu-west-2"},
        "aws.peer": {"integration": network, "region": "us-west-2"},
        "profile.dns": {"integration": network},
    }
