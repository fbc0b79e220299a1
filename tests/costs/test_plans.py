"""How a plan's actions and regions bear on its totals."""

import copy
import json
import random
from datetime import date

import pytest

from groundplan.domain.costs.cost import Cost
from groundplan.domain.costs.regions import provider_regions
from groundplan.domain.costs.usage import usage_of
from support.cost_plans import EXAMPLES, LINKED, Unknown, change, cost_of, kept, new, plan, priced

SMALL, LARGE = {"size": 10}, {"size": 30}
UNKNOWN = {"size": Unknown("random_integer.n.result")}
ODD = [
    None,
    True,
    -1,
    0,
    1e308,
    10**400,
    float("nan"),
    "",
    "x" * 999,
    "\ud800",
    "(sensitive)",
    [],
    [None],
    [[]],
    {},
    {"a": 1},
]


@pytest.mark.parametrize(
    ("actions", "before", "after", "totals"),
    [
        (["create"], None, SMALL, (0, 1)),
        (["no-op"], SMALL, SMALL, (1, 1)),
        (["update"], SMALL, LARGE, (1, 3)),
        (["delete", "create"], SMALL, LARGE, (1, 3)),
        (["create", "delete"], LARGE, SMALL, (3, 1)),
        (["delete"], SMALL, None, (1, 0)),
        (["forget"], SMALL, None, (0, 0)),
    ],
)
def test_an_object_counts_on_the_sides_where_it_exists(actions, before, after, totals):
    cost = cost_of(change("aws_ebs_volume.x", before, after, actions))
    assert (cost.monthly_before, cost.monthly_after) == totals


def test_losing_a_price_is_no_saving():
    cost = cost_of(change("aws_ebs_volume.x", LARGE, UNKNOWN))
    assert (cost.monthly_before, cost.monthly_after, cost.unpriced) == (3, 3, ["aws_ebs_volume.x"])


def test_gaining_a_price_counts_after_the_plan_and_names_the_object():
    cost = cost_of(change("aws_ebs_volume.x", {"size": "(sensitive)"}, LARGE))
    assert (cost.monthly_before, cost.monthly_after, cost.unpriced) == (0, 3, ["aws_ebs_volume.x"])


def test_what_a_targeted_plan_leaves_out_still_counts_and_what_moves_counts_once():
    prior = [
        {
            "address": f"aws_ebs_volume.{name}",
            "type": "aws_ebs_volume",
            "provider_name": "aws",
            "values": LARGE,
        }
        for name in ("old", "other")
    ]
    moved = change("aws_ebs_volume.x", LARGE, LARGE, ["no-op"], previous_address="aws_ebs_volume.old")
    cost = cost_of(moved, prior_state={"values": {"root_module": {"resources": prior}}})
    assert (cost.monthly_before, cost.monthly_after) == (6, 6)


def _regions(document, **more):
    return [query.region for query in usage_of(document, "us-east-1", **more).queries]


def _with_provider_region(expression, **values):
    document = plan(new("aws_eip.x", **values), variables={"region": {"value": "eu-west-2"}})
    document["configuration"]["provider_config"] = {"aws": {"expressions": {"region": expression}}}
    return document


def test_the_region_is_the_objects_else_its_providers_else_the_default():
    from_variable = {"references": ["var.region"]}
    assert _regions(_with_provider_region(from_variable, region="eu-west-1")) == ["eu-west-1"]
    assert _regions(_with_provider_region(from_variable)) == ["eu-west-2"]
    assert _regions(plan(kept("aws_eip.x", arn="arn:aws:ec2:eu-west-3:1:elastic-ip/x"))) == ["eu-west-3"]
    assert "us-east-1 is assumed" in priced(plan(new("aws_eip.x"))).objects[0].notes[0]


def test_a_providers_literal_region_comes_from_the_unredacted_plan():
    regions = provider_regions(_with_provider_region({"constant_value": "sa-east-1"}))
    assert _regions(_with_provider_region({"constant_value": "(sensitive)"}), regions=regions) == [
        "sa-east-1"
    ]
    assert provider_regions(_with_provider_region({"constant_value": "a secret"})) == {}


