import pytest

from recovery.scenes import events, groundplan
from support.api import Api, fields
from support.lifecycle import counts, stands

LOOKS_UP = """
variable "file" {}
data "local_file" "settings" { filename = var.file }
locals { text = upper(data.local_file.settings.content) }
resource "local_file" "copy" {
  count    = length(local.text) > 0 ? 1 : 0
  filename = "${var.file}.copy"
  content  = local.text
}
output "text" { value = local.text }
"""


@pytest.fixture(scope="module")
def looks_up(platform):
    return Api(platform).template(LOOKS_UP)


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "settings").write_text("text")
    return tmp_path / "settings"


def test_a_destroy_whose_data_source_finds_nothing_names_the_repair_that_gets_it_done(
    api, looks_up, settings
):
    resource = api.provisioned(looks_up, variables={"file": str(settings)})
    settings.unlink()
    error = api.run(resource, "destroy", expect="error")["error"]
    assert "data.local_file.settings" in error and "`refresh: false`" in error

    repair = {"refresh": False, "reason": "The settings are gone."}
    api.person("write", resource).start(resource, "destroy", 403, **repair)
    assert fields(api.start(resource, "destroy", 422, refresh=False)) == ["reason"]
    assert fields(api.start(resource, "recreate", 422, **repair)) == ["refresh"]

    groundplan(api, "destroy", resource["id"], "--no-refresh", "--reason", repair["reason"], "--detach")
    run = api.wait(api.read(resource)["run"], "approval_pending")
    assert (run["repairs"]["refresh"], counts(run)["destroy"]) == (False, 1)
    api.finish(run)
    assert stands(api, resource) == ("destroyed", "done")
    assert not settings.with_suffix(".copy").exists()
    assert any(
        each["details"].get("repairs") == run["repairs"] for each in events(api, resource, "run.applied")
    )


def test_an_update_without_a_refresh_neither_sees_drift_nor_clears_it(api, looks_up, settings):
    resource = api.provisioned(looks_up, variables={"file": str(settings)})
    settings.with_suffix(".copy").unlink()
    api.run(resource, "check_drift")
    assert counts(api.run(resource, "update", refresh=False, reason="The API is down.")) == {}
    assert api.read(resource)["drifted"]
