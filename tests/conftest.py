"""One platform serves all the tests of a worker: use unique names, and leave its settings alone."""

import os
from functools import cache

import pytest

from support.api import ECHO, Api
from support.gates import GATED, Gate
from support.isolation import isolate
from support.platform import LocalPlatform

isolate("GROUNDPLAN_URL", "GROUNDPLAN_TOKEN")
# Every approved plan is then applied by a second job, which is the harder way.
os.environ["GROUNDPLAN_LINGER_SECONDS"] = "0"


# Handed out first and in this order, so that no worker is left alone with one of them at the end.
LONGEST = (
    "recovery/test_cloud.py",
    "promises/test_promises.py",
    "manifests/test_adoption.py",
    "runs/test_whole_life.py",
    "identity/test_access_matrix.py",
    "cli/test_demo.py",
    "recovery/test_dead_runner.py",
    "batches/test_upgrades.py",
    "docs/test_tutorial.py",
    "runs/test_late_failures.py",
    "batches/test_branching_cascade.py",
    "recovery/test_drill.py",
    "infra/test_bundles.py",
    "portal/test_form.py",
    "runs/test_recorded_modules.py",
    "specs/test_failing.py",
    "recovery/test_breaks.py",
)


def pytest_collection_modifyitems(items):
    rank = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: rank.get("/".join(item.path.parts[-2:]), len(rank)))


@pytest.fixture(scope="session")
def platform(tmp_path_factory):
    with LocalPlatform(tmp_path_factory.mktemp("platform") / "data") as running:
        yield running


@pytest.fixture
def api(platform):
    """The admin."""
    return Api(platform)


@pytest.fixture
def memory():
    """A platform of this test's own, without moto or OpenTofu. Use it as `Api(memory)`."""
    # Imported here because it loads every service, which the other tests' workers do not need.
    from support.memory import MemoryPlatform

    with MemoryPlatform() as running:
        yield running
    assert not running.errors


@cache
def _template(platform, source):
    """One for each platform, since some folders bring their own."""
    return Api(platform).template(source)


@pytest.fixture(scope="module")
def echo(platform):
    """The name of a template of `support.api.ECHO`."""
    return _template(platform, ECHO)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A Kubernetes control plane that the tests of a worker share: use a namespace of your own."""
    from support.cluster import LocalCluster

    with LocalCluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="module")
def gated(platform):
    """The name of a template of `support.gates.GATED`."""
    return _template(platform, GATED)


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()


@pytest.fixture
def shop(memory):
    from support.forecasts import Shop

    return Shop(memory)
