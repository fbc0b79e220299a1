"""Answers of the Price List API, kept in the artifact bucket."""

from datetime import datetime, timedelta

from pydantic import AwareDatetime, ValidationError

from groundplan.adapters.artifacts import Artifacts
from groundplan.domain.base.model import Model
from groundplan.domain.costs.prices import Price

# An export leaves `bundles/` behind, and the bucket's lifecycle rule deletes what is in it after five weeks.
_PREFIX = "bundles/prices/"


class Answer(Model):
    # None if not exactly one product matched.
    price: Price | None
    fetched_at: AwareDatetime

    def is_fresh(self, at: datetime) -> bool:
        # A size that has no price today may be on sale tomorrow.
        return at - self.fetched_at < timedelta(days=7 if self.price else 1)


class PriceCache:
    def __init__(self, artifacts: Artifacts) -> None:
        self._artifacts = artifacts

    def read(self, key: str) -> Answer | None:
        stored = self._artifacts.read(_PREFIX + key)
        try:
            return Answer.model_validate_json(stored) if stored else None
        except ValidationError:
            return None

    def write(self, key: str, answer: Answer) -> None:
        self._artifacts.write(_PREFIX + key, answer.model_dump_json().encode())
