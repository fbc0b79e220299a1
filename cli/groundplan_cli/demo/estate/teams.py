"""The teams, and the resources that each has in an environment."""

from collections.abc import Iterator
from dataclasses import dataclass

from groundplan.client.models import NewResource, Reference
from groundplan.domain.base.model import Json

ENVIRONMENTS = ("prod", "staging", "dev")
_TEMPLATES = {"db": "database", "queue": "queue", "cache": "cache", "api": "service", "worker": "service"}
_IN_PRODUCTION: dict[str, dict[str, Json]] = {
    "db": {"storage_gb": 200, "backup_days": 30},
    "cache": {"nodes": 3},
    "api": {"replicas": 4},
}
# A service's variable, with the part of its product and the output that fill it.
_NEEDS = {"database": ("db", "endpoint"), "queue": ("queue", "url")}


@dataclass(frozen=True)
class Product:
    name: str
    # Keys of _TEMPLATES, each after those that it refers to.
    parts: tuple[str, ...]
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Team:
    name: str
    description: str
    cost_center: str
    cidr_block: str
    bucket: str
    products: tuple[Product, ...]

    @property
    def developer(self) -> str:
        return f"{self.name}-developer"

    @property
    def owner(self) -> str:
        return f"{self.name}-owner"

    def on_aws(self) -> Iterator[NewResource]:
        """Only production has any, since the AWS provider makes a run ten times as long."""
        parents = [f"/{self.name}/prod"]
        variables = {"cidr_block": self.cidr_block}
        yield NewResource(
            name=f"{self.name}-network", template="network", parents=parents, variables=variables
        )
        yield NewResource(name=f"{self.name}-{self.bucket}", template="bucket", parents=parents)

    def parts(self, product: Product, environment: str) -> Iterator[NewResource]:
        parent, prefix = f"/{self.name}/{environment}", f"{self.name}-{product.name}"
        is_production = environment == "prod"
        for part in product.parts:
            resource = NewResource(
                name=f"{prefix}-{part}",
                template=_TEMPLATES[part],
                parents=[parent],
                labels=[*product.labels],
                variables=_IN_PRODUCTION.get(part, {}) if is_production else {},
                protected=is_production and part == "db",
            )
            if resource.template == "service":
                resource.version = "1.0.0" if is_production else "1.1.0"
                resource.references = {
                    variable: Reference(resource=f"{parent}/{prefix}-{source}", output=output)
                    for variable, (source, output) in _NEEDS.items()
                    if source in product.parts
                }
            yield resource


# situations.py uses only the first product of each team.
TEAMS = (
    Team(
        "retail",
        "The shop, from the catalogue to the invoice.",
        "4711",
        "10.10.0.0/16",
        "invoices",
        (
            Product("billing", ("db", "api"), ("PCI", "tier-1")),
            Product("checkout", ("db", "queue", "cache", "api", "worker"), ("PCI", "tier-1")),
            Product("catalogue", ("db", "cache", "api"), ("public",)),
            Product("accounts", ("db", "api"), ("GDPR",)),
            Product("search", ("cache", "api"), ("public",)),
            Product("mail", ("queue", "worker")),
        ),
    ),
    Team(
        "analytics",
        "Events, the warehouse and reports.",
        "5820",
        "10.20.0.0/16",
        "exports",
        (
            Product("reports", ("db", "api")),
            Product("ingest", ("queue", "api", "worker"), ("GDPR",)),
            Product("warehouse", ("db", "queue", "worker"), ("GDPR",)),
            Product("experiments", ("db", "cache", "api")),
            Product("billing-export", ("queue", "worker"), ("SOX",)),
        ),
    ),
    Team(
        "logistics",
        "Stock, routes and parcels.",
        "6034",
        "10.30.0.0/16",
        "labels",
        (
            Product("tracking", ("db", "api"), ("public", "tier-1")),
            Product("stock", ("db", "queue", "api", "worker"), ("tier-1",)),
            Product("routing", ("cache", "queue", "api", "worker")),
            Product("carriers", ("db", "queue", "worker")),
        ),
    ),
)
