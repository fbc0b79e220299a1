"""No request gets a 500, or a reply that the OpenAPI document does not describe.

Generated input must never make the platform contact anything. So each route that uses an address is
left out (`REACHES_OUT`), a CI trust is never sent, and no job can start once the examples exist, which keeps
generated Rego and variables from running.
"""

import json
import re
from urllib.parse import quote

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from support.api import Api, unique
from support.platform import LocalPlatform

REACHES_OUT = re.compile(
    r"PUT /v1/slack|POST /v1/subscriptions|POST /v1/templates/.*/versions|POST /v1/token-exchange"
    r"|(POST|PATCH) /v1/(integrations|storages).*|GET /v1/doctor|\w+ .*/cluster(/.*)?"
)
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
EXAMPLES = 6
REGO = "package groundplan\n"
EDGE_TEXTS = ["", "\x00", "\U0001f600" * 100, "x" * 2100]
EDGE_TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12-31T23:59:59Z"]
EDGE_NUMBERS = [-1, 0, 1e-300, 10**30, 1e308]


class Estate:
    """A platform with one of most things, so that requests get past their look-ups."""

    def __init__(self, platform):
        admin = Api(platform)
        self.api = api = admin.person("owner")
        template = admin.template()
        resource = admin.provisioned(template)
        run = admin.plan(admin.create(template))
        faults = {"faults": [{"kind": "job_quota"}]}
        admin.http.put(f"{platform.aws_url}/_groundplan/faults", json=faults).raise_for_status()
        person = admin.person("read").name
        policy = admin.post("policies", {"name": unique(), "rego": REGO})
        self.in_path = {
            **dict.fromkeys(["resources", "adoptions"], resource["id"]),
            **dict.fromkeys(["versions", "differences", "revisions"], "1"),
            "runs": run["id"],
            "templates": template,
            "principals": person,
            "policies": policy["name"],
            "outputs": "text",
            "graph": "mermaid",
            "integrations": "sandbox",
        }
        self.fields = {
            "template": template,
            "principal": person,
            "role": "read",
            "scope": resource["id"],
            "root": resource["id"],
            "run": run["id"],
            "action": "dry_run",
            "rego": REGO,
            "plan_digest": "another",
        }
        self.document = api.get("openapi.json")
        schema = schemathesis.openapi.from_dict(self.document)
        every = [result.ok() for result in schema.get_all_operations()]
        # What removes an example or ends the run goes last.
        self.operations = sorted(
            (each for each in every if not REACHES_OUT.fullmatch(each.label)),
            key=lambda each: bool(re.search("^DELETE|/(release|reject|cancel)$", each.label)),
        )
        assert len(self.operations) > 0.75 * len(every)
        self.session = requests.Session()
        self.session.trust_env = False

    def real_path(self, operation):
        named = re.findall(r"([\w-]+)/\{(\w+)\}", operation.path)
        return {name: self.in_path.get(before, "none") for before, name in named}

    def definition(self, schema):
        """Follows references, and takes the first choice of a union."""
        while "$ref" in schema or "anyOf" in schema or "allOf" in schema:
            name = schema.get("$ref", "").rpartition("/")[2]
            choices = schema.get("anyOf") or schema.get("allOf")
            schema = self.document["components"]["schemas"][name] if name else choices[0]
        return schema

    def edges(self, schema):
        schema = self.definition(schema)
        if schema.get("format") == "date-time":
            return EDGE_TIMES
        if "properties" in schema:
            inside = schema["properties"].items()
            return [{name: edge} for name, each in inside if name != "trusts" for edge in self.edges(each)]
        if schema.get("type") == "array":
            return [[edge] for edge in self.edges(schema.get("items", {}))[:4]]
        if schema.get("type") == "object":
            return [{text: text} for text in EDGE_TEXTS]
        if schema.get("type") in ("integer", "number"):
            return EDGE_NUMBERS
        return [] if "enum" in schema or schema.get("type") == "boolean" else EDGE_TEXTS

    def required(self, schema):
        schema = self.definition(schema)
        return {
            name: self.fields.get(name)
            or self.definition(schema["properties"][name]).get("enum", [unique()])[0]
            for name in schema.get("required", [])
        }

    def faults_of(self, case):
        if isinstance(case.body, dict):
            case.body.pop("trusts", None)
        headers = {"Authorization": f"Bearer {self.api.token}"}
        reply = case.call(self.api.platform.url, session=self.session, headers=headers, timeout=120)
        try:
            case.validate_response(reply, checks=CHECKS)
        except FailureGroup as group:
            sent = json.dumps([case.path_parameters, case.query, case.body], default=str)[:400]
            said = " ".join(f"{each.title}: {each.message[:300]}" for each in group.exceptions)
            return [f"{case.operation.label} {sent} gave {reply.status_code}. {said}"]
        return []


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with LocalPlatform(tmp_path_factory.mktemp("generated") / "data") as platform:
        yield Estate(platform)


def edge_cases(estate, operation):
    """A sound request, then the same with one value at a time at an edge."""
    described = estate.document["paths"][operation.path][operation.method.lower()]
    path = estate.real_path(operation)
    content = described.get("requestBody", {}).get("content", {}).get("application/json")

    def case(path=path, query=None, changed=None):
        body = {"body": estate.required(content["schema"]) | (changed or {})} if content else {}
        return operation.Case(path_parameters=path, query=query or {}, **body)

    for name in path:
        yield from (case(path=path | {name: quote(text)}) for text in ("\x00", "x" * 2100, "9" * 30))
    for parameter in described.get("parameters", []):
        if parameter["in"] == "query" and parameter["name"] != "limit":
            yield from (
                case(query={parameter["name"]: edge}) for edge in estate.edges(parameter["schema"])[1:]
            )
    if content:
        yield from (case(changed=edge) for edge in estate.edges(content["schema"]))
    yield case()


def generated_cases(estate, operation):
    cases = []

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(), st.booleans())
    def collect(case, made_up):
        if not made_up:
            case.path_parameters = estate.real_path(operation)
            if isinstance(case.body, dict):
                case.body |= {name: estate.fields[name] for name in case.body.keys() & estate.fields.keys()}
        cases.append(case)

    collect()
    return cases


def test_no_request_gets_a_500_or_an_undocumented_reply(estate):
    faults = [
        fault
        for operation in estate.operations
        for cases in (edge_cases, generated_cases)
        for case in cases(estate, operation)
        for fault in estate.faults_of(case)
    ]
    assert not faults, "\n".join(faults)
    estate.api.get("settings")


def test_a_500_is_noticed(estate):
    url = f"{estate.api.platform.aws_url}/_groundplan/faults"
    (me,) = (each for each in estate.operations if each.label == "GET /v1/me")
    faults = [{"kind": "job_quota"}, {"kind": "denied", "function": "*Api*", "count": 1}]
    estate.api.http.put(url, json={"faults": faults}).raise_for_status()
    (fault,) = estate.faults_of(me.Case())
    assert "gave 500" in fault
