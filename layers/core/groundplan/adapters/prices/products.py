"""Picks a query's price from products in the format of AWS's price list."""

import re
from collections.abc import Iterable

from groundplan.domain.base.model import Json
from groundplan.domain.costs.prices import Price, PriceQuery

_HOURLY = re.compile(r"hour|hrs?\b", re.I)


def matching(query: PriceQuery, products: Iterable[Json]) -> list[Json]:
    """Those that the query means, and that are sold on demand."""
    return [one for one in products if one["terms"].get("OnDemand") and query.matches(_attributes(one))]


def price_among(query: PriceQuery, products: Iterable[Json]) -> Price | None:
    """None unless exactly one product matches, since a guess would be worse than no price."""
    found = matching(query, products)
    return _price(query, found[0]) if len(found) == 1 else None


def _attributes(listed: Json) -> dict[str, str]:
    product = listed["product"]
    return {"productFamily": product.get("productFamily", ""), **product["attributes"]}


def _price(query: PriceQuery, product: Json) -> Price | None:
    """The first tier that is not free. Allowances and discounts are the account's, and not one object's."""
    newest = max(product["terms"]["OnDemand"].values(), key=lambda term: term.get("effectiveDate", ""))
    tiers = [
        tier
        for tier in newest["priceDimensions"].values()
        if float(tier["pricePerUnit"].get("USD", 0)) > 0
        and bool(_HOURLY.search(tier["unit"])) == (query.unit == "hour")
    ]
    if not tiers:
        return None
    first = min(tiers, key=lambda tier: float(tier.get("beginRange", 0)))
    usd = float(first["pricePerUnit"]["USD"])
    # EBS lists throughput by the GiB/s, and every other service by the MiB/s.
    return Price(usd=usd / 1024 if first["unit"].startswith("GiBps") else usd)
