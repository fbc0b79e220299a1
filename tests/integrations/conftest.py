import pytest

from groundplan.adapters.tools import toolchain
from integrations.emulators import SignIn, serving
from support.api import Api
from support.module_registry import ModuleRegistry
from support.platform import LocalPlatform


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    """Every server here that needs TLS uses its certificate."""
    with ModuleRegistry(tmp_path_factory.mktemp("registry"), "registry-token-5be04d17") as running:
        yield running


@pytest.fixture(scope="session")
def sign_in(registry):
    with serving(SignIn, registry.certificate) as server:
        yield server


@pytest.fixture(scope="session")
def trusting(tmp_path_factory, registry):
    """A platform that trusts that certificate alone, and whose user has AWS profiles."""
    folder = tmp_path_factory.mktemp("trusting")
    toolchain.executable("tofu")
    with LocalPlatform(
        folder / "data",
        SSL_CERT_FILE=str(registry.certificate),
        GROUNDPLAN_USER_AWS_CONFIG=str(folder / "aws-config"),
        GROUNDPLAN_USER_AWS_CREDENTIALS=str(folder / "aws-credentials"),
    ) as running:
        running.aws_config = folder / "aws-config"
        yield running


@pytest.fixture
def admin(trusting):
    return Api(trusting)
