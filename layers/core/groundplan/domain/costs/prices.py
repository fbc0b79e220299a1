"""Questions to AWS's price list, and their answers."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Model

HOURS_A_MONTH = 730

# The time that a price is for.
Unit = Literal["hour", "month"]
_Text = Annotated[str, Field(max_length=200)]
_Attributes = Annotated[dict[_Text, _Text], Field(max_length=20)]
# `USE2-`, `EU-` or `eu-west-1-`. Others, such as `IA-` and `Outposts-`, make it a different product.
_REGION_PREFIX = re.compile(r"^([A-Z]{3,4}\d|EU|[a-z]{2}(-[a-z]+)+-\d+)-")


class PriceQuery(Model):
    """Describes one product of the price list."""

    service: _Text
    # Empty for a global service.
    region: _Text
    unit: Unit
    # Without the region's prefix. A final `*` stands for any ending.
    usage_type: _Text = ""
    filters: _Attributes = {}
    # Attributes that the product must not have.
    without: _Attributes = {}

    @cached_property
    def key(self) -> str:
        return digest(self.model_dump(exclude_defaults=True))[:32]

    def matches(self, attributes: Mapping[str, str]) -> bool:
        """Whether a product of this service and region is the one that is meant."""
        return (
            all(attributes.get(name) == value for name, value in self.filters.items())
            and not any(attributes.get(name) == value for name, value in self.without.items())
            and self._matches_usage_type(attributes.get("usagetype", ""))
        )

    def _matches_usage_type(self, listed: str) -> bool:
        if self.region:
            listed = _REGION_PREFIX.sub("", listed)
        if self.usage_type.endswith("*"):
            return listed.startswith(self.usage_type.removesuffix("*"))
        return not self.usage_type or listed == self.usage_type


class Price(Model):
    # For one of the product, such as an instance or a GB, for the query's unit of time.
    usd: float = Field(ge=0, allow_inf_nan=False)


class Prices(Model):
    """A query that has no price is left out."""

    by_key: dict[str, Price] = {}
    # The date of the oldest price.
    as_of: date | None = None
    problem: str | None = None
