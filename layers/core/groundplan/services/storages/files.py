"""Opens a state file in a storage. Only `services.state.door` may import this."""

from groundplan.adapters.state_backends import StateFile
from groundplan.adapters.state_backends.s3 import S3StateFile
from groundplan.domain.storages import GcsConfig, S3Config, Storage
from groundplan.services.integrations import credentials
from groundplan.services.platform import Platform
from groundplan.services.storages.backends import integration_of, state_login


def open_state(platform: Platform, storage: Storage, path: str, workspace: str) -> StateFile:
    config = storage.settings
    key = config.key(path, workspace)
    if isinstance(config, S3Config):
        return S3StateFile(
            config,
            key,
            lambda: state_login(platform, storage, config, key, "state", write=True, history=True),
        )
    if isinstance(config, GcsConfig):
        from groundplan.adapters.state_backends.gcs import GcsStateFile

        return GcsStateFile(
            config, key, credentials.google_account(platform, integration_of(platform, storage))
        )
    from groundplan.adapters.state_backends.azure import AzureStateFile

    return AzureStateFile(
        config, key, credentials.azure_principal(platform, integration_of(platform, storage))
    )
