"""What a request costs the table, whatever the depth of the hierarchy and the number of resources."""

import pytest

from bench.estate import TAG, Estate
from bench.reads import FLAT, LARGE, PAGE, SMALL, cost, survey
from bench.usage import reading, third_level, used_by
from support.api import Api
from support.platform import LocalPlatform, eventually

# A filtered page gives up after 300 entries. Each costs itself and its record, and an event its resource too.
MOST_ITEMS = 1100


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with LocalPlatform(tmp_path_factory.mktemp("counts") / "data") as platform:
        yield Api(platform)


@pytest.fixture(scope="module")
def costs(api):
    """At 1,000 resources and at 10,000."""
    estate, found = Estate(api), []
    for size in (SMALL, LARGE):
        estate.grow(size)
        found.append(survey(estate))
    return found


def grown(costs, caller):
    small, large = (each[caller] for each in costs)
    return {
        what: (small[what], large[what]) for what in small if large[what].items > FLAT * small[what].items
    }


@pytest.mark.parametrize("caller", ["admin", "member"])
def test_ten_times_the_resources_cost_a_request_no_more(costs, caller):
    assert grown(costs, caller) == {}


def test_the_pages_that_are_compared_are_full(costs):
    for each in costs:
        short = {what for what, found in each["admin"].items() if found.shown < PAGE and "'s" not in what}
        assert short == {"get", "create", "resources by no parent", "audit by resource"}
        assert each["visitor"]["resources"].shown == PAGE
        for what in ("resources", "resources by words", "runs", "waiting runs", "audit", "objects by type"):
            assert each["member"][what].shown == PAGE, what
        assert not any(found.next and found.shown < PAGE for found in each["member"].values())


def test_a_reader_of_one_in_a_hundred_pays_more_only_to_filter_what_they_may_read(costs):
    for what, (_, large) in grown(costs, "visitor").items():
        # With grants in over a dozen subtrees, runs and events are filtered from the whole lists.
        if not ("runs" in what or "audit" in what):
            # Each of their resources has an entry, a record and a team of its own.
            assert large.items <= 3 * LARGE // 100 + 2 * PAGE, what


def test_no_request_reads_more_than_a_fixed_number_of_items(costs):
    assert max(found.items for caller in costs[-1].values() for found in caller.values()) <= MOST_ITEMS


def test_a_resource_is_read_in_four_round_trips_at_any_depth(api):
    chain = [api.create(api.template(None))]
    for _ in range(9):
        chain.append(api.create(api.template(None, [chain[-1]["template"]]), chain[-1]))
    reader = api.person("read", chain[0])
    for resource in chain:
        assert 0 < cost(reader, "GET", f"resources/{resource['id']}").round_trips <= 4


def test_twenty_references_five_levels_deep_are_read_in_five_round_trips(api):
    chain = [api.create(api.template(None))]
    for _ in range(3):
        chain.append(api.create(api.template(None, [chain[-1]["template"]]), chain[-1]))
    source = "".join(f'variable "v{number}" {{ default = 0 }}\n' for number in range(20))
    template = api.template(source + 'output "out" { value = 1 }', [chain[-1]["template"]])
    references = {
        f"v{number}": {"resource": api.create(template, chain[-1])["id"], "output": "out"}
        for number in range(20)
    }
    resource = api.create(template, chain[-1], references=references)
    assert 0 < cost(api.person("read", resource), "GET", f"resources/{resource['id']}").round_trips <= 5


def test_no_partition_key_takes_more_than_a_tenth_of_the_writes(api):
    template, before = api.template(), reading(api)["partitions"]
    for run in [api.start(api.create(template)) for _ in range(4)]:
        api.finish(run)
    written = reading(api)["partitions"] - before
    [(key, units)] = written.most_common(1)
    assert units <= written.total() / 10, key


def test_a_whole_run_three_levels_deep_writes_at_most_half_again_what_the_first_release_wrote(api):
    template, parent = third_level(api)
    used, _ = used_by(api, lambda: api.provisioned(template, parent))
    assert 398 < used["write units"] <= 1.5 * 398


@pytest.mark.long
def test_an_edit_above_2000_descendants_costs_no_more_and_they_become_stale_afterwards(api):
    estate = Estate(api)
    top = f"resources/{estate.chain[0]['id']}"
    few = cost(api, "PATCH", top, {"dependency_tags": [TAG | {"value": "other"}]})
    estate.grow(2000, kinds=["ready"] * 9 + ["done"])
    many = cost(api, "PATCH", top, {"dependency_tags": [TAG | {"value": "yet another"}]})
    # The table refuses a transaction of more than 100 actions, as DynamoDB does.
    assert many == few and many.round_trips <= 10

    applied = {estate.service["id"], *estate.services["done"]}
    last = estate.services["done"][-1]
    eventually(lambda: api.all("audit", resource=last, type="resource.stale_changed"), "the last page", 600)
    stale = api.all("resources", stale="true", template=estate.template, limit=100)
    assert {each["id"] for each in stale} == applied
