"""What each type costs, and what is left without a price."""

import pytest

from groundplan.domain.costs.table import RULES
from groundplan.domain.costs.table.without_price import BY_USE, FREE
from support.cost_plans import (
    EXAMPLES,
    LINKED,
    TASK,
    TEMPLATE,
    Unknown,
    change,
    cost_of,
    kept,
    new,
    plan,
    priced,
)


@pytest.mark.parametrize(("type", "values", "expected"), EXAMPLES, ids=[one[0] for one in EXAMPLES])
def test_a_type_costs_the_sum_of_its_parts(type, values, expected):
    cost = cost_of(new(f"{type}.x", **values), *LINKED)
    assert (cost.monthly_after, cost.unpriced) == (pytest.approx(expected, abs=0.006), [])


def test_a_type_is_in_one_list_only():
    assert len(RULES.keys() | FREE | BY_USE) == len(RULES) + len(FREE) + len(BY_USE)


@pytest.mark.parametrize(
    ("one", "reason"),
    [
        (new("aws_s3_bucket.x"), "depends on use"),
        (new("aws_dynamodb_table.x", billing_mode="PAY_PER_REQUEST"), "depends on use"),
        (new("aws_rds_cluster_instance.x", instance_class="db.serverless"), "depends on use"),
        (new("aws_instance.x", instance_market_options=[{"market_type": "spot"}]), "Spot"),
        (new("aws_eks_node_group.x", capacity_type="SPOT"), "Spot"),
        (
            new("aws_ecs_service.x", capacity_provider_strategy=[{"capacity_provider": "FARGATE_SPOT"}]),
            "Spot",
        ),
        (new("aws_ecs_service.x", launch_type="FARGATE", task_definition="other"), "cannot be found"),
        (new("aws_instance.x", instance_type="(sensitive)"), "sensitive"),
        (new("aws_instance.x", instance_type="x9.huge"), "No price was found"),
        (new("aws_ebs_volume.x", size=Unknown(), snapshot_id="snap-1"), "not known"),
        (new("aws_something_new.x"), "no price for this type"),
        (new("google_compute_instance.x"), "Only objects of the AWS provider"),
        (change("apps.Deployment", None, {}, provider_name="kubernetes"), "Kubernetes"),
    ],
)
def test_what_has_no_fixed_price_is_named_with_the_reason(one, reason):
    estimate = priced(plan(one))
    assert estimate.cost.unpriced == [one["address"]]
    assert estimate.objects[0].monthly_after is None
    assert reason in estimate.objects[0].not_priced


def test_what_is_free_is_neither_priced_nor_named():
    free = [new(f"{type}.x") for type in ("aws_vpc", "aws_iam_role", "random_id", "terraform_data")]
    gateway = new("aws_vpc_endpoint.s3", vpc_endpoint_type="Gateway")
    data_source = change("aws_instance.x", None, {}, ["read"], mode="data")
    assert priced(plan(*free, gateway, data_source)).objects == []


def test_a_fixed_part_is_priced_with_a_note_on_usage():
    [gateway] = priced(plan(new("aws_nat_gateway.x", region="us-east-1"))).objects
    assert gateway.components == ["1 × NAT gateway: $32.85"]
    assert gateway.notes == ["Usage is not included: traffic."]


def test_an_attribute_that_aws_fills_in_takes_its_default():
    assert cost_of(new("aws_ebs_volume.x", size=10, type=Unknown())).monthly_after == 1


def test_an_attribute_set_from_an_unknown_value_takes_no_default():
    root = [{"volume_size": Unknown("random_integer.n.result", "random_integer.n")}]
    assert cost_of(new("aws_instance.x", instance_type="t3.micro", root_block_device=root)).unpriced


@pytest.mark.parametrize(
    ("arguments", "unpriced"),
    [
        ({}, 0),
        ({"type": Unknown("var.root")}, 0),
        ({"type": Unknown("random_pet.x.id")}, 1),
        ({"type": Unknown("local.x")}, 1),
    ],
)
def test_a_variable_is_unknown_only_if_its_argument_may_be(arguments, unpriced):
    values = {"size": 10, "type": Unknown("var.type")}
    volume = change("module.m.aws_ebs_volume.x", None, values, module_address="module.m")
    assert cost_of(volume, calls={"m": arguments}).unpriced_count == unpriced


