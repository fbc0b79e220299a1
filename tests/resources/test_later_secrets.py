"""A variable that was stored in clear, and becomes a secret."""

import json

import pytest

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


@pytest.mark.parametrize("way", ["request", "request with a new value", "version"])
@pytest.mark.parametrize("then", ["update", "discard", "unset", "delete"])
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
