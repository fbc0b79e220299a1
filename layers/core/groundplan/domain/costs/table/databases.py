"""RDS, Aurora, ElastiCache and DynamoDB."""

from typing import NamedTuple

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Charge, Lines, NotPriced, hourly, monthly, plus_usage

_INCLUDED = "License included"
_OWN = "Bring your own license"
_LICENCES = {"license-included": _INCLUDED, "bring-your-own-license": _OWN}


class _Engine(NamedTuple):
    name: str
    edition: str = ""
    licence: str = ""
    # From this size on, gp3 storage is striped over four volumes and includes four times the performance.
    striped_from: float = 400


_AURORA = {
    "aurora": "Aurora MySQL",
    "aurora-mysql": "Aurora MySQL",
    "aurora-postgresql": "Aurora PostgreSQL",
}
_NEVER = float("inf")
_ENGINES = {
    "mariadb": _Engine("MariaDB"),
    "mysql": _Engine("MySQL"),
    "postgres": _Engine("PostgreSQL"),
    "oracle-ee": _Engine("Oracle", "Enterprise", _OWN, 200),
    "oracle-ee-cdb": _Engine("Oracle", "Enterprise", _OWN, 200),
    "oracle-se2": _Engine("Oracle", "Standard Two", _INCLUDED, 200),
    "oracle-se2-cdb": _Engine("Oracle", "Standard Two", _INCLUDED, 200),
    "sqlserver-ee": _Engine("SQL Server", "Enterprise", _INCLUDED, _NEVER),
    "sqlserver-ex": _Engine("SQL Server", "Express", _INCLUDED, _NEVER),
    "sqlserver-se": _Engine("SQL Server", "Standard", _INCLUDED, _NEVER),
    "sqlserver-web": _Engine("SQL Server", "Web", _INCLUDED, _NEVER),
}
# The usage types of a GB and of an IOPS.
_STORAGE = {
    "standard": ("StorageUsage", None),
    "gp2": ("GP2-Storage", None),
    "gp3": ("GP3-Storage", "GP3-PIOPS"),
    "io1": ("PIOPS-Storage", "PIOPS"),
    "io2": ("PIOPS-Storage-IO2", "IO2-PIOPS"),
}
_SMALLEST_STORAGE = 20
_RDS_EXTRAS = "Not included: backups, I/O, CPU credits, monitoring, and extended support of an old version."
_CACHE_ENGINES = {"memcached": "Memcached", "redis": "Redis", "valkey": "Valkey"}


def db_instance(database: Attributes) -> Lines:
    # A new replica takes from its source what it does not set.
    source = database.linked("aws_db_instance", "replicate_source_db") or database.empty()
    engine = (database if database.has("engine") else source).choice("engine", _ENGINES)
    zones = "Multi-AZ" if database.flag("multi_az") else "Single-AZ"
    size = database.text("instance_class")
    filters = {"instanceType": size, "databaseEngine": engine.name, "deploymentOption": zones}
    if engine.edition:
        licence = _LICENCES.get(database.text("license_model", ""), engine.licence)
        filters |= {"databaseEdition": engine.edition, "licenseModel": licence}
    words = " ".join(filter(None, (size, zones, engine.name, engine.edition, "instance")))
    yield hourly(words, "AmazonRDS", **filters).without(deploymentModel="Custom")
    yield from _db_storage(database, source, engine, zones)
    yield _RDS_EXTRAS


def _db_storage(database: Attributes, source: Attributes, engine: _Engine, zones: str) -> Lines:
    gigabytes = database.number("allocated_storage", 0) or source.number("allocated_storage", 0)
    if not gigabytes:
        if any(map(database.has, ("snapshot_identifier", "replicate_source_db", "restore_to_point_in_time"))):
            raise NotPriced("The size of its storage comes from another database or a snapshot.")
        gigabytes = _SMALLEST_STORAGE
        yield f"It sets no allocated_storage, so the least is assumed: {_SMALLEST_STORAGE} GB."
    iops = database.number("iops", 0)
    usual = source.text("storage_type", "io1" if iops else "gp2")
    type = database.text("storage_type", usual)
    for_gigabytes, for_iops = database.choice("storage_type", _STORAGE, usual)
    copies = ""
    if zones == "Multi-AZ":
        copies = "Mirror-" if engine.name == "SQL Server" else "Multi-AZ-"

    def charge(words: str, usage_type: str) -> Charge:
        return monthly(words, "AmazonRDS", f"RDS:{copies}{usage_type}", databaseEngine="Any")

    yield charge(f"GB of {type} storage", for_gigabytes).times(gigabytes)
    if type == "gp3":
        stripes = 4 if gigabytes >= engine.striped_from else 1
        throughput = database.number("storage_throughput", 0)
        yield charge("gp3 IOPS", "GP3-PIOPS").times(iops).beyond(3000 * stripes)
        yield charge("MiB/s of gp3 throughput", "GP3-Throughput").times(throughput).beyond(125 * stripes)
    elif for_iops:
        yield charge(f"{type} IOPS", for_iops).times(iops or source.number("iops"))


