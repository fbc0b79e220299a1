"""The MCP server, with the official client and over plain HTTP."""

import json
from random import Random

import anyio
import httpx2
import jsonschema
import pytest

from groundplan.domain.hcl import check_value
from groundplan.domain.templates.json_schema import form_schema
from groundplan.domain.templates.variables import RuledVariable
from groundplan_functions.api.mcp.tools import REPLY_CHARACTERS, short_text
from support.api import ECHO, unique
from support.forecasts import Change


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_requests_a_resource_which_a_person_approves(api, mode, version):
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    top = api.template(None)
    template, team = api.template(ECHO, [top]), api.create(top)
    agent = api.narrowed(role="write", scope=team["id"])

    async def work():
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {agent.token}"}, trust_env=False, timeout=120
        )
        async with (
            http,
            Client(streamable_http_client(f"{api.platform.url}/mcp", http_client=http), mode=mode) as client,
        ):

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result
                return json.loads(result.content[0].text)

            assert client.protocol_version == version
            tools = {each.name: each for each in (await client.list_tools()).tools}
            assert (
                tools["read_plan"].annotations.read_only_hint
                and tools["request_change"].annotations.destructive_hint
            )
            assert not [name for name in tools if "approve" in name or "reveal" in name]
            [found] = (await call("search_catalogue", query=template))["items"]
            form = await call("read_form", name=found["name"])
            jsonschema.validate({"size": 3}, form["schema"])
            [parent] = (await call("find_resources", template=found["parents"][0]))["items"]
            wanted = {
                "template": template,
                "name": unique(),
                "parents": [parent["path"]],
                "variables": {"size": 3},
            }
            run = (await call("request_resource", **wanted, reason="For a trial"))["run"]
            api.wait(run, "approval_pending")
            assert (await call("read_run", run=run["id"]))["summary"]["add"] == 1
            assert "hello:3" in json.dumps(await call("read_plan", run=run["id"]))
            assert "terraform_data.this" in (await call("read_log", run=run["id"]))["text"]
            api.finish(run)
            [made] = api.get(f"resources/{run['resource']}/graph")["nodes"]
            assert (await call("find_owner", urn=made["urn"]))["items"][0]["resource"] == run["resource"]
            return run

    run = anyio.run(work)

    assert api.outputs(run["resource"])["stored"] == "hello:3"
    channels = {
        each["type"]: each["details"].get("channel") for each in api.all("audit", resource=run["resource"])
    }
    assert (channels["groundplan.resource.created"], channels["groundplan.approval.granted"]) == ("mcp", None)


def send(api, message, method="POST", **headers):
    content = message if isinstance(message, str) else json.dumps({"jsonrpc": "2.0", "id": 1, **message})
    headers = {"Authorization": f"Bearer {api.token}", **headers}
    return api.http.request(method, f"{api.platform.url}/mcp", content=content, headers=headers)


def call(api, tool, fails=False, **arguments):
    result = send(api, {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}).json()[
        "result"
    ]
    assert result["isError"] == fails, result
    return json.loads(result["content"][0]["text"])


def test_an_agent_learns_why_something_is_stale_or_failed_and_sees_no_secret(shop):
    ids = shop.built(password="correct-horse-battery")
    shop.admin.edit(
        shop.team, dependency_tags=[{"name": "Team", "value": "red", "inherited_by_children": True}]
    )
    shop.memory.fail_applies = True
    changed = call(
        shop.developer,
        "request_change",
        resource="/retail/dev/dev-net/dev-db",
        variables={"size": "huge"},
        reason="Full",
    )
    shop.owner.finish(changed["run"], "error")

    network, database = (
        call(shop.developer, "read_resource", resource=ids[name]) for name in ("dev-net", "dev-db")
    )

    assert network["stale_because"][0]["name"] == "Team" and "correct-horse" not in json.dumps(network)
    assert "provisioner" in database["failed_because"]["error"]
    assert (
        call(shop.developer, "dry_run", resource=ids["dev-app"], variables={"size": "huge"})["action"]
        == "dry_run"
    )
    assert shop.admin.read(ids["dev-app"])["draft"] is None


