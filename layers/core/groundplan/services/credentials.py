"""What integrations and storages give a job. The callers have authorized it; nothing here is for a user."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from groundplan.adapters.clouds.aws import AwsAccount, AwsLogin, platform_endpoint, state_role_login
from groundplan.adapters.state_backends import StateFile, s3
from groundplan.domain.base.errors import Conflict
from groundplan.domain.integrations import kinds
from groundplan.domain.integrations.integration import Integration, IntegrationKind
from groundplan.domain.storages import GcsConfig, S3Config, Storage
from groundplan.services.platform import Platform
from groundplan.wire.jobs import Access, Backend, GitCredential, ProcessCredentials

# These load an HTTP client and RSA, which would lengthen every cold start. They are imported where used.
if TYPE_CHECKING:
    from groundplan.adapters.clouds.azure import AzurePrincipal
    from groundplan.adapters.clouds.google import GoogleAccount


def access(platform: Platform, names: list[str], read_only: bool) -> Access:
    """Only AWS has a lesser identity for plans, and `provider_credentials` gives that."""
    given = Access()
    for integration in _integrations(platform, names):
        _GIVERS[integration.kind](platform, integration, given)
    return given


def provider_credentials(
    platform: Platform, names: list[str], read_only: bool, session: str
) -> ProcessCredentials:
    for integration in _integrations(platform, names):
        if integration.kind == "aws":
            return aws_account(platform, integration).log_in(session, read_only).credentials
    raise Conflict("The resource has no AWS integration.", code="credentials_failed")


def backend(platform: Platform, storage: str, path: str, workspace: str, write: bool = True) -> Backend:
    """`write` matters where the credentials come with the backend and can be narrowed, which is on Azure."""
    found = _storage(platform, storage)
    config = found.settings
    if isinstance(config, S3Config):
        endpoint = (
            aws_account(platform, _integration_of(platform, found)).endpoint
            if found.integration
            else platform_endpoint(platform.deployment)
        )
        return Backend(type="s3", config=s3.backend_config(config, path, endpoint), workspace=workspace)
    if isinstance(config, GcsConfig):
        from groundplan.adapters.state_backends import gcs

        return gcs.backend(
            config, google_account(platform, _integration_of(platform, found)), path, workspace
        )
    from groundplan.adapters.state_backends import azure

    principal = azure_principal(platform, _integration_of(platform, found))
    return azure.backend(config, principal, path, workspace, write)


def backend_credentials(
    platform: Platform, storage: str, path: str, workspace: str, write: bool, session: str
) -> ProcessCredentials:
    found = _storage(platform, storage)
    if not isinstance(config := found.settings, S3Config):
        raise Conflict(f'The storage "{storage}" is not in S3.', code="credentials_failed")
    return _state_login(platform, found, config, config.key(path, workspace), session, write).credentials


def open_state(platform: Platform, storage: Storage, path: str, workspace: str) -> StateFile:
    config = storage.settings
    key = config.key(path, workspace)
    if isinstance(config, S3Config):
        return s3.S3StateFile(
            config,
            key,
            lambda: _state_login(platform, storage, config, key, "state", write=True, history=True),
        )
    if isinstance(config, GcsConfig):
        from groundplan.adapters.state_backends.gcs import GcsStateFile

        return GcsStateFile(config, key, google_account(platform, _integration_of(platform, storage)))
    from groundplan.adapters.state_backends.azure import AzureStateFile

    return AzureStateFile(config, key, azure_principal(platform, _integration_of(platform, storage)))


def secrets_of(platform: Platform, integration: Integration) -> dict[str, str]:
    return dict(platform.keyring.unseal(integration.secrets)) if integration.secrets else {}


def aws_account(platform: Platform, integration: Integration) -> AwsAccount:
    config = kinds.AwsConfig.model_validate(integration.config)
    secrets = kinds.AwsSecrets.model_validate(secrets_of(platform, integration))
    return AwsAccount(integration.id, config, secrets, integration.external_id or "", platform.deployment)


def azure_principal(platform: Platform, integration: Integration) -> "AzurePrincipal":
    from groundplan.adapters.clouds.azure import AzurePrincipal

    secrets = kinds.AzureSecrets.model_validate(secrets_of(platform, integration))
    return AzurePrincipal(integration.id, kinds.AzureConfig.model_validate(integration.config), secrets)


def google_account(platform: Platform, integration: Integration) -> "GoogleAccount":
    from groundplan.adapters.clouds.google import GoogleAccount

    secrets = kinds.GoogleSecrets.model_validate(secrets_of(platform, integration))
    return GoogleAccount(integration.id, kinds.GoogleConfig.model_validate(integration.config), secrets)


def _state_login(
    platform: Platform,
    storage: Storage,
    config: S3Config,
    key: str,
    session: str,
    write: bool,
    history: bool = False,
) -> AwsLogin:
    policy = s3.session_policy(config, key, platform.deployment.key_arn.split(":")[1], write, history)
    if storage.integration is None:
        return state_role_login(platform.deployment, session, policy)
    # The policy is what makes a plan read-only here; the read-only role may have no right to the bucket.
    return aws_account(platform, _integration_of(platform, storage)).log_in(session, policy=policy)


def _integrations(platform: Platform, names: list[str]) -> list[Integration]:
    found = platform.store.many(Integration, names)
    for name in names:
        if name not in found:
            raise Conflict(f'The integration "{name}" no longer exists.', code="credentials_failed")
    return [found[name] for name in dict.fromkeys(names)]


def _integration_of(platform: Platform, storage: Storage) -> Integration:
    return _integrations(platform, [storage.integration or ""])[0]


def _storage(platform: Platform, name: str) -> Storage:
    if (storage := platform.store.get(Storage, name)) is None:
        raise Conflict(f'The storage "{name}" no longer exists.', code="storage_failed")
    return storage


def _aws(platform: Platform, integration: Integration, given: Access) -> None:
    account = aws_account(platform, integration)
    given.aws_region, given.aws_endpoint = account.config.region, account.endpoint


def _azure(platform: Platform, integration: Integration, given: Access) -> None:
    for name in ("tenant_id", "client_id", "subscription_id", "environment"):
        if name in integration.config:
            given.env[f"ARM_{name.upper()}"] = integration.config[name]
    if endpoint := integration.config.get("endpoint"):
        given.env["ARM_METADATA_HOSTNAME"] = endpoint.partition("://")[2]
    given.secret_env["ARM_CLIENT_SECRET"] = secrets_of(platform, integration)["client_secret"]


def _google(platform: Platform, integration: Integration, given: Access) -> None:
    for name in ("project", "region"):
        if name in integration.config:
            given.env[f"GOOGLE_{name.upper()}"] = integration.config[name]
    key = secrets_of(platform, integration)["service_account_key"]
    given.secret_files["GOOGLE_APPLICATION_CREDENTIALS"] = key


def _kubernetes(platform: Platform, integration: Integration, given: Access) -> None:
    given.kubeconfig = secrets_of(platform, integration)["kubeconfig"]


def _git(platform: Platform, integration: Integration, given: Access) -> None:
    given.git.append(GitCredential(**integration.config, **secrets_of(platform, integration)))


def _registry(platform: Platform, integration: Integration, given: Access) -> None:
    given.registry_tokens[integration.config["host"]] = secrets_of(platform, integration)["token"]


def _variables(platform: Platform, integration: Integration, given: Access) -> None:
    given.env |= integration.config
    given.secret_env |= secrets_of(platform, integration)


_GIVERS: dict[IntegrationKind, Callable[[Platform, Integration, Access], None]] = {
    "aws": _aws,
    "azure": _azure,
    "google": _google,
    "kubernetes": _kubernetes,
    "git": _git,
    "registry": _registry,
    "variables": _variables,
}
