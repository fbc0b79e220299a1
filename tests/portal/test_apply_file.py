from support.api import unique
from support.forecasts import Change
from support.plain_forms import MARKUP


def test_a_file_is_previewed_then_applied_and_changes_nothing_the_second_time(api, portal, tree):
    top, name = unique(), unique()
    manifest = f"""resources:
  - {{name: {name}, template: {tree[1]}, parents: [{top}], labels: [a], variables: {{size: 2, text: b}}}}
  - {{name: {top}, template: {tree[0]}}}
  - {{name: lost, template: "{MARKUP}"}}
"""

    def apply(preview, text):
        """Gives the statuses of the batch's members, when they have all been approved."""
        change = Change.at(api, preview.press("Apply", manifest=text).path)
        if change.read()["status"] == "approval_pending":
            change.approve(api)
        change.rest("done")
        return change.statuses()

    preview = portal("/admin/apply").press("Preview", manifest=manifest)
    assert "To create: 2 · Refused: 1" in preview.text
    assert "Line 4" in preview.press("Apply", manifest=manifest).errors["manifest"]
    manifest = manifest[: manifest.index("  - {name: lost")]
    preview = preview.press("Apply", manifest=manifest)
    assert "nothing was written" in preview.text and api.all("resources", q=top) == []

    assert apply(preview, manifest)[name] == "done"
    assert "Unchanged: 2" in portal("/admin/apply").press("Preview", manifest=manifest).text

    smaller = manifest.replace(", text: b", "")
    preview = portal("/admin/apply").press("Preview", manifest=smaller)
    assert "To change text" in preview.text and api.all("resources", q=name)[0]["draft"] is None
    assert apply(preview, smaller)[name] == "done"
    assert api.all("resources", q=name)[0]["variables"] == {"size": 2}


def test_a_file_names_its_secrets_since_the_portal_has_no_environment(api, portal, echo):
    name, secret = unique(), unique("secret")
    entry = f"- name: {name}\n  template: {echo}\n"
    refused = portal("/admin/apply").press("Preview", manifest=entry + "  secrets_from_env: {text: HOME}")
    assert "name it in" in refused.text

    manifest = entry + f"  variables: {{text: {secret}}}\n  sensitive_variables: [text]"
    batch = portal("/admin/apply").press("Preview", manifest=manifest).press("Apply", manifest=manifest)
    Change.at(api, batch.path)
    assert secret not in portal(batch.path).html
    [resource] = api.all("resources", q=name)
    assert resource["variables"] == {"text": None}
    assert secret not in portal(f"/resources/{resource['id']}/edit").html
