"""A variable that was stored in clear, and becomes a secret."""

import json

import pytest

from groundplan.adapters.files.manifests import read_manifest
from groundplan.domain.base.errors import Invalid
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import access, known_secrets
from support import toy
from support.api import Api

FIRST, APPLIED, STAGED = "first-value-91", "applied-value-37", "staged-value-58"
MARKED = {"upstream": {"sensitive": True}}


@pytest.fixture
def api(memory):
    return Api(memory)


@pytest.fixture
def resource(api):
    resource = api.provisioned(api.template(toy.source()), variables={"upstream": FIRST})
    api.edit(resource, variables={"upstream": APPLIED})
    api.run(resource, "update")
    assert {FIRST, APPLIED} <= shown_values(api, resource)
    return api.read(resource)


def shown_values(api, resource):
    """Those of this file's values that a reader finds anywhere."""
    path = f"resources/{resource['id']}"
    runs = api.all(f"{path}/runs")
    read = [
        api.read(resource),
        api.all("resources"),
        api.send("GET", f"{path}/draft").json(),
        api.all(f"{path}/revisions"),
        api.get(f"{path}/revisions/1"),
        api.all("audit"),
        runs,
        [api.logs(run) for run in runs],
        [api.all(f"runs/{run['id']}/plan") for run in runs if run["plan"]],
    ]
    return {value for value in (FIRST, APPLIED, STAGED) if value in json.dumps(read)}


def add_rule(api, resource):
    store = api.platform.services.store
    version = store.must(Version, version_id(resource["template"], "1"))
    version.rules = Version.model_validate(version.model_dump() | {"rules": MARKED}).rules
    store.save(version)


def seal(api, resource):
    platform = api.platform.services
    lineage = access.load(platform, resource["id"])
    if must_store := known_secrets.seal_sensitive_variables(platform, lineage):
        platform.store.save(lineage.resource)
    return must_store


def stored(api, resource):
    return access.load(api.platform.services, resource["id"]).resource.model_dump_json()


def test_a_rule_on_a_version_in_use_hides_the_values_before_they_are_sealed(api, resource):
    api.edit(resource, variables={"upstream": STAGED})
    add_rule(api, resource)
    assert not shown_values(api, resource)


def test_sealing_changes_no_revision_makes_nothing_stale_and_voids_no_plan(api, resource):
    api.edit(resource, variables={"upstream": STAGED})
    waiting = api.plan(resource, "update")
    add_rule(api, resource)
    before = api.read(resource)
    assert seal(api, resource)
    assert not seal(api, resource)
    assert not any(value in stored(api, resource) for value in (APPLIED, STAGED))
    assert api.read(resource) == before
    assert not before["stale"]
    api.finish(waiting)
    assert not api.read(resource)["stale"]
    assert not shown_values(api, resource)


@pytest.mark.parametrize("sealed_first", [True, False])
def test_sending_the_same_value_after_the_rule_is_no_change(api, resource, sealed_first):
    add_rule(api, resource)
    if sealed_first:
        seal(api, resource)
    edited = api.edit(resource, variables={"upstream": APPLIED})
    assert (edited["draft"], edited["revision"]) == (None, resource["revision"])


@pytest.mark.parametrize(
    ("way", "then"),
    [
        ("request", "update"),
        ("request", "discard"),
        ("request with a new value", "unset"),
        ("version", "discard"),
        ("version", "delete"),
    ],
)
def test_a_variable_that_becomes_secret_shows_none_of_its_earlier_values(api, resource, way, then):
    if way == "version":
        api.version(resource["template"], toy.source(), "2", variables=MARKED)
        api.edit(resource, version="2")
    else:
        values = {} if way == "request" else {"upstream": STAGED}
        api.edit(resource, variables=values, sensitive_variables=["upstream"])
    assert not shown_values(api, resource)
    assert APPLIED not in stored(api, resource)
    assert not api.read(resource)["stale"]

    if then == "discard":
        api.delete(f"resources/{resource['id']}/draft")
        api.edit(resource, variables={"upstream": STAGED})
    elif then == "unset":
        api.edit(resource, unset=["upstream"])
    api.run(resource, "update")
    assert not api.read(resource)["stale"]
    assert not shown_values(api, resource)
    if then == "delete":
        api.run(resource, "destroy")
        api.delete(f"resources/{resource['id']}")
        history = json.dumps([api.all("audit"), api.all(f"resources/{resource['id']}/revisions")])
        assert FIRST not in history
        assert APPLIED not in history


def test_a_dry_run_of_a_version_that_marks_it_changes_nothing(api, resource):
    api.version(resource["template"], toy.source(), "2", variables=MARKED)
    api.run(resource, "dry_run", version="2")
    assert api.read(resource)["variables"] == {"upstream": APPLIED}


def test_a_restored_state_or_revision_brings_no_value_back_in_clear(api, resource):
    path = f"resources/{resource['id']}"
    api.edit(resource, sensitive_variables=["upstream"])
    api.run(resource, "update")
    first = next(each for each in api.all(f"{path}/state/versions") if not each["current"])
    api.post(f"{path}/state/restore", {"version": first["id"]})
    assert [each["name"] for each in api.read(resource)["stale_reasons"]] == ["upstream"]
    assert not shown_values(api, resource)
    api.post(f"{path}/revisions/1/restore")
    api.run(resource, "update")
    assert not shown_values(api, resource)


def test_an_output_that_repeated_the_variable_is_hidden_in_the_audit_log_for_good(api):
    resource = api.provisioned(api.template(toy.source()), variables={"region": FIRST})
    api.edit(resource, variables={"region": APPLIED})
    api.run(resource, "update")
    api.edit(resource, sensitive_variables=["region"])
    assert api.read(resource)["outputs"]["address"] == {"value": None, "sensitive": True, "omitted": False}
    api.delete(f"resources/{resource['id']}/draft")
    api.run(resource, "destroy")
    audit = json.dumps(api.all("audit"))
    assert "outputs.address" in audit
    assert FIRST not in audit
    assert APPLIED not in audit


def test_a_file_makes_a_value_secret_and_changes_nothing_the_second_time(api, resource):
    entry = {
        "name": resource["name"],
        "template": resource["template"],
        "secrets_from_env": {"upstream": "KEY"},
    }
    [row] = read_manifest(json.dumps([entry]), "resources.yaml", {"KEY": APPLIED})

    def apply(**flags):
        given = row.resource.model_dump(mode="json", exclude_unset=True)
        return api.post("resources/apply", {"resource": given, **flags})

    assert apply(preview=True)["changes"] == ["variables.upstream"]
    assert api.read(resource) == resource
    api.finish(apply(run=True)["run"])
    assert not shown_values(api, resource)
    assert apply(run=True)["result"] == "unchanged"


def test_a_file_that_is_read_without_an_environment_says_what_to_do_instead():
    with pytest.raises(Invalid, match="name it in `sensitive_variables`"):
        read_manifest("- {name: a, template: t, secrets_from_env: {key: KEY}}")
