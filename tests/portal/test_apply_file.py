from support.api import unique
from support.plain_forms import MARKUP


def test_a_file_is_previewed_then_applied_and_changes_nothing_the_second_time(api, portal, tree):
    top, name = unique(), unique()
    manifest = f"""resources:
  - {{name: {name}, template: {tree[1]}, parents: [{top}], labels: [a], variables: {{size: 2, text: b}}}}
  - {{name: {top}, template: {tree[0]}}}
  - {{name: lost, template: "{MARKUP}"}}
"""

    def send(sheet, button, text):
        """Also does what the page's script does while rows are left."""
        sheet = sheet.press(button, manifest=text)
        while "Look again" in sheet.buttons:
            sheet = sheet.press("Look again", manifest=text)
        return sheet

    preview = send(portal("/admin/apply"), "Preview", manifest)
    assert "To create: 2 · Refused: 1" in preview.text
    assert "nothing was written" in send(preview, "Apply", manifest + "# edited").text
    assert api.all("resources", q=top) == []

    applied = send(preview, "Apply", manifest)
    assert "Created: 2 · Refused: 1" in applied.text
    api.finish(applied.links["See the run"].removeprefix("/runs/"))
    again = send(applied, "Go on", manifest)
    assert "Refused: 1 · Unchanged: 2" in again.text and "See the run" not in again.links

    smaller = manifest.replace(", text: b", "")
    preview = send(again, "Preview", smaller)
    assert "To change text" in preview.text and api.all("resources", q=name)[0]["draft"] is None
    assert "See the run" in send(preview, "Apply", smaller).links
    assert api.all("resources", q=name)[0]["draft"]["variables"] == {"size": 2}


def test_a_file_names_its_secrets_since_the_portal_has_no_environment(api, portal, echo):
    name, secret = unique(), unique("secret")
    entry = f"- name: {name}\n  template: {echo}\n"
    refused = portal("/admin/apply").press("Preview", manifest=entry + "  secrets_from_env: {text: HOME}")
    assert "name it in" in refused.text

    manifest = entry + f"  variables: {{text: {secret}}}\n  sensitive_variables: [text]"
    portal("/admin/apply").press("Preview", manifest=manifest).press("Apply", manifest=manifest)
    [resource] = api.all("resources", q=name)
    assert resource["variables"] == {"text": None}
    assert secret not in portal(f"/resources/{resource['id']}/edit").html
