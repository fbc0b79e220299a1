from datetime import timedelta

import pytest

from groundplan.domain.base import ids
from support.api import id_of
from support.clock import fast_forward


class Calendar:
    """Sets freezes on a shop, and lets time pass for it."""

    def __init__(self, shop, advance):
        self._shop, self.advance = shop, advance

    def freeze(self, scope="/retail", api=None, status=201, **fields):
        times = fields or {"ends_at": (ids.now() + timedelta(hours=2)).isoformat()}
        new = {"scope": id_of(scope), "reason": "The winter sale", **times}
        return (api or self._shop.admin).post("freezes", new, status)

    def wait(self, **span):
        self.advance(**span)
        self._shop.memory.sweep()
        self._shop.memory.finish_jobs()

    def applies(self):
        """How many have ended, in any way."""
        return len(self._shop.admin.all("audit", type="run.applied"))


@pytest.fixture
def calendar(shop, monkeypatch):
    return Calendar(shop, fast_forward(monkeypatch))
