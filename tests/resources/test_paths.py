"""Paths, and names that are unique for each parent."""

import random
from urllib.parse import urlencode

import pytest

from groundplan.adapters.store import Store
from support import toy
from support.api import Api, fields, unique


@pytest.fixture
def api(memory):
    return Api(memory)


class Estate:
    def __init__(self, api, names="per_parent"):
        self.team = api.template(None)
        self.environment = api.template(None, [self.team])
        self.app = api.template(toy.source(), [self.environment])
        for template in (self.environment, self.app):
            api.patch(f"templates/{template}", {"names": names})
        self.retail = api.create(self.team, name="retail")
        self.bank = api.create(self.team, name="bank")


def at(api, path):
    return [each["id"] for each in api.get("resources?" + urlencode({"path": path}))["items"]]


def test_every_resource_is_found_at_its_path_and_nowhere_else(api):
    chance = random.Random(16)
    names = ["a", "A", "a/a", "/a", "a/", "/", "a res_", "a b", "İß ☃", "a%2F?&+", "x" * 128]
    made, above, template = [], [None], None
    for _ in range(3):
        template = api.template(None, [template] if template else [])
        api.patch(f"templates/{template}", {"names": "per_parent"})
        places = chance.sample([(parent, name) for parent in range(len(above)) for name in names], len(names))
        above = [api.create(template, *filter(None, [above[at]]), name=name) for at, name in places]
        made += above
    for path in {each["path"] + end for each in made for end in ("", "/", "/a")} | {"", "a", "/"}:
        assert at(api, path) == sorted(each["id"] for each in made if each["path"] == path), path


def test_a_path_follows_renames_and_only_the_first_parent(api):
    team, account = api.template(None), api.template(None)
    both = api.template(None, [team, account])
    retail = api.create(team, name="retail")
    api.create(account, name="aws")
    child = api.create(both, "/retail", "/aws", name="dev")
    api.edit(retail, name="shop")
    assert [at(api, path) for path in ("/shop/dev", "/retail/dev", "/aws/dev")] == [[child["id"]], [], []]
    api.delete(f"resources/{child['id']}")
    assert at(api, "/shop/dev") == []


def test_a_lookup_reads_few_records_however_common_the_name(api, monkeypatch):
    estate = Estate(api)
    for number in range(25):
        api.create(estate.environment, api.create(estate.team, name=f"team-{number}"), name="dev")
        api.create(estate.environment, estate.retail, name=f"other-{number}")
    wanted = api.create(estate.environment, estate.retail, name="dev")
    read, decode = [], Store.decode
    monkeypatch.setattr(Store, "decode", lambda *args: read.append(args[1].KIND) or decode(*args))
    assert at(api, "/retail/dev") == [wanted["id"]]
    assert read.count("resource") <= 4


def test_a_path_needs_no_role_above_and_a_hidden_one_answers_like_an_absent_one(api):
    estate = Estate(api)
    mine = api.create(estate.environment, "/retail", name="dev")
    theirs = api.create(estate.environment, "/bank", name="dev")
    person = api.person("create", "/retail/dev")
    assert [at(person, path) for path in ("/retail/dev", "/retail", "/bank/dev")] == [[mine["id"]], [], []]
    assert person.create(estate.app, "/retail/dev")["parents"] == [mine["id"]]
    hidden = person.create(estate.app, "/bank/dev", status=422)
    api.delete(f"resources/{theirs['id']}")
    assert person.create(estate.app, "/bank/dev", status=422) == hidden


