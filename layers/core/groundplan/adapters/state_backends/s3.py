"""A state file in S3, locked by a file beside it and, for old pipelines, by an item in DynamoDB."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from botocore.exceptions import BotoCoreError, ClientError

from groundplan.adapters.aws import error_code
from groundplan.adapters.clouds.aws import AwsLogin, refusal
from groundplan.adapters.state_backends.files import (
    ATTACHMENT,
    DOWNLOAD_SECONDS,
    Lock,
    StateVersion,
    Tagged,
    check_size,
    has_changed,
    is_locked,
)
from groundplan.domain.base.model import Json
from groundplan.domain.storages import S3Config

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import (
        GetObjectOutputTypeDef,
        GetObjectRequestTypeDef,
        ListObjectVersionsRequestTypeDef,
        PutObjectRequestTypeDef,
    )


# STS refuses a longer session policy.
LONGEST_POLICY = 2048
_LISTED_CHARACTERS = 100
_ABSENT = ("NoSuchKey", "NoSuchVersion")
# An id that S3 never gave, and the id of a deletion.
_NOT_A_VERSION = ("InvalidArgument", "MethodNotAllowed")
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "ConditionalCheckFailedException")


def backend_config(config: S3Config, path: str, endpoint: str | None) -> dict[str, Json]:
    block = {**config.model_dump(exclude_defaults=True), "key": path, "use_lockfile": True}
    if config.kms_key_id:
        block["encrypt"] = True
    # Both would ask STS at every command, to learn nothing that the first read does not tell.
    block |= {"skip_credentials_validation": True, "skip_requesting_account_id": True}
    block |= {"skip_metadata_api_check": True, "skip_region_validation": True}
    if endpoint:
        block |= {"endpoints": dict.fromkeys(("s3", "dynamodb", "sts"), endpoint), "use_path_style": True}
    return block


def session_policy(config: S3Config, key: str, partition: str, write: bool, history: bool = False) -> Json:
    """Reaches one state and its lock. It lists only that state and the workspaces, among which tofu looks."""

    def allow(actions: list[str], *resources: str, **condition: Json) -> Json:
        statement = {"Effect": "Allow", "Action": actions, "Resource": list(resources)}
        return {**statement, "Condition": condition} if condition else statement

    bucket = f"arn:{partition}:s3:::{config.bucket}"
    state, lock = f"{bucket}/{key}", f"{bucket}/{key}.tflock"
    writes = ["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"] * write
    services = ["s3.*", *["dynamodb.*"] * bool(config.dynamodb_table)]
    # Without ListBucket, S3 answers 403 for a file that is merely absent. That check may carry no prefix.
    listed = {"s3:prefix": [f"{key[:_LISTED_CHARACTERS]}*", f"{config.workspace_key_prefix}/"]}
    statements = [
        allow(["s3:ListBucket", *["s3:ListBucketVersions"] * history], bucket, StringLikeIfExists=listed),
        allow(["s3:GetObject", *["s3:GetObjectVersion"] * history, *writes], state, lock),
        allow(
            ["kms:Decrypt", *["kms:GenerateDataKey"] * write], "*", StringLike={"kms:ViaService": services}
        ),
    ]
    if config.dynamodb_table:
        items = {"dynamodb:LeadingKeys": [f"{config.bucket}/{key}", f"{config.bucket}/{key}-md5"]}
        statements.append(
            allow(
                ["dynamodb:GetItem", *["dynamodb:PutItem", "dynamodb:DeleteItem"] * write],
                f"arn:{partition}:dynamodb:{config.region}:*:table/{config.dynamodb_table}",
                **{"ForAllValues:StringEquals": items},
            )
        )
    policy = {"Version": "2012-10-17", "Statement": statements}
    if policy_length(policy) > LONGEST_POLICY:
        # A path that was chosen before the listing was narrowed may leave no room for the condition.
        del statements[0]["Condition"]
    return policy


def policy_length(policy: Json) -> int:
    return len(json.dumps(policy, separators=(",", ":")))


class S3StateFile:
    def __init__(self, config: S3Config, key: str, log_in: Callable[[], AwsLogin]) -> None:
        self._config, self._key, self._log_in = config, key, log_in
        self._bucket, self._table = config.bucket, config.dynamodb_table
        self._lock_key, self._item = f"{key}.tflock", f"{config.bucket}/{key}"
        self.location = f"s3://{self._item}"

    def exists(self) -> bool:
        return self._peek() is not None

    def read(self, version: str | None = None) -> bytes | None:
        found = self.read_tagged(version)
        return found.data if found else None

    def read_tagged(self, version: str | None = None) -> Tagged | None:
        if (reply := self._get(self._key, version)) is None:
            return None
        with closing(reply["Body"]) as body, self._calling():
            check_size(self.location, reply["ContentLength"])
            return Tagged(body.read(), reply["ETag"])

    def write(self, data: bytes, replacing: str | None) -> None:
        if not self._put(self._key, data, replacing):
            raise has_changed(self.location)
        self._note_checksum(data)

    def placeholder(self, default_workspace: bool) -> bytes | None:
        """tofu only asks that a workspace has a file. One of no bytes suits an encrypted state too."""
        return None if default_workspace else b""

    def current_version(self) -> str | None:
        reply = self._peek()
        version = reply.get("VersionId") if reply else None
        return None if version == "null" else version

    def versions(self, limit: int, after: str | None = None) -> list[StateVersion]:
        found: list[StateVersion] = []
        request: ListObjectVersionsRequestTypeDef = {
            "Bucket": self._bucket,
            "Prefix": self._key,
            "MaxKeys": limit,
        }
        with self._calling(*_NOT_A_VERSION):
            while len(found) < limit:
                if after:
                    request["KeyMarker"] = self._key
                    request["VersionIdMarker"] = after
                page = self._s3.list_object_versions(**request)
                found += [
                    StateVersion(
                        id=v["VersionId"], time=v["LastModified"], size=v["Size"], current=v["IsLatest"]
                    )
                    for v in page.get("Versions", [])
                    if v["Key"] == self._key and v["Size"]
                ]
                if not page["IsTruncated"] or page["NextKeyMarker"] != self._key:
                    break
                after = page["NextVersionIdMarker"]
        return found[:limit]

    def download_url(self, version: str | None = None) -> str | None:
        if self._peek(version) is None:
            return None
        request = self._download(self._key, version)
        request["ResponseContentDisposition"] = ATTACHMENT
        return self._s3.generate_presigned_url("get_object", request, ExpiresIn=DOWNLOAD_SECONDS)

    def lock(self) -> Lock | None:
        held = self._lock_file() or self._lock_item()
        return held[0] if held else None

    def unlock(self, lock: Lock) -> None:
        if self._table and (item := self._lock_item()) and item[0].id == lock.id:
            with self._calling(*_LOST_RACE):
                self._dynamodb.delete_item(
                    TableName=self._table,
                    Key={"LockID": {"S": self._item}},
                    ConditionExpression="Info = :seen OR attribute_not_exists(Info)",
                    ExpressionAttributeValues={":seen": {"S": item[1]}},
                )
        if (file := self._lock_file()) and file[0].id == lock.id:
            with self._calling(*_LOST_RACE, *_ABSENT):
                self._s3.delete_object(Bucket=self._bucket, Key=self._lock_key, IfMatch=file[1])

    @contextmanager
    def locked(self, who: str, operation: str) -> Iterator[None]:
        mine = Lock.new(who, operation)
        try:
            self.take_lock_file(mine)
            if self._table and not self._create_lock_item(self._table, mine):
                held = self._lock_item()
                raise is_locked(self.location, held[0] if held else None)
            yield
        finally:
            self.unlock(mine)

    def take_lock_file(self, lock: Lock) -> None:
        if not self._put(self._lock_key, lock.info(), replacing=None):
            raise is_locked(self.location, self.lock())

    def _lock_file(self) -> tuple[Lock, str] | None:
        if (reply := self._get(self._lock_key)) is None:
            return None
        with closing(reply["Body"]) as body, self._calling():
            return Lock.parse(body.read(64 * 1024)), reply["ETag"]

    def _lock_item(self) -> tuple[Lock, str] | None:
        if not self._table:
            return None
        with self._calling():
            reply = self._dynamodb.get_item(
                TableName=self._table, Key={"LockID": {"S": self._item}}, ConsistentRead=True
            )
        if "Item" not in reply:
            return None
        info = reply["Item"].get("Info", {}).get("S", "")
        return Lock.parse(info), info

    def _create_lock_item(self, table: str, lock: Lock) -> bool:
        with self._calling(*_LOST_RACE):
            self._dynamodb.put_item(
                TableName=table,
                Item={"LockID": {"S": self._item}, "Info": {"S": lock.info().decode()}},
                ConditionExpression="attribute_not_exists(LockID)",
            )
            return True
        return False

    def _note_checksum(self, data: bytes) -> None:
        """tofu refuses a state that does not match the checksum in the lock table."""
        if not self._table:
            return
        key = {"LockID": {"S": f"{self._item}-md5"}}
        with self._calling():
            if data:
                checksum = hashlib.md5(data, usedforsecurity=False).hexdigest()
                self._dynamodb.put_item(TableName=self._table, Item={**key, "Digest": {"S": checksum}})
            else:
                self._dynamodb.delete_item(TableName=self._table, Key=key)

    def _peek(self, version: str | None = None) -> "GetObjectOutputTypeDef | None":
        """A HEAD would not tell a missing bucket from a missing file."""
        if reply := self._get(self._key, version):
            reply["Body"].close()
        return reply

    def _get(self, key: str, version: str | None = None) -> "GetObjectOutputTypeDef | None":
        with self._calling(*_ABSENT, *(_NOT_A_VERSION if version else ())):
            return self._s3.get_object(**self._download(key, version))
        return None

    def _put(self, key: str, data: bytes, replacing: str | None) -> bool:
        """False unless the file has that ETag, or with None is absent."""
        request = self._upload(key, data)
        if replacing:
            request["IfMatch"] = replacing
        else:
            request["IfNoneMatch"] = "*"
        with self._calling(*_LOST_RACE, *_ABSENT):
            self._s3.put_object(**request)
            return True
        return False

    def _download(self, key: str, version: str | None) -> "GetObjectRequestTypeDef":
        request: GetObjectRequestTypeDef = {"Bucket": self._bucket, "Key": key}
        if version:
            request["VersionId"] = version
        return request

    def _upload(self, key: str, data: bytes) -> "PutObjectRequestTypeDef":
        request: PutObjectRequestTypeDef = {
            "Bucket": self._bucket,
            "Key": key,
            "ContentType": "application/json",
        }
        # botocore sends even an empty body with `Expect: 100-continue`, which stalls some servers.
        if data:
            request["Body"] = data
        if self._config.kms_key_id:
            request["ServerSideEncryption"] = "aws:kms"
            request["SSEKMSKeyId"] = self._config.kms_key_id
        elif self._config.encrypt:
            request["ServerSideEncryption"] = "AES256"
        return request

    @contextmanager
    def _calling(self, *expected: str) -> Iterator[None]:
        """An expected error code only ends the block. Any other error becomes a refusal."""
        try:
            yield
        except (ClientError, BotoCoreError) as error:
            if not (isinstance(error, ClientError) and error_code(error) in expected):
                raise refusal(f"Cannot use the state {self.location}", error, "storage_failed") from None

    @cached_property
    def _login(self) -> AwsLogin:
        return self._log_in()

    @cached_property
    def _s3(self) -> "S3Client":
        return self._login.client("s3", self._config.region)

    @cached_property
    def _dynamodb(self) -> "DynamoDBClient":
        return self._login.client("dynamodb", self._config.region)
