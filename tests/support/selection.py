"""The pytest plugin behind `make test-fast`: `--fast` leaves out the tests that are `slow` or `long`.

A test is `slow` if it says so, or if its code or that of one of its fixtures names something in `HEAVY`.
"""

import inspect
import sys

import pytest

# What starts a platform, a cluster, a browser, moto or the CDK.
HEAVY = {"LocalPlatform", "Platform", "LocalCluster", "chromium", "Popen", "use_node"}


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="leave out the tests that are `slow` or `long`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if any(HEAVY.intersection(function.__code__.co_names) for function in _functions_of(item)):
            item.add_marker("slow")
    if config.getoption("fast"):
        config.hook.pytest_deselected(items=[item for item in items if _is_slow(item)])
        items[:] = [item for item in items if not _is_slow(item)]
        sys.addaudithook(_refuse_platforms)


def _functions_of(item):
    yield inspect.unwrap(item.function)
    for overrides in item._fixtureinfo.name2fixturedefs.values():
        yield inspect.unwrap(overrides[-1].func)


def _is_slow(item):
    return item.get_closest_marker("slow") or item.get_closest_marker("long")


def _refuse_platforms(event, arguments):
    """Catches a platform that is started out of sight, which would slow the fast tests down unnoticed."""
    if event == "subprocess.Popen" and "groundplan_local" in arguments[1]:
        pytest.fail("This test starts a platform, so it needs `@pytest.mark.slow`.")
