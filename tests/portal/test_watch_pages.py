from support.api import ECHO
from support.browser import press, serious_violations
from support.git_server import GitServer

README = "# Echo\n\n<!-- BEGIN -->\n| Name | Use |\n|--|--|\n| <a name='x'></a> [text](#x) | What it says |\n"


def test_a_publisher_watches_a_repository_and_names_the_default(api, page, tmp_path):
    template = api.template(label="1.0.0")
    here = f"{api.platform.url}/admin/templates/{template}"
    with GitServer(tmp_path) as server:
        repository = server.repository("echo")
        repository.commit({"main.tf": ECHO, "README.md": README})
        page.goto(f"{here}/watch")
        page.get_by_label("Repository").fill(repository.url)
        press(page, "Watch")
        repository.git("tag", "v1.1.0")
        repository.commit({"main.tf": "not a module"})
        repository.git("tag", "v1.2.0")
        press(page, "Check now")
        page.get_by_text("The tag v1.2.0 could not be published").wait_for(timeout=300_000)
        assert serious_violations(page) == []
        api.patch(f"templates/{template}", {"watch": None})

    page.goto(f"{api.platform.url}/catalogue/{template}")
    assert "What it says" in page.get_by_role("region", name="README").inner_text()
    page.goto(f"{here}/import")
    page.get_by_label("A registry", exact=True).check()
    page.goto(f"{here}/versions/v1.1.0")
    press(page, "Keep as the default")
    assert api.get(f"templates/{template}")["default_version"] == "v1.1.0"
