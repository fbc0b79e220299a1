"""Plans in OpenTofu's JSON format, made by hand, for the tests of cost estimates."""

from groundplan.adapters.prices.local_table import local_table
from groundplan.domain.costs.estimate import estimate
from groundplan.domain.costs.usage import usage_of


class Unknown:
    """A value that the plan does not know. Without references, the configuration leaves it out."""

    def __init__(self, *references):
        self.references = list(references)


def _known(value):
    if isinstance(value, dict):
        return {name: _known(inner) for name, inner in value.items() if not isinstance(inner, Unknown)}
    return [_known(inner) for inner in value] if isinstance(value, list) else value


def _marks(value):
    if isinstance(value, dict):
        return {name: _marks(inner) for name, inner in value.items()}
    return [_marks(inner) for inner in value] if isinstance(value, list) else isinstance(value, Unknown)


def _expressions(values):
    expressions = {}
    for name, value in values.items():
        if isinstance(value, Unknown):
            if value.references:
                expressions[name] = {"references": value.references}
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            expressions[name] = [_expressions(block) for block in value]
        else:
            expressions[name] = {"constant_value": "(sensitive)"}
    return expressions


def change(address, before, after, actions=None, **more):
    """`more` replaces fields of the resource change, such as `module_address` or `provider_name`."""
    type, name = address.partition("[")[0].split(".")[-2:]
    actions = actions or (["create"] if before is None else ["delete"] if after is None else ["update"])
    return {
        "address": address,
        "mode": "managed",
        "type": type,
        "name": name,
        "provider_name": f"example.com/hashicorp/{type.partition('_')[0]}",
        "change": {
            "actions": actions,
            "before": before,
            "after": _known(after),
            "after_unknown": _marks(after),
        },
        "expressions": _expressions(after or {}),
        **more,
    }


def new(address, **values):
    return change(address, None, values)


def kept(address, **values):
    return change(address, values, values, ["no-op"])


def plan(*changes, calls=None, **more):
    """`calls` has the arguments of the root module's calls, by their names."""
    root = {"resources": [], "module_calls": {}}
    for name, arguments in (calls or {}).items():
        root["module_calls"][name] = {"expressions": _expressions(arguments), "module": {"resources": []}}
    for one in changes:
        called = one.get("module_address", "").removeprefix("module.")
        module = root["module_calls"][called]["module"] if called else root
        block = {"address": f"{one['type']}.{one['name']}", "provider_config_key": "aws"}
        module["resources"].append(block | {"expressions": one["expressions"]})
    return {"resource_changes": list(changes), "configuration": {"root_module": root}, **more}


def priced(document):
    """The estimate at local mode's prices."""
    usage = usage_of(document, "us-east-1")
    return estimate(
        usage, {query.key: price for query in usage.queries if (price := local_table().price(query))}
    )


def cost_of(*changes, **more):
    return priced(plan(*changes, **more)).cost


