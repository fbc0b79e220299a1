"""A resource's state file, as another pipeline or an operator sees it."""

import json
import uuid

from support.api import ECHO

ENCRYPTED = (
    ECHO
    + """
terraform {
  encryption {
    key_provider "pbkdf2" "main" {
      passphrase = "a passphrase for the tests"
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
    state {
      method   = method.aes_gcm.main
      enforced = true
    }
  }
}
"""
)


def foreign_state(**fields):
    instance = {"schema_version": 0, "attributes": {"id": "theirs"}}
    provider = 'provider["terraform.io/builtin/terraform"]'
    block = {"mode": "managed", "type": "terraform_data", "name": "theirs", "provider": provider}
    state = {
        "version": 4,
        "terraform_version": "1.0.0",
        "serial": 3,
        "lineage": str(uuid.uuid4()),
        "outputs": {"address": {"value": "theirs", "type": "string"}},
        "resources": [{**block, "instances": [instance]}],
    }
    return json.dumps(state | fields).encode()


class File:
    """In the platform's own bucket, on moto or in memory."""

    def __init__(self, api, path, workspace=None):
        platform = api.platform
        path = path if isinstance(path, str) else path["storage_path"]
        self._key = f"env:/{workspace}/{path}" if workspace else path
        if hasattr(platform, "buckets"):
            self._s3, self._bucket = platform.buckets, "state"
        else:
            self._s3, self._bucket = platform.aws("s3"), platform.environment["GROUNDPLAN_STATE_BUCKET"]

    def read(self):
        return self._s3.get_object(Bucket=self._bucket, Key=self._key)["Body"].read()

    def write(self, data):
        self._s3.put_object(Bucket=self._bucket, Key=self._key, Body=data)
        return data

    def delete(self):
        self._s3.delete_object(Bucket=self._bucket, Key=self._key)

    def lock(self, who="pipeline@ci"):
        info = json.dumps({"ID": str(uuid.uuid4()), "Who": who, "Created": "2020-01-01T00:00:00Z"}).encode()
        self._s3.put_object(Bucket=self._bucket, Key=f"{self._key}.tflock", Body=info)

    def writes(self):
        """How often the file or its lock has been written."""
        return len(self._s3.list_object_versions(Bucket=self._bucket, Prefix=self._key).get("Versions", []))


def current_version(api, resource):
    return next(
        each["id"] for each in api.all(f"resources/{resource['id']}/state/versions") if each["current"]
    )


def restore(api, resource, version, status=200):
    return api.post(f"resources/{resource['id']}/state/restore", {"version": version}, status)


def objects(api, resource):
    nodes = api.get(f"resources/{resource['id']}/graph")["nodes"]
    return sorted(f"{each['type']}.{each['name']}" for each in nodes)


def changes_nothing(run):
    return not any(run["plan"]["summary"].values())
