"""The first release starts runs, is replaced under them, and this release finishes them.

The old code comes from this repository's history, so a shallow clone needs `git fetch --unshallow`.
"""

import io
import json
import os
import signal
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.api import ECHO, Api
from support.failures import SLOW_START, kill_runner, record, runner_pid
from support.gates import GATED
from support.platform import LocalPlatform, eventually

pytestmark = pytest.mark.long

RELEASE = "07d5938"
SOURCES = ("layers/core", "functions", "infra")
# Its plan waits for an answer from the test.
SLOW_PLAN = """
variable "address" { type = string }
data "terraform_remote_state" "slow" {
  backend = "http"
  config  = { address = var.address }
}
resource "terraform_data" "this" { input = data.terraform_remote_state.slow.outputs }
"""


class Upgrade:
    """A platform that runs the first release until `now` is called."""

    def __init__(self, folder):
        archive = subprocess.check_output(
            ["git", "archive", RELEASE, *SOURCES], cwd=Path(__file__).parents[2]
        )
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(folder / "release", filter="data")
        (folder / "sitecustomize.py").write_text(SLOW_START)
        self._folder, self.hold = folder, folder / "hold"
        self.platform = self._start(*(folder / "release" / each for each in SOURCES))

    def _start(self, *sources):
        path = os.pathsep.join(map(str, (self._folder, *sources)))
        # The first release's calls are not this release's to answer for.
        settings = {"GROUNDPLAN_MAX_JOBS": "4", "GROUNDPLAN_RECORD_CALLS": ""}
        return LocalPlatform(self._folder / "data", PYTHONPATH=path, **settings).start()

    def now(self, *people):
        self.platform.stop(signal.SIGKILL)
        self.platform = self._start()
        for person in people:
            person.platform = self.platform


@pytest.fixture
def upgrade(tmp_path):
    upgrade = Upgrade(tmp_path)
    yield upgrade
    upgrade.hold.unlink(missing_ok=True)
    upgrade.platform.stop()


@contextmanager
def slow_state():
    asked, answer = threading.Event(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.set()
            answer.wait()
            self.send_response(200)
            self.end_headers()
            state = {
                "version": 4,
                "terraform_version": "1.6.0",
                "serial": 1,
                "lineage": "slow",
                "outputs": {},
            }
            self.wfile.write(json.dumps(state).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked, answer
        finally:
            answer.set()
            server.shutdown()


def test_a_run_at_each_stage_ends_as_done(upgrade, gate):
    api = Api(upgrade.platform)
    echo, gated, slow = map(api.template, (ECHO, GATED, SLOW_PLAN))
    assert "stale_reasons" not in api.create(echo), "This is not the first release."
    with slow_state() as (address, asked, answer):
        runs = {name: api.plan(api.create(echo)) for name in ("waiting", "starting and killed")}
        runs["applying"] = api.approve(api.plan(api.create(gated, variables=gate.variables)))
        gate.reached()
        runs["planning"] = api.start(api.create(slow, variables={"address": address}))
        eventually(asked.is_set, "the plan to begin")
        upgrade.hold.touch()
        api.approve(runs["starting and killed"])
        runs["starting"] = api.start(api.create(echo))
        for name in ("starting", "starting and killed"):
            eventually(lambda name=name: runner_pid(api.platform, runs[name]), "a runner")
        runs["queued"] = api.start(api.create(echo))
        stored = {name: record(api.platform, "run", run["id"]) for name, run in runs.items()}
        stages = {
            name: (run["status"], run["job"] and record(api.platform, "job", run["job"])["status"])
            for name, run in stored.items()
        }
        assert stages == {
            "queued": ("queued", "queued"),
            "starting": ("queued", "starting"),
            "starting and killed": ("applying", "starting"),
            "planning": ("planning", "running"),
            "waiting": ("approval_pending", None),
            "applying": ("applying", "running"),
        }

        upgrade.now(api)
        kill_runner(api.platform, runs["starting and killed"])
        upgrade.hold.unlink()
        answer.set()
        gate.open()
        for run in runs.values():
            assert len(api.finish(run)["decisions"]) == 1
            assert api.read(run["resource"])["state"] == "provisioned"


def test_an_owners_earlier_change_is_still_theirs_after_the_upgrade(upgrade):
    api = Api(upgrade.platform)
    folder = api.template(None)
    template = api.template(ECHO, [folder])
    top = api.create(
        folder, dependency_configs=[{"name": "text", "value": "first", "inherited_by_children": True}]
    )
    owner, other, developer = api.person("owner", top), api.person("owner", top), api.person("admin", top)
    stale, waiting = (api.provisioned(template, top) for _ in range(2))
    unaffected = api.provisioned(template, top, variables={"text": "own"})
    api.patch("settings", {"approval": {"allow_self": False}})
    owner.edit(top, dependency_configs=[])
    old_plan = developer.plan(waiting, "update")
    assert owner.name not in old_plan["requesters"]

    upgrade.now(api, owner, other, developer)
    (reason,) = api.read(stale)["stale_reasons"]
    assert (reason["name"], reason["before"], reason["after"], reason["resource"]) == (
        "text",
        "first",
        "hello",
        top["id"],
    )
    assert not api.read(unaffected)["stale"]
    for run in (old_plan, developer.plan(stale, "update")):
        assert owner.approve(run, 403)["code"] == "self_approval"
        other.finish(run)
        assert not api.read(run["resource"])["stale"]
    developer.edit(unaffected, variables={"size": 2})
    owner.finish(developer.start(unaffected, "update"))
