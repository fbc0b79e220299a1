"""The second step of an estimate: usage times prices."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from groundplan.domain.base.model import Model
from groundplan.domain.costs.cost import MOST_NAMED, Cost, ObjectCost, cents, dollars
from groundplan.domain.costs.prices import HOURS_A_MONTH, Price
from groundplan.domain.costs.usage import ObjectUsage, Usage, Use


class Estimate(Model):
    cost: Cost
    objects: list[ObjectCost]


class _Priced(NamedTuple):
    monthly: float | None
    components: list[str]
    not_priced: str | None = None


def estimate(
    usage: Usage, prices: Mapping[str, Price], as_of: date | None = None, problem: str | None = None
) -> Estimate:
    """`prices` are by the keys of `usage.queries`. An object that lacks one of its prices is not priced."""
    objects = [_object_cost(one, prices) for one in usage.objects]
    unpriced = [one.address for one in objects if one.not_priced]
    cost = Cost(
        monthly_before=cents(sum(one.monthly_before or 0 for one in objects)),
        monthly_after=cents(sum(map(_counted_after, objects))),
        unpriced=unpriced[:MOST_NAMED],
        unpriced_count=len(unpriced),
        unpriced_gone=sum(bool(one.not_priced) and one.monthly_after is not None for one in objects),
        prices_as_of=as_of,
        problem=problem,
    )
    return Estimate(cost=cost, objects=objects)


def _counted_after(one: ObjectCost) -> float:
    """An object that loses its price keeps its old amount, or the loss would look like a saving."""
    if one.monthly_after is None:
        return one.monthly_before or 0
    return one.monthly_after


def _object_cost(one: ObjectUsage, prices: Mapping[str, Price]) -> ObjectCost:
    before, after = _priced(one.before, prices), _priced(one.after, prices)
    notes = one.after.notes or one.before.notes
    if after.monthly is None and before.monthly:
        notes = [*notes, "The total after the plan counts it at its earlier amount."]
    if before.monthly is None and after.monthly:
        notes = [*notes, "Only its cost before the plan is not priced."]
    return ObjectCost(
        address=one.address,
        monthly_before=before.monthly,
        monthly_after=after.monthly,
        components=after.components or before.components,
        notes=notes,
        not_priced=after.not_priced or before.not_priced,
    )


def _priced(use: Use, prices: Mapping[str, Price]) -> _Priced:
    if use.not_priced:
        return _Priced(None, [], use.not_priced)
    total = 0.0
    components = []
    for words, quantity, query in use.components:
        price = prices.get(query.key)
        if price is None:
            return _Priced(None, [], f"No price was found for: {words} ({query.region or 'global'}).")
        amount = quantity * price.usd * (HOURS_A_MONTH if query.unit == "hour" else 1)
        total += amount
        components.append(f"{quantity:,.10g} × {words}: {dollars(cents(amount))}")
    return _Priced(cents(total), components)
