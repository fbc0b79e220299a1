import pytest

from groundplan_infra import bundles


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A folder with the zip files that `groundplan deploy` would upload."""
    folder = tmp_path_factory.mktemp("bundles")
    for name in bundles.RECIPES:
        bundles.build(name, folder)
    return folder
