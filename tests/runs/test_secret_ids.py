"""The id of a `random_password` is its value. tests/notifications/test_secrets.py imports a real one."""

import json

import pytest

from groundplan.domain.graph.objects import Orphan
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from support import toy
from support.api import Api, fields

ADDRESS, PASSWORD = "module.db.random_password.this[0]", "the-old-password-7"


@pytest.fixture
def api(memory):
    return Api(memory)


def test_the_id_given_for_an_orphan_is_stored_and_shown_nowhere_in_clear(api):
    resource = api.provisioned(api.template(toy.source()))
    path, store = f"resources/{resource['id']}/orphans", api.platform.services.store
    stored = store.must(Resource, resource["id"])
    stored.name_orphans([Orphan(address=ADDRESS, id=None)])
    store.save(stored)

    given = {"address": ADDRESS, "id": PASSWORD, "reason": f"It is {PASSWORD}."}
    assert api.post(f"{path}/identify", given)["id"] == "(sensitive)"
    assert fields(api.post(f"{path}/identify", given | {"id": "(sensitive)"}, 422)) == ["id"]
    [event] = api.all("audit", type="resource.orphan_identified")
    assert event["details"]["reason"] == "It is ***."
    stored = store.must(Resource, resource["id"])
    assert PASSWORD not in json.dumps([api.all(path), api.read(resource), event]) + stored.model_dump_json()
    assert api.platform.services.keyring.unseal(stored.secret_orphan_ids[ADDRESS]) == PASSWORD


def test_a_run_that_was_stored_with_the_id_in_clear_does_not_show_it(api):
    run = api.run(api.create(api.template(toy.source())))
    store = api.platform.services.store
    stored = store.must(Run, run["id"])
    stored.repairs.imports = {ADDRESS: PASSWORD}
    stored.reason = f"It is {PASSWORD}."
    store.save(stored)
    shown = api.get(f"runs/{run['id']}")
    assert (shown["repairs"]["imports"], shown["reason"]) == ({ADDRESS: "(sensitive)"}, "It is ***.")
