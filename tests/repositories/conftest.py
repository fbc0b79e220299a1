import pytest

from support.git_hosts.connected import Connected
from support.git_hosts.gitea import Gitea
from support.git_hosts.github import GitHub


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with Gitea(tmp_path_factory.mktemp("gitea")) as running:
        yield running


@pytest.fixture
def github():
    with GitHub() as running:
        yield running


@pytest.fixture(params=["github", pytest.param("gitea", marks=pytest.mark.long)])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def connected(shop, host, tmp_path):
    """On each kind of host."""
    return Connected(shop, host, tmp_path / "clone")


@pytest.fixture
def on_github(shop, github, tmp_path):
    """For rules in which the hosts do not differ, and for failures that only a stand-in can have."""
    return Connected(shop, github, tmp_path / "clone")
