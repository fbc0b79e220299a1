"""OpenSearch domains, under their present and their former name."""

import math

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Charge, Lines, hourly, monthly, plus_usage, repeated

_STORAGE = {
    "standard": "ES:Magnetic-Storage",
    "gp2": "ES:GP2-Storage",
    "gp3": "ES:GP3-Storage",
    "io1": "ES:PIOPS-Storage",
}
_GP3_THROUGHPUT = monthly("MiB/s of gp3 throughput", "AmazonES", "ES:GP3-Provisioned-ThroughPut")


def domain(domain: Attributes) -> Lines:
    cluster = domain.block("cluster_config")
    data_nodes = cluster.number("instance_count", 1)
    yield _node("data", cluster.text("instance_type")).times(data_nodes)
    if cluster.flag("dedicated_master_enabled"):
        masters = cluster.number("dedicated_master_count", 3)
        yield _node("master", cluster.text("dedicated_master_type")).times(masters)
    if cluster.flag("warm_enabled"):
        yield _node("warm", cluster.text("warm_type")).times(cluster.number("warm_count"))
        yield plus_usage("warm and cold storage")
    for option in cluster.blocks("node_options"):
        nodes = option.block("node_config")
        if nodes.flag("enabled"):
            yield _node(option.text("node_type"), nodes.text("type")).times(nodes.number("count"))
    volume = domain.block("ebs_options")
    if volume.flag("ebs_enabled"):
        yield from repeated(_volume(volume), data_nodes)
    yield "Not included: extended support of an old version."


def _node(role: str, type: str) -> Charge:
    size = type.removesuffix(".elasticsearch").removesuffix(".search")
    return hourly(f"{size} {role} node", "AmazonES", "ESInstance*", instanceType=f"{size}.search")


def _volume(volume: Attributes) -> Lines:
    type = volume.text("volume_type", "gp2")
    gigabytes = volume.number("volume_size")
    usage_type = volume.choice("volume_type", _STORAGE, "gp2")
    yield monthly(f"GB of {type} storage", "AmazonES", usage_type).times(gigabytes)
    if type == "io1":
        yield monthly("io1 IOPS", "AmazonES", "ES:PIOPS").times(volume.number("iops"))
    if type == "gp3":
        # What is included grows with the volume.
        included_iops = 3000 if gigabytes <= 1024 else 3 * gigabytes
        included_throughput = 125 if gigabytes <= 170 else 250 * math.ceil(gigabytes / 3072)
        yield (
            monthly("gp3 IOPS", "AmazonES", "ES:GP3-PIOPS")
            .times(volume.number("iops", 0))
            .beyond(included_iops)
        )
        yield _GP3_THROUGHPUT.times(volume.number("throughput", 0)).beyond(included_throughput)
