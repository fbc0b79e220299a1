import json

import pytest

from groundplan.client import Client
from groundplan_cli.main import run as command
from support.api import Api, fields, unique
from support.failures import kill_runner
from support.platform import eventually

DATA = "builtin:terraform:terraform_data:"


def graph(api, path, **query):
    whole = page = api.get(f"{path}/graph", **query)
    while page["next"]:
        page = api.get(f"{path}/graph", **query, cursor=page["next"])
        whole = {name: whole[name] + page[name] for name in ("nodes", "edges")}
    return whole


def by_name(found, field):
    return {node["id"].removeprefix(DATA): node.get(field) for node in found["nodes"]}


def makers(api, resource):
    urns = by_name(graph(api, f"resources/{resource['id']}"), "urn")
    return {name: api.get("objects", urn=urn)["items"][0]["run"] for name, urn in urns.items()}


@pytest.fixture(scope="module")
def family(platform, shapes):
    """An abstract team, a provisioned resource in it, and a child that reads its output."""
    api = Api(platform)
    tags = [{"name": "Team", "value": "shop", "inherited_by_children": True}]
    team = api.create(api.template(None), dependency_tags=tags)
    template = api.template(
        'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { input = terraform_data.a.id }\n'
        'output "id" { value = terraform_data.a.id }',
        parents=[team["template"]],
    )
    middle = api.provisioned(template, team, name=unique("eu:default:x"), labels=["prod"], workspace="blue")
    reference = {"text": {"resource": middle["id"], "output": "id"}}
    return team, middle, api.create(api.template(parents=[template]), middle, references=reference)


def test_the_graph_has_a_node_for_each_object_and_an_edge_for_each_dependency(api, family):
    _, middle, child = family
    prefix = f"{middle['template']}:{middle['name']}:blue:"
    same = {"plane": "custom", "type": "terraform_data", "cloud_id": "", "status": "applied"}
    assert api.get(f"resources/{middle['id']}/graph") == {
        "nodes": [{"id": DATA + name, "urn": prefix + DATA + name, "name": name, **same} for name in "ab"],
        "edges": [{"from": DATA + "b", "to": DATA + "a"}],
        "next": None,
    }
    assert api.get(f"resources/{child['id']}/graph") == {"nodes": [], "edges": [], "next": None}


def test_a_subtree_joins_objects_parents_and_references(api, family):
    team, middle, child = (each["id"] for each in family)
    found = graph(api, f"resources/{team}", subtree=True)
    a, b = (node["urn"] for node in api.get(f"resources/{middle}/graph")["nodes"])
    assert [(node["id"], node["resource"], node["status"]) for node in found["nodes"]] == [
        (team, team, "abstract"),
        (middle, middle, "provisioned"),
        (a, middle, "applied"),
        (b, middle, "applied"),
        (child, child, "provision"),
    ]
    assert found["edges"] == [
        {"from": middle, "to": team, "kind": "parent"},
        {"from": b, "to": a},
        {"from": child, "to": middle, "kind": "parent"},
        {"from": child, "to": middle, "kind": "reference"},
    ]
    assert team not in json.dumps(graph(api, f"resources/{middle}", subtree=True))


@pytest.mark.parametrize("subtree", [False, True])
def test_pages_of_any_size_add_up_to_the_whole(api, family, subtree):
    path = f"resources/{family[not subtree]['id']}"
    whole, paged = graph(api, path, subtree=subtree), graph(api, path, subtree=subtree, limit=1)
    assert (paged["nodes"], paged["edges"]) == (whole["nodes"], whole["edges"])
    assert len(api.get(f"{path}/graph", subtree=subtree, limit=1)["nodes"]) == 1


def test_a_cursor_opens_no_other_resource(api, family):
    _, middle, child = family
    cursor = api.get(f"resources/{middle['id']}/graph", limit=1)["next"]
    for bad in (cursor, "nonsense"):
        assert fields(api.get(f"resources/{child['id']}/graph", 422, cursor=bad)) == ["cursor"]


def test_a_urn_leads_to_the_resource_its_team_and_its_run_for_those_who_may_read_it(api, family):
    team, middle, child = family
    owner, outsider = api.person("owner", team), api.person("read", child)
    node = api.get(f"resources/{middle['id']}/graph")["nodes"][0]
    [found] = owner.get("objects", urn=node["urn"])["items"]
    assert found.items() >= node.items()
    assert (found["resource"], found["run"], found["requester"]) == (
        middle["id"],
        middle["last_run"],
        "admin",
    )
    assert (found["tags"]["Team"], found["labels"]) == ("shop", ["prod"])
    assert found["owners"] == [f"principal:{owner.name}"]

    assert outsider.get("objects", urn=node["urn"])["items"] == []
    for path in (f"resources/{middle['id']}/graph", f"runs/{middle['last_run']}/graph"):
        outsider.get(path, 404)
        outsider.get(f"{path}/dot", 404)
    assert api.get("objects", urn=node["urn"].replace(":blue:", ":default:"))["items"] == []
    assert fields(api.get("objects", 422)) == ["cloud_id"]


