"""AWS's Price List Query API."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from groundplan.adapters.aws import error_code, new_client
from groundplan.adapters.prices.products import price_among
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.base.model import Json
from groundplan.domain.costs.prices import Price, PriceQuery

_CONFIG = Config(retries={"mode": "standard", "total_max_attempts": 3}, connect_timeout=2, read_timeout=4)
# The API is in three regions, each of which has the prices of all.
_ENDPOINTS = {
    "eu": "eu-central-1",
    "af": "eu-central-1",
    "il": "eu-central-1",
    "ap": "ap-south-1",
    "me": "ap-south-1",
}
# A query that needs more pages than this is too vague to mean one product.
_MOST_PAGES = 5


class PriceList:
    def __init__(self, own_region: str) -> None:
        self._endpoint = _ENDPOINTS.get(own_region.partition("-")[0], "us-east-1")

    def price(self, query: PriceQuery) -> Price | None:
        """None unless exactly one product matches. Raises `Unavailable` if the API gives no usable answer."""
        try:
            products = self._products(query)
            return None if products is None else price_among(query, products)
        except ClientError as error:
            raise Unavailable(f"AWS's Price List API answered {error_code(error)}.") from error
        except BotoCoreError as error:
            raise Unavailable("AWS's Price List API could not be reached.") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise Unavailable("The answer of AWS's Price List API could not be read.") from error

    def _products(self, query: PriceQuery) -> list[Json] | None:
        request = {
            "ServiceCode": query.service,
            "Filters": list(_filters(query)),
            "FormatVersion": "aws_v1",
            "MaxResults": 100,
        }
        products: list[Json] = []
        for _ in range(_MOST_PAGES):
            page = _client(self._endpoint).get_products(**request)
            products += map(json.loads, page["PriceList"])
            if not page.get("NextToken"):
                return products
            request["NextToken"] = page["NextToken"]
        return None


@cache
def _client(region: str) -> Any:
    return new_client("pricing", region_name=region, config=_CONFIG)


def _filters(query: PriceQuery) -> Iterator[dict[str, str]]:
    """These only narrow the search. `PriceQuery.matches` decides."""
    if query.region:
        yield {"Type": "TERM_MATCH", "Field": "regionCode", "Value": query.region}
    for name, value in query.filters.items():
        yield {"Type": "TERM_MATCH", "Field": name, "Value": value}
    if query.usage_type:
        yield {"Type": "CONTAINS", "Field": "usagetype", "Value": query.usage_type.removesuffix("*")}
