"""OpenTofu and the platform agree on where each kind of storage keeps a state, and on how it is locked."""

import base64
import json
import ssl
import uuid
from dataclasses import dataclass

import httpx2
import pytest

from integrations import emulators
from integrations.making import azure, bucket, google, lock_table, storage
from support.api import Api, unique
from support.platform import eventually

# Its apply waits at a gate, which gives the test time to look at the lock.
GATED = """
variable "gate" { type = string }
resource "terraform_data" "this" {
  provisioner "local-exec" {
    command = "touch ${var.gate}/reached; until [ -e ${var.gate}/open ]; do sleep 0.1; done"
  }
}
output "workspace" { value = terraform.workspace }
"""
PATH = "team a/é+1.tfstate"


@dataclass
class Place:
    storage: str
    location: str
    # Takes a lock as another tofu would.
    lock: object


@pytest.fixture(scope="module")
def gated(trusting):
    return Api(trusting).template(GATED)


@pytest.fixture
def http(registry):
    with httpx2.Client(
        verify=ssl.create_default_context(cafile=registry.certificate), trust_env=False
    ) as client:
        yield client


@pytest.fixture
def own_bucket(trusting):
    name, key = trusting.environment["GROUNDPLAN_STATE_BUCKET"], f"env:/blue/{PATH}"
    s3 = trusting.aws("s3")
    yield Place(
        "default",
        f"s3://{name}/{key}",
        lambda info: s3.put_object(Bucket=name, Key=f"{key}.tflock", Body=info),
    )
    assert s3.head_object(Bucket=name, Key=key)["SSEKMSKeyId"] == trusting.environment["GROUNDPLAN_KEY_ARN"]


@pytest.fixture
def old_pipelines(admin):
    table = lock_table(admin.platform)
    made = bucket(admin, workspace_key_prefix="spaces", dynamodb_table=table, encrypt=True)
    item = f"{made['config']['bucket']}/spaces/blue/{PATH}"

    def lock(info):
        held = {"LockID": {"S": item}, "Info": {"S": info}}
        admin.platform.cloud("dynamodb").put_item(TableName=table, Item=held)

    return Place(made["name"], f"s3://{item}", lock)


@pytest.fixture
def gcs(admin, sign_in, http):
    with emulators.gcs_emulator() as url:
        made = storage(
            admin, "gcs", google(admin, sign_in.url)["name"], {"bucket": "states", "endpoint": url}
        )
        query = {"uploadType": "media", "name": f"{PATH}/blue.tflock"}

        def lock(info):
            kind = {"Content-Type": "text/plain"}
            upload = f"{url}/upload/storage/v1/b/states/o"
            http.post(upload, params=query, content=info, headers=kind).raise_for_status()

        yield Place(made["name"], f"gs://states/{PATH}/blue.tfstate", lock)


@pytest.fixture
def azure_blob(admin, sign_in, registry, http, tmp_path):
    with emulators.azurite(tmp_path, registry.certificate) as url:
        sign_in.blobs, container = url, unique("states")

        def put(path, headers=None, **query):
            signed = {"Authorization": f"Bearer {emulators.TOKEN}", "x-ms-version": "2020-12-06"}
            http.put(
                f"{url}/{container}{path}", params=query, headers=signed | (headers or {})
            ).raise_for_status()

        def lock(info):
            blob, id = f"/{PATH}env:blue", json.loads(info)["ID"]
            lease = {
                "x-ms-lease-action": "acquire",
                "x-ms-lease-duration": "-1",
                "x-ms-proposed-lease-id": id,
            }
            put(blob, lease, comp="lease")
            details = {"x-ms-lease-id": id, "x-ms-meta-terraformlockid": base64.b64encode(info.encode())}
            put(blob, details, comp="metadata")

        put("", restype="container")
        config = {"storage_account_name": emulators.ACCOUNT, "container_name": container, "endpoint": url}
        made = storage(admin, "azurerm", azure(admin, sign_in.url)["name"], config)
        yield Place(made["name"], f"azure://{emulators.ACCOUNT}/{container}/{PATH}env:blue", lock)


