"""What is past a stated limit is refused, by a platform and jobs that could not hold it unpacked."""

import gzip
import json
import re
import resource as system
import tarfile
from pathlib import Path

import pytest

from support.api import Api, fields, unique
from support.platform import LocalPlatform

MB = 1024 * 1024
HEADROOM = 200 * MB


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    with LocalPlatform(tmp_path_factory.mktemp("capped") / "data", MALLOC_ARENA_MAX="2") as running:
        yield running


@pytest.fixture(scope="module")
def provisioned(platform):
    api = Api(platform)
    return api.provisioned(api.template())


@pytest.fixture(scope="module", autouse=True)
def cap(platform, provisioned):
    """Set once a run has loaded the platform's code. Jobs inherit it."""
    status = Path(f"/proc/{platform.process.pid}/status").read_text()
    most = int(re.search(r"VmData:\s+(\d+) kB", status)[1]) * 1024 + HEADROOM
    system.prlimit(platform.process.pid, system.RLIMIT_DATA, (most, most))
    yield
    assert "MemoryError" not in (platform.data / "platform.log").read_text()


def nested(depth):
    return "[" * depth + "]" * depth


def tags(count):
    return [{"name": f"t{index}", "value": "x"} for index in range(count)]


def configs(count, size=1):
    return [{"name": f"c{index}", "value": "x" * size} for index in range(count)]


BODIES = {
    "2 MB": (lambda: json.dumps({"name": "x" * 2 * MB}), 413, "may have 2,097,152"),
    "65 levels": (lambda: f'{{"variables": {{"a": {nested(66)}}}}}', 422, "64 levels"),
    "a million levels": (lambda: f'{{"a": {nested(1_000_000)}}}', 422, "64 levels"),
    "a million digits": (lambda: f'{{"a": {"9" * 1_000_000}}}', 422, "digits"),
    "a huge exponent": (lambda: '{"a": 1e999999999}', 422, "not finite"),
    "a million bad items": (lambda: f'{{"labels": [{",".join("0" * 1_000_000)}]}}', 413, "20,000"),
    "empty tags": (lambda: f'{{"dependency_tags": [{",".join(["{}"] * 600_000)}]}}', 413, "20,000"),
    "bad items within the limit": (lambda: json.dumps({"dependency_tags": [{}] * 19_000}), 422, "required"),
    "unknown fields": (lambda: json.dumps({f"{index:x}": 0 for index in range(150_000)}), 413, "20,000"),
}


@pytest.mark.parametrize("name", BODIES)
def test_a_body_past_a_limit_is_refused_briefly(api, name):
    body, status, cause = BODIES[name]
    reply = api.send("POST", "resources", content=body(), headers={"Content-Type": "application/json"})
    assert (reply.status_code, cause in reply.text) == (status, True), reply.text[:500]
    assert len(reply.content) < 100_000


@pytest.mark.parametrize(
    ("field", "make", "most"),
    [
        ("labels", lambda count: [f"l{index}" for index in range(count)], 20),
        ("dependency_tags", tags, 50),
        ("dependency_configs", configs, 200),
        ("dependency_configs", lambda kilobytes: configs(1, kilobytes * 1024), 255),
    ],
)
def test_a_count_is_taken_up_to_its_limit_and_refused_beyond(api, provisioned, field, make, most):
    api.create(provisioned["template"], **{field: make(most)})
    assert fields(api.create(provisioned["template"], status=422, **{field: make(most + 1)})) == [field]


@pytest.mark.parametrize(("field", "cause"), [("parents", "at most 5"), ("integrations", "at most 8")])
def test_too_many_names_are_refused_before_any_is_looked_up(api, provisioned, field, cause):
    body = {"name": unique(), "template": provisioned["template"], field: list(map(str, range(15_000)))}
    reply = api.send("POST", "resources", body)
    assert reply.status_code == 422 and cause in reply.text
    assert int(reply.headers["x-groundplan-items-read"]) < 50


def test_the_items_of_a_variable_do_not_count_as_fields(api, provisioned):
    refusal = api.edit(provisioned, 422, variables={"text": [0] * 30_000})
    assert fields(refusal) == ["variables.text"]


def test_variables_over_1_mb_are_refused(api, provisioned):
    assert "1,048,576" in api.edit(provisioned, 413, variables={"text": "x" * MB})["detail"]


def test_a_chain_ends_at_20_ancestors(api):
    templates, chain = [], []
    for depth in range(22):
        templates.append(name := unique())
        api.post("templates", {"name": name, "parents": templates[-2:-1], "abstract": True})
        chain.append(api.create(name, *chain[-1:], status=201 if depth <= 20 else 422))
    assert "20 ancestors" in json.dumps(chain[-1])


def test_a_resource_takes_30_grants(api, provisioned):
    resource = api.create(provisioned["template"])
    held = len(api.all("grants", scope=resource["id"]))
    grants = [{"group": f"g{index}", "role": "read", "scope": resource["id"]} for index in range(held, 31)]
    for grant in grants[:-1]:
        api.post("grants", grant)
    assert "30 grants" in json.dumps(api.post("grants", grants[-1], 422))


def test_a_source_that_unpacks_to_4_gb_is_refused(api):
    entry = tarfile.TarInfo("main.tf")
    entry.size = 4096 * MB
    bomb = gzip.compress(entry.tobuf()) + gzip.compress(bytes(16 * MB)) * 256 + gzip.compress(bytes(1024))
    name = api.post("templates", {"name": unique()})["name"]
    assert "250 MB" in api.version(name, bomb, expect="failed")["error"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda: json.dumps([{"id": str(index)} for index in range(10_001)]), "10,000"),
        (lambda: nested(500_000), "nested"),
        (
            lambda: "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "spec.yaml",
        ),
    ],
    ids=["objects", "nesting", "aliases"],
)
def test_a_spec_past_a_limit_is_refused(api, text, cause):
    name = api.post("templates", {"name": unique()})["name"]
    version = api.version(name, {"spec.yaml": text()}, path="spec.yaml", kind="spec", expect="failed")
    assert cause in version["error"] and "The runner" not in version["error"]


def test_a_state_over_100_mb_is_not_read(platform, api, provisioned):
    bucket = platform.environment["GROUNDPLAN_STATE_BUCKET"]
    (key,) = {key for key in platform.keys("state") if not key.endswith(".tflock")}
    version = platform.aws("s3").put_object(Bucket=bucket, Key=key, Body=bytes(100 * MB + 1))["VersionId"]
    reply = api.send(
        "POST", f"resources/{provisioned['id']}/state/restore", {"version": version, "reason": "x"}
    )
    assert reply.status_code == 413, reply.text
