"""MSK clusters."""

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Lines, hourly, monthly, plus_usage

_STORAGE = monthly("GB of broker storage", "AmazonMSK", "Kafka.Storage.GP2")
_DEFAULT_GIGABYTES = 1000


def msk_cluster(cluster: Attributes) -> Lines:
    count = cluster.number("number_of_broker_nodes")
    brokers = cluster.block("broker_node_group_info")
    size = brokers.text("instance_type")
    # The usage type of `kafka.m5.large` is `Kafka.m5.large`.
    yield hourly(f"{size} broker", "AmazonMSK", size.capitalize()).times(count)
    if size.startswith("express."):
        yield plus_usage("storage and traffic")
        return
    volume = brokers.block("storage_info").block("ebs_storage_info")
    yield _STORAGE.times(count * volume.number("volume_size", _DEFAULT_GIGABYTES))
    yield "Not included: traffic, tiered storage and provisioned throughput."
