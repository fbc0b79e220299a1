import pytest

from checks.bench import Bench


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as running:
        yield running
