"""The prices of local mode, which has no Price List API. The data file says where they come from."""

import tomllib
from collections.abc import Iterator
from datetime import date
from functools import cache
from importlib.resources import files

from groundplan.domain.base.model import Model
from groundplan.domain.costs.prices import Price, PriceQuery, Unit


class _Products(Model):
    """Products that share their attributes, except for the one named `by`."""

    service: str
    unit: Unit
    attributes: dict[str, str] = {}
    by: str = "usagetype"
    usd: dict[str, float]


class LocalTable(Model):
    as_of: date
    region: str
    products: list[_Products]

    def price(self, query: PriceQuery) -> Price | None:
        found = list(self._matching(query)) if query.region in (self.region, "") else []
        return Price(usd=found[0]) if len(found) == 1 else None

    def _matching(self, query: PriceQuery) -> Iterator[float]:
        for group in self.products:
            if (group.service, group.unit) == (query.service, query.unit):
                for value, usd in group.usd.items():
                    if query.matches({**group.attributes, group.by: value}):
                        yield usd


@cache
def local_table() -> LocalTable:
    source = files("groundplan.adapters.prices").joinpath("us-east-1.toml").read_text(encoding="utf-8")
    return LocalTable.model_validate(tomllib.loads(source))
