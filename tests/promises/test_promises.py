"""Walks of mixed operations by several people, with the promises checked after each step."""

import os
from collections import Counter
from contextlib import ExitStack
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from promises.operations import OPERATIONS
from promises.walk import Walk
from promises.worlds import InMemory, OnMoto
from support.memory import MemoryPlatform
from support.platform import LocalPlatform

SEED = int(os.environ.get("PROMISES_SEED", "0"))
WALKS = int(os.environ.get("PROMISES_WALKS", "8"))
STEPS = 80
MOST_REAL_LINES = 1000
# Built from booleans, since hypothesis mixes the constants of whatever modules are loaded into other types.
# The same seed would then walk differently from one run of the tests to the next.
CHOICES = st.tuples(*[st.booleans()] * 16).map(lambda bits: sum(bit << n for n, bit in enumerate(bits)))
# Walks that never meet these would pass without having shown anything.
SITUATIONS = (
    "a forecast's approval counted",
    "a plan went beyond its forecast",
    "a freeze held a run",
    "a move voided a plan",
    "a plan was approved",
    "a vote lapsed",
    "an apply failed half-way",
    "refusal plan_outdated",
    "refusal self_approval",
)


def take_any(walk, operations, random):
    """By weight, among those that have something to act on. What has not succeeded yet weighs more."""
    weights = [each.weight + (0 if walk.reached[each.__name__] else 2) for each in operations]
    while not walk.take(random.choices(operations, weights)[0], random):
        pass


class Promises(RuleBasedStateMachine):
    """It has one rule, since hypothesis cannot weigh rules, and most operations need others before them."""

    def __init__(self, reached):
        super().__init__()
        self._reached, self._held, self._walk, self._is_sound = reached, ExitStack(), None, False

    @initialize(jobs_await_approval=st.booleans(), approvers=st.sampled_from([2, 1]))
    def build_estate(self, jobs_await_approval, approvers):
        memory = MemoryPlatform(max_jobs=50, linger_seconds=3600 if jobs_await_approval else 0)
        self._walk = Walk(InMemory(self._held.enter_context(memory)), approvers)

    @rule(choices=CHOICES)
    def step(self, choices):
        self._is_sound = False
        take_any(self._walk, OPERATIONS, Random(f"{SEED} {len(self._walk.story)} {choices}"))
        self._is_sound = True

    def teardown(self):
        with self._held:
            if self._walk:
                self._held.callback(lambda: note("\n".join(self._walk.story)))
                self._reached.update(self._walk.reached)
            if self._is_sound:
                self._walk.finish()


def walk_in_memory(number, walks, reached):
    run_state_machine_as_test(
        seed(number)(lambda: Promises(reached)),
        settings=settings(
            max_examples=walks,
            stateful_step_count=STEPS,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )


@pytest.mark.slow
def test_the_promises_hold_in_memory():
    reached, wanted = Counter(), [*(each.__name__ for each in OPERATIONS), *SITUATIONS]
    walk_in_memory(SEED, WALKS, reached)
    # A new operation reshuffles every walk, so more are taken while something rare has not been met.
    for extra in range(1, 16):
        if not all(reached[each] for each in wanted):
            walk_in_memory(SEED + extra, 4, reached)
    assert [each for each in wanted if not reached[each]] == [], "The walks are too few to meet these."


@pytest.mark.long
def test_the_promises_hold_with_real_opentofu(tmp_path):
    """Until each operation has succeeded once. It also shows that the simulated runner is true to life."""
    random, operations = Random(SEED), [each for each in OPERATIONS if not each.moves_jobs]
    with LocalPlatform(tmp_path / "data") as platform:
        walk = Walk(OnMoto(platform, tmp_path / "fail"), approvers=2)
        try:
            while untried := [each for each in operations if not walk.reached[each.__name__]]:
                assert len(walk.story) < MOST_REAL_LINES, f"These never succeeded: {untried}"
                if random.random() < 0.5 or not walk.take(random.choice(untried), random):
                    take_any(walk, operations, random)
            walk.finish()
        finally:
            print("\n".join(walk.story))
