"""The terms in which the table of types says what an object costs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from groundplan.domain.costs.prices import Unit

Pairs = tuple[tuple[str, str], ...]


class NotPriced(Exception):
    """Its text tells the user why."""


class Product(NamedTuple):
    """A `PriceQuery` without its region, and cheap enough to make for each of thousands of objects."""

    service: str
    unit: Unit
    usage_type: str
    filters: Pairs
    without: Pairs = ()


class Charge(NamedTuple):
    words: str
    product: Product
    quantity: float = 1
    # None stands for the object's own region.
    region: str | None = None

    def times(self, factor: float) -> "Charge":
        return self._replace(quantity=self.quantity * factor)

    def beyond(self, included: float) -> "Charge":
        return self._replace(quantity=max(0, self.quantity - included))

    def in_region(self, region: str) -> "Charge":
        return self._replace(words=f"{self.words} in {region}", region=region)

    def globally(self) -> "Charge":
        return self._replace(region="")

    def without(self, **attributes: str) -> "Charge":
        return self._replace(product=self.product._replace(without=tuple(attributes.items())))


# Charges, and notes on what they assume or leave out.
Lines = Iterator[Charge | str]


def hourly(words: str, service: str, usage_type: str = "", **filters: str) -> Charge:
    return Charge(words, Product(service, "hour", usage_type, tuple(filters.items())))


def monthly(words: str, service: str, usage_type: str = "", **filters: str) -> Charge:
    return Charge(words, Product(service, "month", usage_type, tuple(filters.items())))


def repeated(lines: Iterable[Charge | str], count: float) -> Lines:
    for line in lines:
        yield line.times(count) if isinstance(line, Charge) else line


def plus_usage(what: str) -> str:
    return f"Usage is not included: {what}."
