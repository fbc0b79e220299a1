import pytest

from support.api import Api
from support.node import Node
from support.shop import Shop


@pytest.fixture(scope="session")
def node(cluster):
    with Node(cluster) as running:
        yield running


@pytest.fixture(scope="session")
def shop(platform, node):
    return Shop(Api(platform), node)
