import copy

import pytest

from drill.checks import findings
from drill.course import drill, figures

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def calm():
    """The drill has its own platform."""


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    return drill(tmp_path_factory.mktemp("drill"), runs=8, networks=0, platform_kills=2, seed=1)


def test_the_short_drill_finds_nothing(outcome):
    evidence, struck = outcome
    assert not any(findings(evidence).values()), findings(evidence)
    assert {"platform killed", "runner killed while applying"} <= struck.keys()
    assert {"tofu killed alone", "provider killed alone", "runner killed while forecasting"} <= struck.keys()
    assert {"throttle", "lost_reply", "duplicate_step"} <= struck.keys()
    counts = figures(evidence, struck)
    assert counts["runs approved by their forecast"]
    assert counts["runs in environments"] >= 6
    assert evidence.tally and any(seen.in_cloud for seen in evidence.sightings)


def first(evidence):
    return next(each for each in evidence.resources.values() if not each["abstract"])


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        ("stuck resources", lambda e: first(e)["runs"][0].update(status="applying")),
        ("stuck resources", lambda e: first(e).update(lock={"id": "left"})),
        ("stuck resources", lambda e: next(iter(e.batches.values())).update(status="running")),
        ("lost writes", lambda e: e.batches.clear()),
        ("lost writes", lambda e: first(e)["runs"].pop()),
        ("plans applied twice", lambda e: e.tally.append(e.tally[0])),
        ("gaps in events", lambda e: first(e)["events"].pop(3)),
        ("gaps in events", lambda e: setattr(e, "published", [p for p in e.published if p[1] != 3])),
        ("unreported records", lambda e: e.dead_letters.clear()),
        ("unnamed objects", lambda e: e.sightings[-1].in_cloud.extend([("local_file.first", "twin")] * 2)),
    ],
)
def test_each_check_notices_its_fault(outcome, check, damage):
    evidence = copy.deepcopy(outcome[0])
    damage(evidence)
    assert findings(evidence)[check]
