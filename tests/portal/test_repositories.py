"""The pages of git hosts and connected repositories."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from support.api import ECHO, unique
from support.browser import PHONE, Visitor, press, serious_violations
from support.git_hosts.github import GitHub
from support.plain_forms import MARKUP
from support.platform import eventually


@pytest.fixture
def github():
    with GitHub() as running:
        yield running


def test_an_app_is_made_from_its_manifest_and_a_merge_is_approved(api, page, github, tmp_path):
    name, template, service = unique("infra"), api.template(), api.person("owner", kind="service").name
    repository = github.repository(tmp_path / "clone", {"module/main.tf": ECHO})

    def look_at(what):
        assert serious_violations(page) == [], what
        assert page.locator("main img").count() == 0

    page.goto("/admin/git-hosts")
    press(page, "Make a GitHub App")
    for label, text in (
        ("Name", name),
        ("GitHub organization (optional)", "example"),
        ("Address", github.url),
    ):
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Continue")
    press(page, "Continue on GitHub")
    expect(page.get_by_role("link", name="Install it on repositories")).to_be_visible()
    look_at("host")

    press(page, "Connect a repository")
    page.get_by_label("Git host").select_option(name)
    page.get_by_label("Acts as").select_option(service)
    typed = {
        "Name": name,
        "Address": repository.url,
        "Files to apply (optional)": "estate",
        "Modules (optional)": "absent=module",
    }
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Connect it")
    expect(page.locator("#field-modules-notes")).to_contain_text("no template")
    look_at("form")
    page.get_by_label("Modules (optional)").fill(f"{template}=module")
    press(page, "Connect it")
    expect(page.get_by_role("heading", name=name)).to_be_visible()

    files = {"estate/people.yaml": yaml.safe_dump({"principals": [{"name": name, "groups": [MARKUP]}]})}
    repository.commit("change", files | {"module/main.tf": ECHO + "# Changed\n"})
    repository.open("change", title=MARKUP)
    press(page, "Sync now")
    eventually(lambda: repository.comments(1))
    page.goto(f"/repositories/{name}")
    look_at("repository")
    press(page, MARKUP)
    look_at("pull request")
    page.get_by_role("button", name=re.compile("Allow commit")).click()
    expect(page.get_by_text("tried on 0 of 0")).to_be_visible()

    repository.merge(1)
    api.post(f"repositories/{name}/sync")
    eventually(lambda: "wait for an owner" in str(repository.comments(1)))
    page.goto("/")
    press(page, f"1 change of configuration in {name}")
    look_at("merge")
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    press(page, "Approve these changes")
    expect(page.get_by_text("Applied", exact=True)).to_be_visible()
    assert api.get(f"principals/{name}")["groups"] == [MARKUP]

    page.goto(f"/repositories/{name}/settings")
    api.patch(f"repositories/{name}", {"path": "theirs"})
    page.get_by_label(re.compile("Show plans in comments")).check()
    press(page, "Save")
    expect(page.get_by_text("changed this after you opened the page")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    saved = api.get(f"repositories/{name}")
    assert (saved["path"], saved["details_in_public"]) == ("theirs", True)
    api.delete(f"repositories/{name}")


def test_only_the_owner_who_began_an_apps_set_up_can_finish_it(api, github):
    visitor, other = Visitor.of(api), Visitor.of(api.person("owner"))
    form = visitor.post("/admin/git-hosts/_app", name=unique(), url=github.url).text
    state = re.search(r'settings/apps/new\?(state=[^"]+)"', form)[1]
    github.manifests["code"] = {}
    for who, query in ((other, state), (visitor, state + "0"), (visitor, "state=e30.")):
        assert who.get(f"/admin/git-hosts/_created?code=code&{query}").status_code == 403
    assert visitor.get(f"/admin/git-hosts/_created?code=other&{state}").status_code == 422
    assert visitor.get(f"/admin/git-hosts/_created?code=code&{state}").status_code == 200
