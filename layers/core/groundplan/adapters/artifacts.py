"""The artifact bucket: sources, plans, logs, and fields too large for the table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from groundplan.adapters.aws import client, error_code

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import ListObjectsV2RequestPaginateTypeDef

_PRESIGN_SECONDS = 900


class Artifacts:
    def __init__(self, bucket: str, s3: "S3Client | None" = None) -> None:
        """Without a client of its own, it uses the platform's."""
        self.bucket = bucket
        self._own_s3 = s3

    @property
    def _s3(self) -> "S3Client":
        return self._own_s3 or client("s3")

    def write(self, key: str, data: bytes) -> None:
        self._s3.put_object(Bucket=self.bucket, Key=key, Body=data)

    def read(self, key: str) -> bytes | None:
        try:
            data: bytes = self._s3.get_object(Bucket=self.bucket, Key=key)["Body"].read()
        except ClientError as error:
            if error_code(error) == "NoSuchKey":
                return None
            raise
        return data

    def size(self, key: str) -> int | None:
        try:
            return int(self._s3.head_object(Bucket=self.bucket, Key=key)["ContentLength"])
        except ClientError as error:
            if error_code(error) in ("404", "NoSuchKey"):
                return None
            raise

    def copy(self, source: str, target: str) -> None:
        self._s3.copy_object(
            Bucket=self.bucket, Key=target, CopySource={"Bucket": self.bucket, "Key": source}
        )

    def keys(self, prefix: str, after: str = "") -> Iterator[tuple[str, int]]:
        """Keys in order, each with its size."""
        request: ListObjectsV2RequestPaginateTypeDef = {"Bucket": self.bucket, "Prefix": prefix}
        if after:
            request["StartAfter"] = after
        for page in self._s3.get_paginator("list_objects_v2").paginate(**request):
            yield from ((item["Key"], item["Size"]) for item in page.get("Contents", []))

    def erase(self, prefix: str) -> None:
        """Deletes every version, since a plain delete would leave the content readable."""
        for page in self._s3.get_paginator("list_object_versions").paginate(
            Bucket=self.bucket, Prefix=prefix
        ):
            for item in page.get("Versions", []) + page.get("DeleteMarkers", []):
                self._s3.delete_object(Bucket=self.bucket, Key=item["Key"], VersionId=item["VersionId"])

    def get_url(self, key: str, disposition: str | None = None) -> str:
        """`disposition` is the Content-Disposition header that the download comes with."""
        headers = {"ResponseContentDisposition": disposition} if disposition else {}
        return self._presign("get_object", key, **headers)

    def put_url(self, key: str) -> str:
        return self._presign("put_object", key)

    def _presign(self, operation: str, key: str, **more: str) -> str:
        parameters = {"Bucket": self.bucket, "Key": key, **more}
        return self._s3.generate_presigned_url(operation, parameters, ExpiresIn=_PRESIGN_SECONDS)
