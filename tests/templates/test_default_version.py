import json
import random
from datetime import timedelta
from unittest import mock

import pytest

from groundplan.domain.templates.labels import by_preference
from groundplan.domain.templates.template import Version
from groundplan.services.templates import versions
from support import toy
from support.api import Api, fields

# The example of semver.org's rule 11, from the highest down.
PRE_RELEASES = ["rc.1", "beta.11", "beta.2", "beta", "alpha.beta", "alpha.1", "alpha"]


@pytest.fixture
def api(memory):
    return Api(memory)


def default_of(api, template):
    return api.get(f"templates/{template}")["effective_default_version"]


def test_releases_come_first_then_pre_releases_then_other_labels():
    wanted = ["2025.01.15", "v1.10.0", "1.9.0+build", "0.9.1", "2.0.0-rc.1"]
    wanted += [f"1.0.0-{each}" for each in PRE_RELEASES]
    for seed in range(20):
        shuffled = random.Random(seed).sample(wanted, len(wanted))
        assert by_preference(["main", *shuffled, "3", "1.11"]) == [*wanted, "main", "3", "1.11"]


def test_a_patch_of_an_old_line_does_not_become_the_default(api):
    template = api.template(toy.source(), label="nightly")
    for label, default in (("weekly", "weekly"), ("1.1.0", "1.1.0"), ("0.9.1", "1.1.0"), ("x", "1.1.0")):
        api.version(template, toy.source(), label)
        assert default_of(api, template) == api.create(template)["version"] == default


def test_the_named_default_holds_while_it_is_active_and_is_forgotten_with_its_version(api):
    template = api.template(toy.source(), label="1.0.0")
    api.version(template, toy.source(), "2.0.0")
    here, publisher = f"templates/{template}", api.person("write", f"template:{template}")
    api.person("read").patch(here, {"default_version": "1.0.0"}, 403)
    publisher.patch(here, {"default_version": "1.0.0", "labels": ["x"]}, 403)
    assert fields(publisher.patch(here, {"default_version": "1.0"}, 422)) == ["default_version"]

    assert publisher.patch(here, {"default_version": "1.0.0"})["effective_default_version"] == "1.0.0"
    for lifecycle, default in (("deprecated", "2.0.0"), ("archived", "2.0.0"), ("active", "1.0.0")):
        api.patch(f"{here}/versions/1.0.0", {"lifecycle": lifecycle})
        assert api.patch(here, {"description": lifecycle})["effective_default_version"] == default
    assert api.patch(here, {"default_version": None})["effective_default_version"] == "2.0.0"

    api.patch(here, {"default_version": "1.0.0"})
    api.delete(f"{here}/versions/1.0.0")
    api.version(template, toy.source(), "1.0.0")
    assert (api.get(here)["default_version"], default_of(api, template)) == (None, "2.0.0")


def test_a_new_default_does_not_fail_an_edit_with_if_match(api):
    template = api.template(toy.source())
    tag = api.send("GET", f"templates/{template}").headers["etag"]
    api.version(template, toy.source(), "2")
    api.patch(f"templates/{template}", {"description": "New"}, 200, headers={"If-Match": tag})


def test_one_version_is_read_however_many_there_are(api, memory):
    template, store = api.template(toy.source(), label="2.0.0"), memory.services.store
    model = store.must(Version, f"{template}/2.0.0").model_dump(exclude={"id", "label", "created_at"})
    for label in (f"1.{minor}.0" for minor in range(300)):
        store.save(Version(**model, id=f"{template}/{label}", label=label))
    with mock.patch.object(store, "decode", wraps=store.decode) as decode:
        assert versions.default(memory.services, template).label == "2.0.0"
    assert [call.args[0] for call in decode.call_args_list].count(Version) == 1


def test_a_trial_serves_dry_runs_and_nothing_else(api, memory):
    template = api.template(toy.source())
    resource, unprovisioned = api.provisioned(template), api.create(template)
    assert api.version(template, toy.source(), "9.0.0", lifecycle="trial")["expires_at"]
    here, batch = f"templates/{template}", {"select": {"template": template}, "version": "9.0.0"}

    assert default_of(api, template) == "1"
    assert api.run(resource, "dry_run", version="9.0.0")["version"] == "9.0.0"
    checked = api.post("batches", {"action": "dry_run", **batch})
    assert api.get(f"batches/{checked['id']}")["status"] == "done"

    for refused in (
        api.create(template, version="9.0.0", status=422),
        api.edit(resource, 422, version="9.0.0"),
        api.edit(unprovisioned, 422, version="9.0.0"),
        api.start(resource, "update", 422, version="9.0.0"),
        api.post("batches", {"action": "update", **batch}, 422),
    ):
        assert fields(refused) == ["version"]
    row = {"name": resource["name"], "template": template, "version": "9.0.0"}
    stored = memory.buckets.get_object(Bucket="state", Key=f"resources/{resource['id']}.tfstate")
    state = json.dumps(json.load(stored["Body"]) | {"lineage": "another"}).encode()
    memory.buckets.put_object(Bucket="state", Key="old.tfstate", Body=state)
    adopted = row | {"name": "adopted", "storage_path": "old.tfstate"}
    for path, entry in (("resources/apply", row), ("adoptions", adopted)):
        assert "dry runs only" in api.send("POST", path, {"resource": entry}).text
    api.patch(here, {"default_version": "9.0.0"}, 422)
    api.patch(f"{here}/versions/1", {"lifecycle": "trial"}, 422)


def test_an_old_revision_cannot_bring_back_a_label_that_is_now_a_trial(api):
    template = api.template(toy.source())
    resource = api.create(template)
    api.version(template, toy.source(), "2")
    api.edit(resource, version="2")
    api.delete(f"templates/{template}/versions/1")
    api.version(template, toy.source(), "1", lifecycle="trial")
    refused = api.post(f"resources/{resource['id']}/revisions/1/restore", None, 422)
    assert "dry runs only" in refused["detail"]


def test_a_trial_goes_away_with_its_code_unless_it_is_made_active(api, memory):
    template = api.template(toy.source())
    resource, here = api.provisioned(template), f"templates/{template}/versions"
    api.version(template, toy.source(), "young", lifecycle="trial")
    with mock.patch("groundplan.domain.templates.template.TRIAL_LIFE", timedelta(0)):
        for label in ("old", "kept"):
            api.version(template, toy.source(), label, lifecycle="trial")
        run = api.run(resource, "dry_run", version="old")
        assert api.patch(f"{here}/kept", {"lifecycle": "active"})["expires_at"] is None
        code = f"tasks/{memory.services.store.must(Version, f'{template}/old').job}/"
        assert list(memory.services.artifacts.keys(code))
        memory.sweep()

    assert {each["version"] for each in api.all(here)} == {"1", "young", "kept"}
    assert not list(memory.services.artifacts.keys(code))
    assert api.get(f"runs/{run['id']}")["version"] == "old"
    api.get(f"runs/{run['id']}/plan")
    assert not memory.errors
