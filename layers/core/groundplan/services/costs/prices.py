"""Finds the prices that a plan needs, within one API request."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from groundplan.adapters.prices.cache import Answer, PriceCache
from groundplan.adapters.prices.local_table import local_table
from groundplan.adapters.prices.price_list import PriceList
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.base.ids import now
from groundplan.domain.costs.prices import PriceQuery, Prices
from groundplan.services.platform import Platform

_log = logging.getLogger("groundplan")

# Half of what API Gateway allows a request.
_SECONDS = 15.0
_CACHE_THREADS = 8
# The Price List API throttles at a few requests a second.
_API_THREADS = 4


def look_up(platform: Platform, queries: Iterable[PriceQuery], seconds: float = _SECONDS) -> Prices:
    """Never fails because of the price source. `Prices.problem` then says what went wrong."""
    distinct = list({query.key: query for query in queries}.values())
    if platform.deployment.local:
        return _from_local_table(distinct)
    lookup = _Lookup(PriceCache(platform.artifacts), PriceList(platform.deployment.region))
    _in_threads(lookup.read_cache, distinct, _CACHE_THREADS, seconds / 3)
    _in_threads(lookup.fetch, lookup.without_fresh_answer(distinct), _API_THREADS, seconds * 2 / 3)
    return lookup.prices(distinct)


def _from_local_table(queries: list[PriceQuery]) -> Prices:
    table = local_table()
    by_key = {query.key: price for query in queries if (price := table.price(query))}
    problem = None
    if len(by_key) < len(queries):
        problem = f"Local mode has prices only for common sizes in {table.region}."
    return Prices(by_key=by_key, as_of=table.as_of if by_key else None, problem=problem)


class _Lookup:
    def __init__(self, cache: PriceCache, price_list: PriceList) -> None:
        self._cache = cache
        self._price_list = price_list
        self._began = now()
        self._answers: dict[str, Answer] = {}
        self._failure = "AWS's Price List API did not answer in time."

    def read_cache(self, query: PriceQuery) -> None:
        if answer := self._cache.read(query.key):
            # A read that overran its time must not replace what has been fetched since.
            self._answers.setdefault(query.key, answer)

    def fetch(self, query: PriceQuery) -> None:
        try:
            answer = Answer(price=self._price_list.price(query), fetched_at=now())
        except Unavailable as failure:
            self._failure = failure.detail
            return
        self._answers[query.key] = answer
        self._cache.write(query.key, answer)

    def without_fresh_answer(self, queries: list[PriceQuery]) -> list[PriceQuery]:
        """Those with no answer at all come first, in case the time runs out."""
        missing = [query for query in queries if query.key not in self._answers]
        stale = [
            query
            for query in queries
            if (answer := self._answers.get(query.key)) and not answer.is_fresh(self._began)
        ]
        return missing + stale

    def prices(self, queries: list[PriceQuery]) -> Prices:
        problem = None
        if failed := self.without_fresh_answer(queries):
            problem = f"{len(failed)} of {len(queries)} prices could not be fetched. {self._failure}"
            if any(query.key in self._answers for query in failed):
                problem += " Older prices are used where there are any."
            _log.warning(problem)
        # A copy, since a thread that overran its time may still add to them.
        answers = self._answers.copy()
        return Prices(
            by_key={key: answer.price for key, answer in answers.items() if answer.price},
            as_of=min(
                (answer.fetched_at.date() for answer in answers.values() if answer.price), default=None
            ),
            problem=problem,
        )


def _in_threads(
    work: Callable[[PriceQuery], None], queries: list[PriceQuery], threads: int, seconds: float
) -> None:
    """Returns when the time is up, without waiting for a call that hangs."""
    deadline = Deadline(seconds)

    def work_through(share: list[PriceQuery]) -> None:
        for query in deadline.limit(share):
            try:
                work(query)
            except Exception:
                _log.warning("A price could not be looked up or cached.", exc_info=True)

    pool = ThreadPoolExecutor(threads)
    shares = [queries[first::threads] for first in range(min(threads, len(queries)))]
    wait([pool.submit(work_through, share) for share in shares], timeout=seconds)
    pool.shutdown(wait=False)