TEMPLATE = Unknown("aws_launch_template.t.id", "aws_launch_template.t")
TASK = Unknown("aws_ecs_task_definition.t.arn", "aws_ecs_task_definition.t")
# Free objects that the examples refer to.
LINKED = [
    new("aws_launch_template.t", id=Unknown(), name="t", instance_type="m5.large"),
    new("aws_launch_configuration.c", name="c", instance_type="t3.micro", enable_monitoring=True),
    new("aws_ecs_task_definition.t", family="t", cpu="512", memory="1024"),
]
# A type, its attributes, and its monthly cost worked out from the local table.
EXAMPLES = [
    ("aws_instance", {"instance_type": "t3.micro"}, 730 * 0.0104 + 8 * 0.1),
    (
        "aws_instance",
        {
            "instance_type": "m5.large",
            "associate_public_ip_address": True,
            "root_block_device": [{"volume_size": 50, "volume_type": "gp3"}],
            "ebs_block_device": [{"device_name": "/dev/sdf", "volume_size": 100}],
        },
        730 * (0.096 + 0.005) + 50 * 0.08 + 100 * 0.1,
    ),
    ("aws_ebs_volume", {"type": "gp3", "size": 100, "iops": 4000, "throughput": 225}, 8 + 5 + 4),
    ("aws_ebs_volume", {"type": "io1", "size": 100, "iops": 1000}, 12.5 + 65),
    (
        "aws_autoscaling_group",
        {"min_size": 3, "max_size": 5, "desired_capacity": 2, "launch_template": [{"name": "t"}]},
        3 * (730 * 0.096 + 0.8),
    ),
    (
        "aws_autoscaling_group",
        {"min_size": 1, "max_size": 1, "launch_configuration": "c"},
        730 * 0.0104 + 0.8 + 2.1,
    ),
    ("aws_eks_cluster", {"version": "1.35"}, 73),
    (
        "aws_eks_node_group",
        {"scaling_config": [{"desired_size": 2}], "instance_types": ["m6i.large"]},
        2 * (730 * 0.096 + 2),
    ),
    (
        "aws_ecs_service",
        {"launch_type": "FARGATE", "desired_count": 2, "task_definition": "t"},
        2 * 730 * (0.5 * 0.04048 + 0.004445),
    ),
    (
        "aws_db_instance",
        {"engine": "postgres", "instance_class": "db.t4g.micro", "allocated_storage": 50, "multi_az": True},
        730 * 0.032 + 50 * 0.23,
    ),
    (
        "aws_db_instance",
        {
            "engine": "mysql",
            "instance_class": "db.t3.large",
            "allocated_storage": 400,
            "storage_type": "gp3",
            "iops": 13_000,
        },
        730 * 0.136 + 400 * 0.115 + 1000 * 0.02,
    ),
    (
        "aws_rds_cluster_instance",
        {"engine": "aurora-postgresql", "instance_class": "db.t3.medium"},
        730 * 0.082,
    ),
    (
        "aws_elasticache_cluster",
        {"engine": "memcached", "node_type": "cache.t3.micro", "num_cache_nodes": 2},
        2 * 730 * 0.017,
    ),
    (
        "aws_elasticache_replication_group",
        {"node_type": "cache.t4g.micro", "num_node_groups": 2, "replicas_per_node_group": 2},
        6 * 730 * 0.016,
    ),
    (
        "aws_opensearch_domain",
        {
            "cluster_config": [{"instance_type": "t3.small.search", "instance_count": 2}],
            "ebs_options": [{"ebs_enabled": True, "volume_size": 10, "volume_type": "gp3"}],
        },
        2 * (730 * 0.036 + 1.22),
    ),
    (
        "aws_elasticsearch_domain",
        {"cluster_config": [{"instance_type": "t3.small.elasticsearch"}]},
        730 * 0.036,
    ),
    (
        "aws_msk_cluster",
        {"number_of_broker_nodes": 3, "broker_node_group_info": [{"instance_type": "kafka.m5.large"}]},
        3 * (730 * 0.21 + 100),
    ),
    (
        "aws_dynamodb_table",
        {
            "read_capacity": 10,
            "write_capacity": 5,
            "global_secondary_index": [{"read_capacity": 20, "write_capacity": 5}],
        },
        730 * (30 * 0.00013 + 10 * 0.00065),
    ),
    ("aws_nat_gateway", {}, 32.85),
    ("aws_lb", {}, 16.43),
    ("aws_alb", {"load_balancer_type": "network"}, 16.43),
    ("aws_lb", {"load_balancer_type": "gateway", "subnets": ["a", "b"]}, 2 * 730 * 0.0125),
    ("aws_elb", {}, 18.25),
    ("aws_eip", {}, 3.65),
    ("aws_vpc_endpoint", {"vpc_endpoint_type": "Interface", "subnet_ids": ["a", "b"]}, 14.6),
    ("aws_ec2_transit_gateway_vpc_attachment", {}, 36.5),
    ("aws_ec2_transit_gateway_peering_attachment", {}, 36.5),
    ("aws_vpn_connection", {"transit_gateway_id": "tgw-1"}, 73),
    ("aws_kms_key", {}, 1),
    ("aws_secretsmanager_secret", {}, 0.4),
    ("aws_route53_zone", {}, 0.5),
]
