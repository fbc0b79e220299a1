"""How tofu reaches a state file in a storage. The callers have authorized it."""

from groundplan.adapters.clouds.aws import AwsLogin, platform_endpoint, state_role_login
from groundplan.adapters.state_backends import s3
from groundplan.domain.base.errors import Conflict
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.storages import GcsConfig, S3Config, Storage
from groundplan.services.integrations import credentials
from groundplan.services.platform import Platform
from groundplan.wire.jobs import Backend, ProcessCredentials


def backend(platform: Platform, storage: str, path: str, workspace: str, write: bool = True) -> Backend:
    """`write` matters where the credentials come with the backend and can be narrowed, which is on Azure."""
    found = _storage(platform, storage)
    config = found.settings
    if isinstance(config, S3Config):
        endpoint = (
            credentials.aws_account(platform, integration_of(platform, found)).endpoint
            if found.integration
            else platform_endpoint(platform.deployment)
        )
        return Backend(type="s3", config=s3.backend_config(config, path, endpoint), workspace=workspace)
    if isinstance(config, GcsConfig):
        from groundplan.adapters.state_backends import gcs

        return gcs.backend(
            config, credentials.google_account(platform, integration_of(platform, found)), path, workspace
        )
    from groundplan.adapters.state_backends import azure

    principal = credentials.azure_principal(platform, integration_of(platform, found))
    return azure.backend(config, principal, path, workspace, write)


def backend_credentials(
    platform: Platform, storage: str, path: str, workspace: str, write: bool, session: str
) -> ProcessCredentials:
    found = _storage(platform, storage)
    if not isinstance(config := found.settings, S3Config):
        raise Conflict(f'The storage "{storage}" is not in S3.', code="credentials_failed")
    return state_login(platform, found, config, config.key(path, workspace), session, write).credentials


def state_login(
    platform: Platform,
    storage: Storage,
    config: S3Config,
    key: str,
    session: str,
    write: bool,
    history: bool = False,
) -> AwsLogin:
    policy = s3.session_policy(config, key, _partition(platform), write, history)
    if storage.integration is None:
        return state_role_login(platform.deployment, session, policy)
    # The policy is what makes a plan read-only here; the read-only role may have no right to the bucket.
    return credentials.aws_account(platform, integration_of(platform, storage)).log_in(session, policy=policy)


def integration_of(platform: Platform, storage: Storage) -> Integration:
    return credentials.required(platform, [storage.integration or ""])[0]


def _storage(platform: Platform, name: str) -> Storage:
    if (storage := platform.store.get(Storage, name)) is None:
        raise Conflict(f'The storage "{name}" no longer exists.', code="storage_failed")
    return storage


def path_fault(platform: Platform, storage: Storage, path: str, workspace: str) -> str | None:
    """In S3, a state's location must fit into the session policy that limits a run to it."""
    config = storage.settings
    if not isinstance(config, S3Config):
        return None
    policy = s3.session_policy(
        config, config.key(path, workspace), _partition(platform), write=True, history=True
    )
    if (length := s3.policy_length(policy)) <= s3.LONGEST_POLICY:
        return None
    return (
        f"With this storage, the path and workspace make an AWS session policy of {length:,} characters, and "
        f"AWS allows {s3.LONGEST_POLICY:,}. Choose shorter ones."
    )


def _partition(platform: Platform) -> str:
    return platform.deployment.key_arn.split(":")[1]
