"""The table of types. A rule reads one object, and yields its charges and notes."""

from collections.abc import Callable, Iterable

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Charge, NotPriced, monthly, plus_usage
from groundplan.domain.costs.table import containers, databases, instances, network, search, streams, volumes
from groundplan.domain.costs.table.secrets import KMS_KEY, secret
from groundplan.domain.costs.table.without_price import BY_USE, FREE, FREE_PROVIDERS

Rule = Callable[[Attributes], Iterable[Charge | str]]


def _always(*lines: Charge | str) -> Rule:
    return lambda _: lines


_TRAFFIC = plus_usage("traffic")
_KEY = _always(KMS_KEY, plus_usage("requests and rotated versions"))

RULES: dict[str, Rule] = {
    "aws_alb": network.load_balancer,
    "aws_autoscaling_group": instances.autoscaling_group,
    "aws_db_instance": databases.db_instance,
    "aws_dynamodb_table": databases.dynamodb_table,
    "aws_ebs_volume": volumes.ebs_volume,
    "aws_ec2_transit_gateway_peering_attachment": _always(network.attachment("Peering"), _TRAFFIC),
    "aws_ec2_transit_gateway_vpc_attachment": _always(network.attachment("VPC"), _TRAFFIC),
    "aws_ecs_service": containers.ecs_service,
    "aws_eip": network.elastic_ip,
    "aws_eks_cluster": containers.eks_cluster,
    "aws_eks_node_group": containers.eks_node_group,
    "aws_elasticache_cluster": databases.cache_cluster,
    "aws_elasticache_replication_group": databases.cache_replication_group,
    "aws_elasticsearch_domain": search.domain,
    "aws_elb": network.classic_load_balancer,
    "aws_instance": instances.instance,
    "aws_kms_external_key": _KEY,
    "aws_kms_key": _KEY,
    "aws_kms_replica_external_key": _KEY,
    "aws_kms_replica_key": _KEY,
    "aws_lb": network.load_balancer,
    "aws_msk_cluster": streams.msk_cluster,
    "aws_nat_gateway": network.nat_gateway,
    "aws_opensearch_domain": search.domain,
    "aws_rds_cluster_instance": databases.aurora_instance,
    "aws_rds_cluster": databases.rds_cluster,
    "aws_route53_zone": _always(
        monthly("hosted zone", "AmazonRoute53", "HostedZone").globally(), plus_usage("queries")
    ),
    "aws_secretsmanager_secret": secret,
    "aws_vpc_endpoint": network.endpoint,
    "aws_vpn_connection": network.vpn_connection,
}


def is_free(type: str, provider: str) -> bool:
    return provider in FREE_PROVIDERS or (provider == "aws" and type in FREE)


def rule_for(type: str, provider: str) -> Rule:
    if provider in ("kubernetes", "helm", "kubectl"):
        raise NotPriced("What it costs depends on its Kubernetes cluster.")
    if provider != "aws":
        raise NotPriced("Only objects of the AWS provider are priced.")
    if type in BY_USE:
        raise NotPriced("Its cost depends on use.")
    if type not in RULES:
        raise NotPriced("Groundplan has no price for this type.")
    return RULES[type]
