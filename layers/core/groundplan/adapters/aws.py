"""AWS clients, made once."""

import threading
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, overload

from botocore.client import BaseClient
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.session import Session

if TYPE_CHECKING:
    from mypy_boto3_codebuild import CodeBuildClient
    from mypy_boto3_dynamodb import DynamoDBClient
    from mypy_boto3_ecs import ECSClient
    from mypy_boto3_events import EventBridgeClient
    from mypy_boto3_kms import KMSClient
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_secretsmanager import SecretsManagerClient
    from mypy_boto3_service_quotas import ServiceQuotasClient
    from mypy_boto3_sesv2 import SESV2Client
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_stepfunctions import SFNClient
    from mypy_boto3_sts import STSClient

CONFIG = Config(
    retries={"mode": "standard", "max_attempts": 6},
    connect_timeout=3,
    read_timeout=20,
    max_pool_connections=50,
)
# Presigned addresses for KMS-encrypted objects need this signature, and a new bucket its regional host.
# botocore presigns for that host only when told the style, and still uses paths at an IP address.
S3_CONFIG = CONFIG.merge(
    Config(
        signature_version="s3v4",
        s3={"us_east_1_regional_endpoint": "regional", "addressing_style": "virtual"},
    )
)
# A stand-in for S3 has no host name for each bucket.
_BY_PATH = Config(s3={"addressing_style": "path"})

_clients: dict[str, BaseClient] = {}
# Making a client is not thread-safe; using one is.
_making = threading.Lock()


@cache
def session() -> Session:
    """botocore's own, since boto3 adds nothing that the functions use, and 20 ms to their cold start."""
    return Session()


def new_client(service: str, **arguments: Any) -> BaseClient:
    """A client with credentials or an endpoint of its own."""
    config = arguments.pop("config", S3_CONFIG if service == "s3" else CONFIG)
    if arguments.get("endpoint_url"):
        config = config.merge(_BY_PATH)
    with _making:
        return session().create_client(service, config=config, **arguments)


if TYPE_CHECKING:

    @overload
    def client(service: Literal["codebuild"]) -> CodeBuildClient: ...
    @overload
    def client(service: Literal["dynamodb"]) -> DynamoDBClient: ...
    @overload
    def client(service: Literal["ecs"]) -> ECSClient: ...
    @overload
    def client(service: Literal["events"]) -> EventBridgeClient: ...
    @overload
    def client(service: Literal["kms"]) -> KMSClient: ...
    @overload
    def client(service: Literal["s3"]) -> S3Client: ...
    @overload
    def client(service: Literal["secretsmanager"]) -> SecretsManagerClient: ...
    @overload
    def client(service: Literal["service-quotas"]) -> ServiceQuotasClient: ...
    @overload
    def client(service: Literal["sesv2"]) -> SESV2Client: ...
    @overload
    def client(service: Literal["sqs"]) -> SQSClient: ...
    @overload
    def client(service: Literal["stepfunctions"]) -> SFNClient: ...
    @overload
    def client(service: Literal["sts"]) -> STSClient: ...


def client(service: str) -> BaseClient:
    if service not in _clients:
        _clients[service] = new_client(service)
    return _clients[service]


def error_code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")
