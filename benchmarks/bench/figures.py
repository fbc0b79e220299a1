"""A measured figure, and how two things are timed against each other."""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from pydantic import BaseModel

ROUNDS = 5


class Figure(BaseModel):
    measure: str
    unit: str
    measured: float
    # Without a baseline, the target is in `unit`. With one, it is a ratio.
    target: float
    against: str = ""
    baseline: float | None = None
    samples: list[float] = []
    baseline_samples: list[float] = []
    note: str = ""

    @property
    def result(self) -> float:
        return self.measured / self.baseline if self.baseline else self.measured

    @property
    def met(self) -> bool:
        return self.result <= self.target


class Baseline(NamedTuple):
    name: str
    sample: Callable[[], float]
    target: float


def seconds(work: Callable[[], object]) -> Callable[[], float]:
    def timed() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return timed


def alternating(
    measure: str,
    ours: Callable[[], float],
    against: str,
    theirs: Callable[[], float],
    target: float,
    unit: str = "s",
    rounds: int = ROUNDS,
) -> Figure:
    [figure] = against_each(measure, ours, [Baseline(against, theirs, target)], unit, rounds)
    return figure


def against_each(
    measure: str, ours: Callable[[], float], baselines: list[Baseline], unit: str = "s", rounds: int = ROUNDS
) -> list[Figure]:
    """A figure for each baseline. In every round each baseline has its turn, and then ours."""
    sides = [*(each.sample for each in baselines), ours]
    *theirs, samples = zip(*([round(side(), 4) for side in sides] for _ in range(rounds)), strict=True)
    return [
        Figure(
            measure=measure,
            unit=unit,
            measured=median(samples),
            target=baseline.target,
            against=baseline.name,
            baseline=median(their_samples),
            samples=samples,
            baseline_samples=their_samples,
        )
        for baseline, their_samples in zip(baselines, theirs, strict=True)
    ]
