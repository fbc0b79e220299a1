"""S3 with versions and conditional writes, as far as the adapters use it."""

import hashlib
import io
from datetime import UTC, datetime
from itertools import count
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from support.memory.errors import aws_error

PRESIGNED_URL = "http://s3.invalid/"


class Version(NamedTuple):
    id: str
    # None marks a deletion.
    data: bytes | None
    time: datetime
    metadata: dict

    @property
    def etag(self):
        return f'"{hashlib.sha256(self.data).hexdigest()[:32]}"'


class Buckets:
    def __init__(self):
        # By bucket and key, oldest first.
        self._versions = {}
        self._numbers = count(1)

    def read(self, bucket, key):
        version = self._find(bucket, key)
        return version and version.data

    def contents(self, bucket):
        keys = sorted(key for name, key in self._versions if name == bucket)
        return {key: data for key in keys if (data := self.read(bucket, key)) is not None}

    def put_object(self, Bucket, Key, Body=b"", IfNoneMatch=None, IfMatch=None, Metadata=None, **ignored):
        if IfNoneMatch and self._find(Bucket, Key):
            raise aws_error("PreconditionFailed", 412)
        self._require_match(Bucket, Key, IfMatch)
        version = self._add(Bucket, Key, Body, Metadata)
        return {"VersionId": version.id, "ETag": version.etag}

    def get_object(self, Bucket, Key, VersionId=None):
        if (version := self._find(Bucket, Key, VersionId)) is None:
            raise aws_error("NoSuchVersion" if VersionId else "NoSuchKey", 404)
        return {
            "Body": io.BytesIO(version.data),
            "ContentLength": len(version.data),
            "ETag": version.etag,
            "LastModified": version.time,
            "Metadata": version.metadata,
            "VersionId": version.id,
        }

    def head_object(self, Bucket, Key):
        if self._find(Bucket, Key) is None:
            raise aws_error("404", 404)
        return self.get_object(Bucket, Key)

    def copy_object(self, Bucket, Key, CopySource):
        return self.put_object(Bucket, Key, self.get_object(**CopySource)["Body"].read())

    def delete_object(self, Bucket, Key, VersionId=None, IfMatch=None):
        self._require_match(Bucket, Key, IfMatch)
        if VersionId:
            self._versions[Bucket, Key] = [v for v in self._versions[Bucket, Key] if v.id != VersionId]
        else:
            self._add(Bucket, Key, None, None)
        return {}

    def list_objects_v2(self, Bucket, Prefix, StartAfter=""):
        keys = (key for key in self._keys(Bucket, Prefix) if key > StartAfter)
        found = ((key, self.read(Bucket, key)) for key in keys)
        return {"Contents": [{"Key": key, "Size": len(data)} for key, data in found if data is not None]}

    def list_object_versions(self, Bucket, Prefix, MaxKeys=1000, KeyMarker=None, VersionIdMarker=None):
        found = [(key, v) for key in self._keys(Bucket, Prefix) for v in self._versions[Bucket, key][::-1]]
        if KeyMarker:
            ids = [version.id for _, version in found]
            if VersionIdMarker not in ids:
                raise aws_error("InvalidArgument")
            found = found[ids.index(VersionIdMarker) + 1 :]
        page = {"Versions": [], "DeleteMarkers": [], "IsTruncated": len(found) > MaxKeys}
        for key, version in found[:MaxKeys]:
            page["DeleteMarkers" if version.data is None else "Versions"].append(
                {
                    "Key": key,
                    "VersionId": version.id,
                    "LastModified": version.time,
                    "Size": len(version.data or b""),
                    "IsLatest": version is self._versions[Bucket, key][-1],
                }
            )
            page |= {"NextKeyMarker": key, "NextVersionIdMarker": version.id}
        return page

    def get_paginator(self, operation):
        return SimpleNamespace(paginate=lambda **request: [getattr(self, operation)(**request)])

    def generate_presigned_url(self, operation, Params, ExpiresIn):
        which = {name: Params[name] for name in ("Bucket", "Key", "VersionId") if name in Params}
        return f"{PRESIGNED_URL}?{urlencode(which)}"

    def download(self, presigned_url):
        return self.get_object(**_named_by(presigned_url))["Body"].read()

    def upload(self, presigned_url, data):
        self.put_object(**_named_by(presigned_url), Body=data)

    def _keys(self, bucket, prefix):
        return sorted(key for name, key in self._versions if name == bucket and key.startswith(prefix))

    def _find(self, bucket, key, version_id=None):
        versions = self._versions.get((bucket, key), [])
        found = [each for each in versions if each.id == version_id] if version_id else versions[-1:]
        return found[0] if found and found[0].data is not None else None

    def _require_match(self, bucket, key, etag):
        if etag and self.get_object(bucket, key)["ETag"] != etag:
            raise aws_error("PreconditionFailed", 412)

    def _add(self, bucket, key, data, metadata):
        version = Version(f"v{next(self._numbers)}", data, datetime.now(UTC), metadata or {})
        self._versions.setdefault((bucket, key), []).append(version)
        return version


def _named_by(presigned_url):
    return dict(parse_qsl(presigned_url.partition("?")[2]))
