import os
from collections import Counter
from datetime import timedelta

import pytest

from groundplan.domain.resources.drift import DriftPass, DriftSchedule, rota_position
from groundplan.domain.resources.listings import DRIFT_ROTA
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Settings
from recovery.scenes import events, runs
from support.api import fields
from support.failures import sweep, sweep_until
from support.lifecycle import stands
from support.platform import LocalPlatform

FILE = """
variable "path" {}
variable "input" {}
resource "local_file" "this" {
  filename = var.path
  content  = file(var.input)
}
"""
OFTEN = {"drift": {"enabled": True, "every_hours": 0.0003}}


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    """The schedule reaches every resource, so no other test's may be there."""
    with LocalPlatform(tmp_path_factory.mktemp("drift") / "data") as running:
        yield running


@pytest.fixture
def resource(api, tmp_path):
    (tmp_path / "input").write_text("text")
    made = api.provisioned(
        api.template(FILE), variables={name: str(tmp_path / name) for name in ("path", "input")}
    )
    yield made
    api.patch("settings", {"drift": {"enabled": False}})
    api.post(f"resources/{made['id']}/release")


def checks(api, resource):
    return [run for run in runs(api, resource) if run["action"] == "check_drift"]


def test_the_schedule_is_off_until_an_owner_sets_it_and_then_finds_drift(api, resource, tmp_path):
    (tmp_path / "path").write_text("by hand")
    assert api.get("settings")["drift"] == {"enabled": False, "every_hours": 24}
    assert sweep(api.platform) and sweep(api.platform) and not checks(api, resource)
    api.person("admin").patch("settings", OFTEN, 403)
    assert fields(api.patch("settings", {"drift": {"every_hours": 0}}, 422))[0].startswith(
        "drift.every_hours"
    )
    api.patch(f"resources/{resource['id']}/settings", OFTEN, 422)

    api.patch("settings", OFTEN)
    sweep_until(api.platform, lambda: api.read(resource)["drifted"])
    assert events(api, resource, "resource.drift_detected")[0]["actor"] == "system"
    assert (stands(api, resource), (tmp_path / "path").read_text()) == (("provisioned", "done"), "by hand")


@pytest.mark.long
def test_a_scheduled_check_gives_way_to_a_persons_edit_and_run(api, resource, tmp_path):
    (tmp_path / "path").write_text("by hand")
    # Reading a pipe that nobody writes holds the check.
    pipe = tmp_path / "input"
    pipe.unlink()
    os.mkfifo(pipe)
    api.patch("settings", OFTEN)
    check = sweep_until(api.platform, lambda: checks(api, resource))[-1]
    api.patch("settings", {"drift": {"enabled": False}})
    with pipe.open("w"):
        (tmp_path / "plain").write_text("text")
        (tmp_path / "plain").replace(pipe)
        assert api.edit(resource, labels=["edited"])["run"] is None
        api.run(resource, "update")
    assert "gave way" in api.wait(check, "cancelled")["error"]
    assert not api.read(resource)["drifted"]


def test_checks_are_spread_evenly_over_the_period():
    def position(number):
        names = {"name": "a", "stack": "a", "template": "t", "creator": "c"}
        resource = Resource(id=f"res_{number}", state="provisioned", settings=Settings(), **names)
        return next(entry.order for entry in resource.entries() if entry.listing == DRIFT_ROTA)

    walk, schedule = DriftPass(), DriftSchedule(enabled=True)
    reached = [
        rota_position(walk.share_due(schedule, walk.began_at + timedelta(hours=n + 1))) for n in range(24)
    ]
    hours = Counter(next(n for n in range(24) if each <= reached[n]) for each in map(position, range(2400)))
    assert len(hours) == 24 and max(hours.values()) < 140
