"""What integrations give a job. The callers have authorized it; nothing here is for a user."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from groundplan.adapters.clouds.aws import AwsAccount
from groundplan.domain.base.errors import Conflict
from groundplan.domain.integrations import kinds
from groundplan.domain.integrations.integration import Integration, IntegrationKind
from groundplan.domain.resources.settings import Snapshot
from groundplan.domain.templates.aws_providers import DEFAULT_PROVIDER
from groundplan.services.platform import Platform
from groundplan.wire.jobs import Access, AwsProviderAccess, GitCredential, ProcessCredentials

# These load an HTTP client and RSA, which would lengthen every cold start. They are imported where used.
if TYPE_CHECKING:
    from groundplan.adapters.clouds.azure import AzurePrincipal
    from groundplan.adapters.clouds.google import GoogleAccount


def access(platform: Platform, names: list[str], read_only: bool) -> Access:
    """Only AWS has a lesser identity for plans, and `provider_credentials` gives that."""
    given = Access()
    for integration in required(platform, names):
        _ADD_ACCESS[integration.kind](platform, integration, given)
    return given


def add_providers(platform: Platform, record: Snapshot, given: Access) -> None:
    """Adds what the record's `providers` say. Its recorded regions win, since its objects are there."""
    settings = record.retired_providers | record.providers
    locations = record.locations or {}
    names = [setting.integration for setting in settings.values() if setting.integration]
    accounts = {each.id: aws_account(platform, each) for each in required(platform, names)}
    for address, setting in settings.items():
        access = given.aws_providers[address] = AwsProviderAccess(region=setting.region)
        if account := accounts.get(setting.integration or ""):
            recorded = locations[address].region if address in locations else None
            access.integration = account.name
            access.region = setting.region or recorded or account.config.region
            access.endpoint = account.endpoint
            given.aws_read_only_role |= _has_read_only_role(account)
    if given.aws_region is None:
        return
    default = locations.get(DEFAULT_PROVIDER)
    if DEFAULT_PROVIDER in settings:
        given.aws_region = settings[DEFAULT_PROVIDER].region
    elif default and default.integration in record.integrations and default.integration not in names:
        given.aws_region = default.region


def _has_read_only_role(account: AwsAccount) -> bool:
    return account.config.read_only_role_arn not in (None, account.config.role_arn)


def require_read_only(platform: Platform, names: list[str]) -> None:
    """For code that nobody has reviewed. Only AWS has a lesser identity for plans."""
    for integration in required(platform, names):
        if integration.kind == "aws":
            if _has_read_only_role(aws_account(platform, integration)):
                continue
            fault = "has no `read_only_role_arn`"
        elif integration.secret_names:
            fault = "has secrets that cannot be limited to reading"
        else:
            continue
        raise Conflict(
            "A pull request's code runs only with a read-only role, "
            f"and the integration {integration.id} {fault}.",
            code="no_read_only_role",
        )


def provider_credentials(
    platform: Platform, names: list[str], read_only: bool, session: str
) -> ProcessCredentials:
    for integration in required(platform, names):
        if integration.kind == "aws":
            return aws_account(platform, integration).log_in(session, read_only).credentials
    raise Conflict("The resource has no AWS integration.", code="credentials_failed")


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


def required(platform: Platform, names: list[str]) -> list[Integration]:
    found = platform.store.many(Integration, names)
    for name in names:
        if name not in found:
            raise Conflict(f'The integration "{name}" no longer exists.', code="credentials_failed")
    return [found[name] for name in dict.fromkeys(names)]


def _aws(platform: Platform, integration: Integration, given: Access) -> None:
    account = aws_account(platform, integration)
    given.aws_region = account.config.region
    given.aws_endpoint = account.endpoint
    given.aws_read_only_role = _has_read_only_role(account)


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


_ADD_ACCESS: dict[IntegrationKind, Callable[[Platform, Integration, Access], None]] = {
    "aws": _aws,
    "azure": _azure,
    "google": _google,
    "kubernetes": _kubernetes,
    "git": _git,
    "registry": _registry,
    "variables": _variables,
}
