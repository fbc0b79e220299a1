"""Programs keep working: whatever a release offered is still offered."""

from pathlib import Path

import pytest

from compatibility import surface

RELEASES = sorted(Path(__file__).with_name("released").glob("*.txt"))

# Describing the surface loads the CDK.
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def current():
    return surface.lines()


def test_the_first_release_is_recorded():
    assert "07d5938" in [path.stem for path in RELEASES]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_that_a_release_offered_is_gone(release, current):
    assert surface.breaks(set(release.read_text().splitlines()), current) == []


@pytest.mark.parametrize(
    "line",
    [
        "route POST /v1/runs/{id}/approve",
        "route GET /v1/resources query template",
        "schema ResourceView.stale is boolean",
        "command groundplan destroy --cascade",
        "call Client.runs.approve",
        "model ResourceView.outputs",
        "construct Groundplan takes max_jobs",
        "event groundplan.run.applied",
    ],
)
def test_a_removal_is_a_break(line, current):
    assert surface.breaks(current, current - {line}) == [f"gone: {line}"]


def test_an_addition_passes_unless_old_programs_would_have_to_give_it(current):
    added = {"schema NewRun.colour", "schema NewThing", "requires name of schema NewThing"}
    assert surface.breaks(current, current | added) == []
    demand = "requires colour of schema NewRun"
    assert surface.breaks(current, current | added | {demand}) == [f"new: {demand}"]
