"""Pages say where a state came from, and what an edit has left stale."""

import json

from support import toy
from support.api import Api
from support.plain_forms import portal_of


def test_a_states_versions_show_their_serial_and_the_run_that_wrote_them(memory):
    api = Api(memory)
    resource = api.create(api.template(toy.source()))
    first = api.run(resource)
    state = f"resources/{resource['id']}/state"
    earlier = api.all(f"{state}/versions")
    api.edit(resource, variables={"size": "large"})
    second = api.run(resource, "update")
    api.post(f"{state}/restore", {"version": earlier[0]["id"]})

    versions = api.all(f"{state}/versions")
    restored, *runs = (each["run"] for each in versions)
    assert restored == first["id"]
    assert runs == [second["id"]] * (len(runs) - len(earlier)) + [first["id"]] * len(earlier)
    assert [each["serial"] for each in versions] == list(range(len(versions), 0, -1))
    assert portal_of(api)(f"/{state}").links["Update by admin"] == f"/runs/{second['id']}"


def test_a_change_that_takes_effect_at_once_names_what_it_made_stale(memory):
    api = Api(memory)
    top = api.template(None)
    team = api.create(
        top, dependency_configs=[{"name": "region", "value": "north", "inherited_by_children": True}]
    )
    api.edit(team, dependency_configs=[{"name": "region", "value": "south", "inherited_by_children": True}])
    below = api.template(toy.source(), parents=[top])
    api.provisioned(below, team, name="follows")
    api.provisioned(below, team, name="has-its-own", variables={"region": "west"})
    api.create(below, team, name="not-provisioned")

    page = portal_of(api)(f"/resources/{team['id']}/revisions/1")
    restored = page.press(next(each for each in page.buttons if each.startswith("Restore")))
    assert f"1 resource below is stale until updated: {below}/follows." in restored.text

    west = {"dependency_configs": [{"name": "region", "value": "west", "inherited_by_children": True}]}
    visitor, here = restored.visitor, f"/resources/{team['id']}"
    visitor.post(f"{here}/edit", body=json.dumps(west), revision=api.read(team)["revision"])
    assert f"Saved. 1 resource below is stale until updated: {below}/follows." in visitor.get(here).text