@pytest.mark.parametrize(
    "kind", ["own_bucket", "old_pipelines", "gcs", pytest.param("azure_blob", marks=pytest.mark.long)]
)
def test_tofu_and_the_platform_share_a_state_and_its_lock(request, kind, admin, gated, http, tmp_path):
    place = request.getfixturevalue(kind)
    resource = admin.create(
        gated, storage=place.storage, storage_path=PATH, workspace="blue", variables={"gate": str(tmp_path)}
    )
    state = f"resources/{resource['id']}/state"
    assert admin.get(state) == {"location": place.location, "exists": False, "lock": None}

    def download():
        url = admin.post(f"{state}/download", {})["url"]
        reply = http.get(url).raise_for_status()
        # The GCS emulator ignores the parameter; test_signatures.py shows that it is Google's.
        assert "attachment" in (url if kind == "gcs" else reply.headers["content-disposition"])
        return reply.json()

    assert admin.run(resource, "dry_run")["plan"]["summary"]["add"] == 1
    assert not admin.get(state)["exists"]

    run = admin.plan(resource)
    admin.approve(run)
    try:
        eventually(lambda: (tmp_path / "reached").exists() or admin.get(f"runs/{run['id']}")["error"])
        held = admin.get(state)["lock"]
        assert held["operation"] == "OperationTypeApply"
        assert admin.post(f"{state}/unlock", {"lock_id": held["id"]}, 409)["code"] == "run_in_progress"
        assert admin.post(f"{state}/restore", {"version": "any"}, 409)["code"] == "run_in_progress"
    finally:
        (tmp_path / "open").touch()
    admin.finish(run)
    applied = download()
    assert applied["outputs"]["workspace"]["value"] == "blue"
    assert admin.get(state)["lock"] is None

    [current] = [each for each in admin.all(f"{state}/versions", limit=1) if each["current"]]
    place.lock(json.dumps({"ID": str(uuid.uuid4()), "Who": "pipeline@ci"}))
    refused = admin.post(f"{state}/restore", {"version": current["id"]}, 409)
    assert (refused["code"], "pipeline@ci" in refused["detail"]) == ("state_locked", True)
    assert admin.post(f"{state}/unlock", {"lock_id": held["id"]}, 409)["code"] == "other_lock"
    assert admin.post(f"{state}/unlock", {"lock_id": admin.get(state)["lock"]["id"]})["lock"] is None

    admin.post(f"{state}/restore", {"version": "1"}, 404)
    assert admin.post(f"{state}/restore", {"version": current["id"]})["lock"] is None
    assert download() == {**applied, "serial": applied["serial"] + 1}
    # The GCS emulator keeps no versions.
    if kind != "gcs":
        replaced = admin.all(f"{state}/versions")[1]
        admin.post(f"{state}/restore", {"version": replaced["id"]})
        assert (replaced["current"], download()) == (False, {**applied, "serial": applied["serial"] + 2})

    config = admin.get(f"storages/{place.storage}")
    if config["integration"]:
        absent = {"container_name" if kind == "azure_blob" else "bucket": "absent"}
        made = storage(admin, config["kind"], config["integration"], config["config"] | absent)
        assert (
            admin.create(gated, storage=made["name"], storage_path="a", status=409)["code"]
            == "storage_failed"
        )
    assert not any(admin.run(resource, "dry_run")["plan"]["summary"].values())


def test_an_admin_can_put_a_rescued_state_in_place(admin, gated, http, tmp_path):
    name, s3 = unique("states"), admin.platform.cloud("s3")
    s3.create_bucket(Bucket=name)
    resource = admin.create(
        gated, storage=bucket(admin, name=name)["name"], variables={"gate": str(tmp_path)}
    )
    run, state = admin.plan(resource), f"resources/{resource['id']}/state"
    admin.approve(run)
    try:
        eventually(lambda: (tmp_path / "reached").exists() or admin.get(f"runs/{run['id']}")["error"])
        for each in s3.list_objects_v2(Bucket=name)["Contents"]:
            s3.delete_object(Bucket=name, Key=each["Key"])
        s3.delete_bucket(Bucket=name)
    finally:
        (tmp_path / "open").touch()
    assert "rescued" in admin.finish(run, "error")["error"]

    s3.create_bucket(Bucket=name)
    assert [each["id"] for each in admin.all(f"{state}/versions")] == ["rescued"]
    reply = http.get(admin.post(f"{state}/download", {"version": "rescued"})["url"])
    assert reply.headers["content-disposition"].startswith("attachment")
    rescued = reply.json()
    assert [each["type"] for each in rescued["resources"]] == ["terraform_data"]
    admin.post(f"{state}/restore", {"version": "rescued"})
    assert [each["current"] for each in admin.all(f"{state}/versions")] == [True]
    assert admin.run(resource, "dry_run")["plan"]["summary"]["add"] == 0
    assert len(admin.get(f"resources/{resource['id']}/graph")["nodes"]) == 1