def test_a_new_object_is_found_through_the_reference_to_it():
    group = {"min_size": 1, "max_size": 1, "launch_template": [{"id": Unknown("var.template")}]}
    in_module = change("module.m.aws_autoscaling_group.x", None, group, module_address="module.m")
    service = new("aws_ecs_service.x", launch_type="FARGATE", desired_count=1, task_definition=TASK)
    estimate = priced(plan(in_module, service, *LINKED, calls={"m": {"template": TEMPLATE}}))
    assert [one.monthly_after for one in estimate.objects] == [70.88, 18.02]


@pytest.mark.parametrize(
    ("references", "expected"), [(["count.index"], 70.88), (["aws_launch_template.t[0]"], 8.39), ([], None)]
)
def test_one_of_several_templates_is_chosen_by_its_key_or_not_at_all(references, expected):
    templates = [
        change(f"aws_launch_template.t[{at}]", None, {"instance_type": size}, index=at)
        for at, size in enumerate(["t3.micro", "m5.large"])
    ]
    values = {
        "min_size": 1,
        "max_size": 1,
        "launch_template": [{"id": Unknown("aws_launch_template.t", *references)}],
    }
    group = change("aws_autoscaling_group.x[1]", None, values, index=1)
    assert priced(plan(group, *templates)).objects[0].monthly_after == expected


@pytest.mark.parametrize(("version", "after"), [("$Latest", 70.88), ("$Default", None), ("1", None)])
def test_a_group_follows_a_change_of_its_template_only_if_it_uses_the_latest(version, after):
    old = {"id": "lt-1", "instance_type": "t3.micro", "default_version": 1, "latest_version": 1}
    template = change(
        "aws_launch_template.t", old, old | {"instance_type": "m5.large", "latest_version": Unknown()}
    )
    group = kept(
        "aws_autoscaling_group.x",
        min_size=1,
        max_size=1,
        launch_template=[{"id": "lt-1", "version": version}],
    )
    [cost] = priced(plan(template, group)).objects
    assert (cost.monthly_before, cost.monthly_after) == (8.39, after)


def test_an_attached_volume_or_address_is_counted_once():
    instance = kept(
        "aws_instance.x",
        instance_type="t3.micro",
        associate_public_ip_address=True,
        public_ip="192.0.2.1",
        ebs_block_device=[{"device_name": "/dev/sdf", "volume_id": "vol-1", "volume_size": 100}],
    )
    attached = kept("aws_ebs_volume.x", id="vol-1", size=100), kept("aws_eip.x", public_ip="192.0.2.1")
    assert cost_of(instance, *attached).monthly_after == 22.04


def test_an_image_that_the_plan_shows_decides_the_system():
    image = {
        "address": "data.aws_ami.x",
        "mode": "data",
        "type": "aws_ami",
        "values": {"id": "ami-1", "platform_details": "Windows"},
    }
    prior = {"values": {"root_module": {"resources": [image]}}}
    [instance] = priced(
        plan(new("aws_instance.x", instance_type="t3.micro", ami="ami-1"), prior_state=prior)
    ).objects
    assert "t3.micro Windows instance" in instance.not_priced


@pytest.mark.parametrize("resized", [{"num_cache_clusters": 4}, {"replicas_per_node_group": 3}])
def test_a_replication_group_is_resized_by_whichever_attribute_changes(resized):
    old = {
        "node_type": "cache.t3.micro",
        "num_cache_clusters": 2,
        "num_node_groups": 1,
        "replicas_per_node_group": 1,
    }
    cost = cost_of(change("aws_elasticache_replication_group.x", old, old | resized))
    assert (cost.monthly_before, cost.monthly_after) == (24.82, 49.64)


@pytest.mark.parametrize(("day", "expected"), [("2026-07-28", 73), ("2026-07-29", 438)])
def test_a_cluster_costs_more_from_the_end_of_its_standard_support(day, expected):
    assert (
        cost_of(new("aws_eks_cluster.x", version="1.33"), timestamp=f"{day}T12:00:00Z").monthly_after
        == expected
    )