def test_a_tool_acts_with_the_tokens_rights_and_leaves_other_peoples_work_alone(shop):
    ids = shop.built()
    reader = shop.admin.narrowed(role="read")
    shop.owner.edit(ids["dev-db"], variables={"size": "large"})

    assert call(reader, "request_change", True, resource=ids["dev-app"], reason="x")["code"] == "forbidden"
    assert (
        call(
            shop.developer,
            "request_change",
            True,
            resource=ids["dev-db"],
            variables={"size": "x"},
            reason="x",
        )["code"]
        == "open_draft"
    )
    assert call(reader, "read_run", True, rnu="x")["errors"][0]["field"] == "run"

    assert shop.admin.read(ids["dev-db"])["draft"]["variables"] == {"size": "large"}
    [refusal] = shop.admin.all("audit", type="access.refused")
    assert (refusal["details"]["reason"], refusal["details"]["channel"]) == ("the tool request_change", "mcp")
    assert [each["outcome"] for each in shop.admin.all("audit", type="agent.tool_called")] == ["failure"] * 3


def test_an_agent_orders_a_blueprint_and_reads_its_forecast(shop):
    definition = """
    variables: {size: {options: [small, large]}}
    resources:
    - {name: "${name}", template: environment}
    - {name: "${name}-net", template: network, parents: ["${name}"], variables: {size: "${var.size}"}}
    """
    shop.admin.post("blueprints", {"name": "shop", "version": "1", "definition": definition})
    assert call(shop.developer, "read_form", name="shop", kind="blueprint")["schema"]["required"] == ["size"]

    order = {"name": "shop", "instance": "dev", "parents": ["/retail"], "variables": {"size": "large"}}
    batch = call(shop.developer, "request_blueprint", **order, reason="New")["id"]

    Change.at(shop.owner, batch).rest("approval_pending")
    member = call(shop.developer, "read_batch", batch=batch)["members"][-1]
    assert member["approval"] == "waiting"
    assert (
        call(shop.developer, "read_batch", batch=batch, member=member["key"])["changes"][0]["action"] == "add"
    )


def test_the_protocols_errors(shop):
    api, stateless = shop.admin, {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}

    def fault(message, **headers):
        reply = send(api, message, **headers)
        return reply.status_code, reply.json()["error"]["code"]

    assert fault("{") == (400, -32700)
    assert fault("{}") == (400, -32600)
    assert fault({"method": "resources/list"}) == (200, -32601)
    assert fault({"method": "tools/call", "params": {"name": "approve"}}) == (200, -32602)
    assert fault({"method": "tools/call", "params": {"name": []}}) == (400, -32602)
    assert fault({"method": "tools/list", "params": stateless}) == (400, -32020)
    assert fault({"method": "ping"}, **{"MCP-Protocol-Version": "1999-01-01"}) == (400, -32022)
    assert send(api, {"method": "notifications/initialized", "id": None}).status_code == 202
    assert send(api, {"method": "ping"}, Origin="https://example.com").status_code == 403
    assert send(api, {"method": "ping"}, Authorization="").status_code == 401
    assert send(api, "", "GET").status_code == 405


def test_a_long_reply_is_cut_says_so_and_keeps_its_cursor():
    reply = {"changes": [{"attributes": ["x" * 5000] * 400}] * 10, "next": "c" * 1500}

    text = short_text(reply)

    assert len(text) <= REPLY_CHARACTERS and "more" in text
    assert (len(json.loads(text)["changes"]), json.loads(text)["next"]) == (10, reply["next"])


def test_what_a_forms_schema_accepts_the_server_accepts():
    random, accepted = Random(1), 0
    types = [
        "string",
        "number",
        "bool",
        "list(string)",
        "map(number)",
        "set(number)",
        "tuple([string, bool])",
        "any",
    ]
    types.append("object({a = string, b = optional(list(number))})")
    values = [
        "a",
        "ab",
        1,
        7,
        True,
        [],
        ["a"],
        ["a", True],
        [1, 7],
        {"a": "a"},
        {"a": 1},
        {"a": "a", "b": [1]},
        {},
    ]
    for _ in range(2000):
        type = random.choice(types)
        rules = random.choice(
            [
                {},
                {"pattern": "a|c"} if type in types[0:4:3] else {},
                {"max": 5} if type in types[1:5:3] else {},
            ]
        )
        variable, value = RuledVariable(type=type, **rules), random.choice(values)
        if jsonschema.Draft202012Validator(form_schema({"x": variable})).is_valid({"x": value}):
            accepted += 1
            assert check_value(variable, value) == [], (type, rules, value)
    assert 200 < accepted < 1000