def rds_cluster(cluster: Attributes) -> Lines:
    if cluster.has("db_cluster_instance_class"):
        raise NotPriced("Groundplan has no price for a Multi-AZ DB cluster.")
    raise NotPriced("Its storage, I/O and serverless capacity depend on use.")


def aurora_instance(instance: Attributes) -> Lines:
    size = instance.text("instance_class")
    if size == "db.serverless":
        raise NotPriced("Its cost depends on use.")
    engine = instance.choice("engine", _AURORA, "aurora")
    cluster = instance.linked("aws_rds_cluster", "cluster_identifier")
    if cluster and cluster.text("storage_type", "") == "aurora-iopt1":
        words, usage_type = f"{size} I/O-Optimized {engine} instance", "InstanceUsageIOOptimized:*"
    else:
        words, usage_type = f"{size} {engine} instance", "InstanceUsage:*"
    yield hourly(words, "AmazonRDS", usage_type, instanceType=size, databaseEngine=engine)
    if cluster is None:
        yield "Its cluster is not in this plan, and is assumed not to be I/O-Optimized."
    yield _RDS_EXTRAS


def cache_cluster(cluster: Attributes) -> Lines:
    if cluster.has("replication_group_id"):
        raise NotPriced("Its node is one of a replication group's.")
    return _cache_nodes(cluster, cluster.number("num_cache_nodes", 1))


def cache_replication_group(group: Attributes) -> Lines:
    # There are two ways to give its size, and a plan leaves the other one at its old value.
    by_shards = group.has("num_node_groups") or group.has("replicas_per_node_group")
    if by_shards and not group.changes("num_cache_clusters"):
        nodes = group.number("num_node_groups", 1) * (1 + group.number("replicas_per_node_group", 0))
    else:
        nodes = group.number("num_cache_clusters", 1)
    return _cache_nodes(group, nodes)


def _cache_nodes(cache: Attributes, count: float) -> Lines:
    size = cache.text("node_type")
    engine = cache.choice("engine", _CACHE_ENGINES, "redis")
    node = hourly(
        f"{size} {engine} node", "AmazonElastiCache", "NodeUsage:*", instanceType=size, cacheEngine=engine
    )
    yield node.times(count)
    yield "Not included: backups, and extended support of an old version."


def dynamodb_table(table: Attributes) -> Lines:
    if table.text("billing_mode", "PROVISIONED") != "PROVISIONED":
        raise NotPriced("Its cost depends on use.")
    prefix = table.choice("table_class", {"STANDARD": "", "STANDARD_INFREQUENT_ACCESS": "IA-"}, "STANDARD")
    parts = [table, *table.blocks("global_secondary_index")]
    replicas = [replica.text("region_name") for replica in table.blocks("replica")]
    reads = hourly("read capacity unit", "AmazonDynamoDB", f"{prefix}ReadCapacityUnit-Hrs")
    writes = hourly("write capacity unit", "AmazonDynamoDB", f"{prefix}WriteCapacityUnit-Hrs")
    if replicas:
        writes = hourly(
            "replicated write capacity unit", "AmazonDynamoDB", f"{prefix}ReplWriteCapacityUnit-Hrs"
        )
    for unit, attribute in ((reads, "read_capacity"), (writes, "write_capacity")):
        charge = unit.times(sum(one.number(attribute) for one in parts))
        yield charge
        yield from map(charge.in_region, replicas)
    yield plus_usage("storage, backups, and capacity that scaling adds")