def test_whatever_takes_a_resource_takes_a_path(api):
    estate = Estate(api)
    dev = api.create(estate.environment, "/retail", name="d" * 120)
    path, id = dev["path"], dev["id"]
    app = api.provisioned(estate.app, path)
    below = api.template(toy.source(), [estate.app])
    reference = {"upstream": {"resource": app["path"], "output": "address"}}
    child = api.create(below, app["path"], references=reference)
    assert child["references"]["upstream"]["resource"] == app["id"]
    assert api.edit(child, references=reference)["revision"] == child["revision"]
    scoped = {
        "grants": {"group": "shop", "role": "read"},
        "policies": {"name": unique(), "rego": "package groundplan\n"},
        "integrations": {"name": "vars", "kind": "variables", "secrets": {"A": "a-long-secret"}},
        "subscriptions": {"channel": "webhook", "target": "http://127.0.0.1:9/hook"},
    }
    for route in ("grants", "integrations", "subscriptions", "policies"):
        assert fields(api.post(route, {**scoped[route], "scope": "/none"}, 422)) == ["scope"]
        if route != "policies":
            assert api.post(route, {**scoped[route], "scope": path})["scope"] == id
    assert api.patch("integrations/vars", {"scope": "/bank"})["scope"] == estate.bank["id"]
    assert fields(api.patch("storages/default", {"scope": "/none"}, 422)) == ["scope"]
    assert api.all("grants", scope=path) == api.all("grants", scope=id)
    assert api.all("audit", resource=path) == api.all("audit", resource=id)
    assert [each["id"] for each in api.all("resources", parent=path)] == [app["id"]]
    check = api.post("batches", {"action": "dry_run", "select": {"under": path}})
    assert check["select"]["under"] == id
    assert api.post("batches", {"action": "update", "root": path})["root"] == id


def test_siblings_at_one_path_are_offered_by_id(api):
    estate = Estate(api)
    other = api.create(api.template(None), name="retail")
    assert at(api, "/retail") == sorted([estate.retail["id"], other["id"]])
    refusal = api.create(estate.environment, "/retail", status=422)
    assert fields(refusal) == ["parents"]
    assert estate.retail["id"] in refusal["detail"] and other["id"] in refusal["detail"]


def test_names_are_unique_for_each_parent_whatever_the_version(api):
    estate = Estate(api)
    api.version(estate.app, toy.source("2"), "2")
    devs = [api.create(estate.environment, team, name="dev") for team in ("/retail", "/bank")]
    apps = [api.provisioned(estate.app, dev, name="web", version="1") for dev in devs]
    assert apps[0]["storage_path"] != apps[1]["storage_path"]
    graphs = [api.get(f"resources/{app['id']}/graph")["nodes"] for app in apps]
    assert len({node["urn"] for nodes in graphs for node in nodes}) == 2 * len(graphs[0]) > 0
    assert api.create(estate.app, devs[0], name="web", version="2", status=409)["code"] == "name_taken"
    other = api.create(estate.app, devs[0])
    assert fields(api.edit(other, 409, name="web")) == ["name"]
    api.edit(apps[0], name="old")
    assert api.edit(other, name="web")["path"] == "/retail/dev/web"


def test_a_move_takes_paths_and_its_name_along(api):
    estate = Estate(api)
    mine, theirs = (api.create(estate.environment, team, name="dev") for team in ("/retail", "/bank"))
    app = api.create(estate.app, mine, name="web")
    move = f"resources/{mine['id']}/move"
    assert api.post(move, {"parents": ["/bank"]}, 409)["code"] == "name_taken"
    api.edit(theirs, name="old")
    api.post(move, {"parents": ["/bank"]})
    assert [at(api, "/bank/dev/web"), at(api, "/retail/dev/web")] == [[app["id"]], []]
    api.create(estate.environment, "/retail", name="dev")


def test_a_switch_to_per_parent_admits_no_duplicate_and_frees_upgrades(api):
    estate = Estate(api, "per_version")
    api.version(estate.app, toy.source("2"), "2")
    one, two, three = (api.create(estate.environment, "/retail") for _ in range(3))
    old = api.create(estate.app, one, name="web", version="1")
    api.create(estate.app, two, name="web", version="2")
    api.edit(old, 409, version="2")
    api.patch(f"templates/{estate.app}", {"names": "per_parent"})
    assert api.create(estate.app, one, name="web", status=409)["code"] == "name_taken"
    api.edit(api.create(estate.app, one), 409, name="web")
    api.create(estate.app, three, name="web", version="1")
    api.edit(old, version="2")


def test_after_a_switch_back_namesakes_go_on_and_gain_no_other(api):
    estate = Estate(api)
    api.version(estate.app, toy.source("2"), "2")
    places = [api.create(estate.environment, "/retail") for _ in range(3)]
    apps = [api.create(estate.app, place, name="web", version="1") for place in places[:2]]
    api.patch(f"templates/{estate.app}", {"names": "per_version"})
    api.create(estate.app, places[2], name="web", version="1", status=409)
    third = api.create(estate.app, places[2], name="web", version="2")
    api.edit(third, 409, version="1")
    for app in apps:
        api.edit(app, version="2")