def test_a_large_plan_asks_for_each_price_once_and_names_the_first_hundred():
    instances = [new(f"aws_instance.x[{at}]", instance_type="t3.micro") for at in range(4000)]
    document = plan(*instances, *(new(f"aws_s3_bucket.x[{at}]") for at in range(1000)))
    cost = priced(document).cost
    assert len(usage_of(document, "us-east-1").queries) == 2
    assert (cost.monthly_after, len(cost.unpriced), cost.unpriced_count) == (33_560, 100, 1000)


def _places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


@pytest.mark.parametrize("seed", range(5))
def test_a_mangled_plan_never_raises(seed):
    chance = random.Random(seed)
    for type, values, _ in EXAMPLES * 6:
        document = copy.deepcopy(plan(change(f"{type}.x", copy.deepcopy(values), values), *LINKED))
        for container, key in chance.sample(list(_places(document)), 6):
            container[key] = copy.deepcopy(chance.choice(ODD))
        cost = priced(document).cost
        assert cost.monthly_after >= 0
        json.dumps(cost.model_dump(), allow_nan=False)


@pytest.mark.parametrize("odd", ODD, ids=lambda odd: type(odd).__name__)
def test_an_odd_attribute_never_raises(odd):
    assert priced(odd).objects == []
    for type, values, _ in EXAMPLES:
        mangled = copy.deepcopy(values)
        for container, key in list(_places(mangled)):
            original, container[key] = container[key], odd
            priced(plan(change(f"{type}.x", mangled, None), *LINKED)).model_dump_json()
            container[key] = original


@pytest.mark.parametrize("hidden", [Unknown("random_pet.x.id"), "(sensitive)"], ids=["unknown", "sensitive"])
def test_hiding_a_value_never_makes_an_object_cheaper(hidden):
    for type, values, expected in EXAMPLES:
        mangled = copy.deepcopy(values)
        for container, key in [place for place in _places(mangled) if isinstance(place[0], dict)]:
            original, container[key] = container[key], hidden
            cost = cost_of(new(f"{type}.x", **mangled), *LINKED)
            assert cost.unpriced or cost.monthly_after >= expected - 0.01, (type, key)
            container[key] = original


@pytest.mark.parametrize("seed", range(5))
def test_a_plan_begins_where_the_last_one_ended(seed):
    chance = random.Random(seed)
    linked = [kept(one["address"], **one["change"]["after"]) for one in LINKED]
    state, last = {}, 0
    for _ in range(10):
        wanted = {f"{type}.x": values for type, values, _ in chance.sample(EXAMPLES, 12)}
        cost = cost_of(*(change(at, state.get(at), wanted.get(at)) for at in state | wanted), *linked)
        assert (cost.monthly_before, cost.unpriced) == (last, [])
        state, last = wanted, cost.monthly_after


@pytest.mark.parametrize(
    ("cost", "words"),
    [
        (
            Cost(monthly_after=32.85, unpriced_count=2),
            "about $32.85 a month (+$32.85), an estimate at list prices; 2 objects are not priced",
        ),
        (
            Cost(monthly_before=2000, monthly_after=1200),
            "about $1,200.00 a month (-$800.00), an estimate at list prices",
        ),
        (Cost(unpriced_count=1, problem="No answer."), "no estimate; 1 object is not priced. No answer."),
    ],
)
def test_a_cost_reads_as_an_estimate(cost, words):
    assert str(cost) == words


def test_a_total_has_the_oldest_date_and_every_gap():
    first = Cost(monthly_after=0.1, unpriced=["a"], unpriced_count=1, prices_as_of=date(2026, 2, 1))
    second = Cost(
        monthly_after=0.2, unpriced=["b"], unpriced_count=150, prices_as_of=date(2026, 1, 1), problem="Late."
    )
    assert Cost.total([first, second, Cost()]) == Cost(
        monthly_after=0.3,
        unpriced=["a", "b"],
        unpriced_count=151,
        prices_as_of=date(2026, 1, 1),
        problem="Late.",
    )
