from itertools import chain, count, islice, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.batches.batch import wave_of
from groundplan.domain.runs.plans import AttributeChange, Change
from groundplan.services.batches.sync_member import essence


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=5))
def test_waves_have_the_sizes_given_and_the_last_size_repeats(sizes):
    waves = chain.from_iterable(map(repeat, count(1), chain(sizes, repeat(sizes[-1]))))
    assert [wave_of(position, sizes) for position in range(80)] == list(islice(waves, 80))


def change(action="change", address="a.b", **attribute):
    return Change(address=address, action=action, attributes=[AttributeChange(path="size", **attribute)])


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (change(before=1, after=2), change(before=1, after=2), True),
        (change(before=1, after=2), change(before=1, after=3), False),
        (change(before=1, after=2), change(before=500, after=2), False),
        (change(before=1, after=2), change("replace", before=1, after=2), False),
        (change(before=1, after=2), change(address="a.c", before=1, after=2), False),
        (change(before="i-1", unknown=True), change(before="i-2", unknown=True), True),
        (change("destroy", before="i-1"), change("destroy", before="i-2"), True),
        (change(after="x", truncated=True), change(after="x", truncated=True), False),
    ],
)
def test_plans_are_alike_only_if_reading_one_tells_what_the_other_does(one, other, same):
    assert (essence(one, "one digest") == essence(other, "another")) is same
