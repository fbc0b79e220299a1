"""The first step of an estimate: what a plan's objects use, and which prices that needs."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from groundplan.domain.base.model import Json
from groundplan.domain.costs import table
from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Charge, NotPriced, Product
from groundplan.domain.costs.objects import PlannedObject, PlannedObjects, Side
from groundplan.domain.costs.prices import PriceQuery
from groundplan.domain.costs.regions import provider_regions, region_of

_FORGOTTEN = "What is forgotten still costs money, but is in neither amount."


class Component(NamedTuple):
    words: str
    quantity: float
    query: PriceQuery


@dataclass
class Use:
    """What an object uses on one side of a plan. Empty if it does not exist there, or is free."""

    components: list[Component] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_priced: str | None = None


class ObjectUsage(NamedTuple):
    address: str
    before: Use
    after: Use


class Usage(NamedTuple):
    # Without those that are free.
    objects: list[ObjectUsage]
    queries: list[PriceQuery]


def usage_of(document: Json, default_region: str, regions: Mapping[str, str] | None = None) -> Usage:
    """`document` is the redacted plan, and `regions` is `provider_regions` of the unredacted one."""
    plan = PlannedObjects(document)
    reader = _Reader(plan, default_region, provider_regions(document) | dict(regions or {}))
    objects = []
    for one in plan.managed:
        if table.is_free(one.type, one.provider):
            continue
        before, after = reader.use(one, "before"), reader.use(one, "after")
        if one.forgotten:
            after.notes.append(_FORGOTTEN)
        if before != Use() or after != Use():
            objects.append(ObjectUsage(one.address, before, after))
    return Usage(objects, list(reader.queries.values()))


class _Reader:
    def __init__(self, plan: PlannedObjects, default_region: str, regions: Mapping[str, str]) -> None:
        self._plan = plan
        self._default_region = default_region
        self._regions = regions
        self.queries: dict[tuple[Product, str], PriceQuery] = {}

    def use(self, one: PlannedObject, side: Side) -> Use:
        if side not in one.values:
            return Use()
        try:
            rule = table.rule_for(one.type, one.provider)
            lines = list(rule(Attributes.of(self._plan, one, side)))
            region = region_of(one, side, self._regions)
        except NotPriced as reason:
            return Use(not_priced=str(reason))

        charges = [line for line in lines if isinstance(line, Charge) and line.quantity]
        notes = [line for line in lines if isinstance(line, str)]
        if region is None and any(charge.region is None for charge in charges):
            notes.append(f"The plan does not show its region, so {self._default_region} is assumed.")
        return Use(self._components(charges, region or self._default_region), list(dict.fromkeys(notes)))

    def _components(self, charges: list[Charge], region: str) -> list[Component]:
        quantities: dict[tuple[str, Product, str], float] = defaultdict(float)
        for charge in charges:
            where = region if charge.region is None else charge.region
            quantities[charge.words, charge.product, where] += charge.quantity
        return [
            Component(words, quantity, self._query(product, where))
            for (words, product, where), quantity in quantities.items()
        ]

    def _query(self, product: Product, region: str) -> PriceQuery:
        if (product, region) not in self.queries:
            self.queries[product, region] = PriceQuery(
                service=product.service,
                region=region,
                unit=product.unit,
                usage_type=product.usage_type,
                filters=dict(product.filters),
                without=dict(product.without),
            )
        return self.queries[product, region]
