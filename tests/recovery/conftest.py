"""These tests break things and change settings, so they have a platform of their own, with short patience."""

import pytest

from support.failures import SLOW_START, inject
from support.platform import LocalPlatform


@pytest.fixture(scope="session")
def platform(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recovery")
    (folder / "sitecustomize.py").write_text(SLOW_START)
    settings = {"MAX_JOBS": "2", "START_ATTEMPTS": "3", "STEP_ATTEMPTS": "2", "CANCEL_SECONDS": "1"}
    environment = {f"GROUNDPLAN_{name}": value for name, value in settings.items()}
    with LocalPlatform(folder / "data", PYTHONPATH=str(folder), **environment) as running:
        yield running


@pytest.fixture(autouse=True)
def calm(platform):
    yield
    inject(platform)


@pytest.fixture
def slow_start(platform):
    """Runners wait until this file is deleted."""
    hold = platform.data.with_name("hold")
    yield hold
    hold.unlink(missing_ok=True)
