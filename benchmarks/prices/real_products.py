"""Checks that each query finds exactly one product in terracost's copy of the price list for eu-west-1."""

import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from groundplan.adapters.prices.products import matching, price_among
from groundplan.domain.base.model import Json
from groundplan.domain.costs.prices import PriceQuery
from groundplan.domain.costs.usage import usage_of

REGION = "eu-west-1"

_PRODUCT = re.compile(r"`pricing_products` VALUES \((\d+),'aws','\w+','(.*?)','(\w+)','(.*?)','(\{.*\})'\)")
_PRICE = re.compile(
    r"`pricing_product_prices` VALUES \((\d+),(\d+),'\w+','USD','(.*?)',([\d.]+),'(\{.*\})'\)"
)
# terracost keeps the CSV price list's column names. Those not here differ only in their first letter.
_API_NAMES = {
    "UsageType": "usagetype",
    "CapacityStatus": "capacitystatus",
    "PreInstalledSW": "preInstalledSw",
    "VolumeAPIName": "volumeApiName",
}
_DATABASE_ENGINES = {
    ("MySQL", None): "mysql",
    ("MariaDB", None): "mariadb",
    ("PostgreSQL", None): "postgres",
    ("Oracle", "Enterprise"): "oracle-ee",
    ("Oracle", "Standard Two"): "oracle-se2",
    ("SQL Server", "Enterprise"): "sqlserver-ee",
    ("SQL Server", "Express"): "sqlserver-ex",
    ("SQL Server", "Standard"): "sqlserver-se",
    ("SQL Server", "Web"): "sqlserver-web",
}


class RealProducts:
    def __init__(self, terracost: Path) -> None:
        self._products: dict[tuple[str, str | None], list[Json]] = defaultdict(list)
        for service, product in _read(next((terracost / "mysql/testdata").glob("*pricing.sql.gz"))):
            self._products[service, product["product"]["attributes"].get("instanceType")].append(product)
        self._services = {service for service, _ in self._products}

    def outcome(self, query: PriceQuery) -> str:
        if query.service not in self._services:
            return "service not in the data"
        products = self._products.get((query.service, query.filters.get("instanceType")), [])
        found = len(matching(query, products))
        if found == 1:
            return "exactly one" if price_among(query, products) else "one, without a price"
        return "several" if found else "none"

    def every_size(self) -> list[PriceQuery]:
        """The queries for an object of each size and engine in the data, and of each kind of storage."""
        changes = [
            {
                "address": f"{type}.o{at}",
                "type": type,
                "provider_name": "aws",
                "change": {"actions": ["create"], "after": values},
            }
            for at, (type, values) in enumerate([*self._sized_objects(), *_other_objects()])
        ]
        return usage_of({"resource_changes": changes}, REGION).queries

    def _sized_objects(self) -> Iterator[tuple[str, Json]]:
        for (service, size), products in self._products.items():
            for listed in (product["product"]["attributes"] for product in products if size):
                if service == "AmazonEC2" and listed.get("operatingSystem") == "Linux":
                    if tenancy := {"Shared": "default", "Dedicated": "dedicated"}.get(listed["tenancy"]):
                        yield "aws_instance", {"instance_type": size, "tenancy": tenancy}
                elif service == "AmazonElastiCache":
                    yield (
                        "aws_elasticache_cluster",
                        {"node_type": size, "engine": listed["cacheEngine"].lower()},
                    )
                elif service == "AmazonRDS":
                    yield from _database(size, listed)


def _database(size: str, listed: dict[str, str]) -> Iterator[tuple[str, Json]]:
    name = listed.get("databaseEngine", "")
    if listed["deploymentOption"] == "Multi-AZ (readable standbys)":
        # That is a Multi-AZ DB cluster, which is not priced.
        return
    if name.startswith("Aurora "):
        yield "aws_rds_cluster_instance", {"instance_class": size, "engine": name.lower().replace(" ", "-")}
    elif engine := _DATABASE_ENGINES.get((name, listed.get("databaseEdition"))):
        licence = listed["licenseModel"].lower().replace(" ", "-")
        zones = listed["deploymentOption"] != "Single-AZ"
        yield (
            "aws_db_instance",
            {"instance_class": size, "engine": engine, "multi_az": zones, "license_model": licence},
        )


def _other_objects() -> Iterator[tuple[str, Json]]:
    for type in ("standard", "gp2", "gp3", "io1", "io2", "sc1", "st1"):
        yield "aws_ebs_volume", {"type": type, "size": 100, "iops": 80_000, "throughput": 500}
    for type in ("standard", "gp2", "gp3", "io1", "io2"):
        storage = {"storage_type": type, "allocated_storage": 500, "iops": 20_000, "storage_throughput": 900}
        for engine, zones in (("mysql", False), ("mysql", True), ("sqlserver-se", True)):
            yield (
                "aws_db_instance",
                {"instance_class": "db.m5.large", "engine": engine, "multi_az": zones, **storage},
            )
    for type in ("application", "network", "gateway"):
        yield "aws_lb", {"load_balancer_type": type}
    yield "aws_elb", {}
    yield "aws_nat_gateway", {}
    yield "aws_instance", {"instance_type": "t3.micro", "monitoring": True}


def report(title: str, queries: list[PriceQuery], products: RealProducts) -> None:
    outcomes = [(products.outcome(query), query) for query in queries]
    print(f"\n{title}: {len(queries)}")
    for outcome, count in Counter(outcome for outcome, _ in outcomes).most_common():
        print(f"{count:6} {outcome}")
    for outcome, query in outcomes:
        if outcome not in ("exactly one", "service not in the data"):
            print(f"  {outcome}: {query.service} {query.usage_type} {', '.join(query.filters.values())}")


def _read(dump: Path) -> Iterator[tuple[str, Json]]:
    """Each product of the region with its service, in the format of the Price List API."""
    tiers: dict[str, dict[str, Json]] = defaultdict(dict)
    with gzip.open(dump, "rt") as file:
        rows = list(file)
    for found in filter(None, map(_PRICE.search, rows)):
        id, product, unit, usd, quoted = found.groups()
        terms = _json(quoted)
        if terms["TermType"] == "OnDemand":
            tiers[product][id] = {
                "unit": unit,
                "beginRange": terms.get("StartingRange", "0"),
                "pricePerUnit": {"USD": usd},
            }
    for found in filter(None, map(_PRODUCT.search, rows)):
        id, region, service, family, quoted = found.groups()
        attributes = {
            _API_NAMES.get(name, name[0].lower() + name[1:]): value for name, value in _json(quoted).items()
        }
        terms = {"OnDemand": {id: {"priceDimensions": tiers[id]}}} if id in tiers else {}
        if region == REGION:
            yield service, {"product": {"productFamily": family, "attributes": attributes}, "terms": terms}


def _json(quoted: str) -> Json:
    return json.loads(re.sub(r"\\(.)", r"\1", quoted))