def test_a_plan_marks_its_changes_and_each_object_remembers_the_run_that_made_it(api, shapes):
    resource = api.provisioned(shapes)
    api.edit(resource, variables={"keys": ["a:1", "c"], "text": "two", "round": "2"})
    run = api.plan(resource, "update")
    planned = graph(api, f"runs/{run['id']}", limit=2)
    assert by_name(planned, "planned") == {
        "base": "change",
        "replaced": "replace",
        'module.part.each["a:1"]': None,
        'module.part.each["b.2"]': "destroy",
        'module.part.each["c"]': "add",
    }
    assert {"from": DATA + 'module.part.each["c"]', "to": DATA + "base"} in planned["edges"]
    assert api.send("GET", f"runs/{run['id']}/graph/mermaid").text.count(":::destroy") == 2

    api.finish(run)
    first, second = resource["last_run"], run["id"]
    assert makers(api, resource) == {
        "base": first,
        "replaced": second,
        'module.part.each["a:1"]': first,
        'module.part.each["c"]': second,
    }

    api.edit(resource, variables={"keys": ["moved", "c"]})
    moves = {'module.part.terraform_data.each["a:1"]': 'module.part.terraform_data.each["moved"]'}
    api.run(resource, "update", moves=moves, reason="A better key")
    old = by_name(graph(api, f"resources/{resource['id']}"), "urn")["base"]
    api.edit(resource, name=unique("renamed"))
    assert makers(api, resource)['module.part.each["moved"]'] == first
    assert api.get("objects", urn=old)["items"] == []


def test_a_failed_apply_shows_what_it_made(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    gate.open(fail=True)
    api.run(resource, expect="error")
    found = graph(api, f"resources/{resource['id']}")
    assert by_name(found, "status") == {"first": "applied", "second": "tainted"}


def test_after_a_runner_died_the_graph_shows_the_orphans(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    run = api.approve(api.plan(resource))
    gate.reached()
    eventually(lambda: "terraform_data.second: Creating" in api.logs(run), "the live log")
    kill_runner(api.platform, run)
    api.wait(run, "error")

    found = graph(api, f"resources/{resource['id']}")
    assert by_name(found, "status") == {"first": "orphaned", "second": "orphaned"}
    ids = {orphan["address"]: orphan["id"] for orphan in api.read(resource)["orphans"]}
    [hit] = api.get("objects", cloud_id=ids["terraform_data.first"])["items"]
    assert (hit["resource"], hit["run"], hit["status"]) == (resource["id"], run["id"], "orphaned")


def test_the_client_and_the_cli_give_what_the_api_gives(api, family, capsys, monkeypatch):
    team, middle, _ = family
    monkeypatch.setenv("GROUNDPLAN_URL", api.platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", api.token)

    def says(*words, code=0):
        assert command(list(words)) == code
        return capsys.readouterr().out

    for format in ("mermaid", "dot"):
        reply = api.send("GET", f"resources/{team['id']}/graph/{format}", subtree=True)
        assert reply.headers["content-type"].startswith("text/plain")
        assert says("graph", team["id"], "--subtree", "--format", format) == reply.text
    assert json.loads(says("graph", middle["id"], "--json")) == api.get(f"resources/{middle['id']}/graph")
    assert "terraform_data.b  to add" in says("graph", middle["id"], "--plan")

    urn = Client().graphs.of_resource(middle["id"]).nodes[0].urn
    answer = says("whois", urn)
    assert all(text in answer for text in (middle["name"], "Team=shop", middle["last_run"]))
    assert command(["whois", "arn:aws:s3:::nobody"]) != 0
    assert "No resource that you may read manages" in capsys.readouterr().err
    assert command(["whois", "vpc-0a1b2c"]) == 6
    assert "manages vpc-0a1b2c" in capsys.readouterr().err


def test_one_name_on_two_versions_gives_two_sets_of_urns(api):
    api.version(template := api.template(), label="2")
    first, second = (api.provisioned(template, name="main", version=label) for label in "12")
    urns = [by_name(graph(api, f"resources/{each['id']}"), "urn")["this"] for each in (first, second)]
    stacks = ("main", f"main-{second['id'][-8:]}")
    assert urns == [f"{template}:{stack}:default:{DATA}this" for stack in stacks]
    assert [api.get("objects", urn=urn)["items"][0]["resource"] for urn in urns] == [
        first["id"],
        second["id"],
    ]
