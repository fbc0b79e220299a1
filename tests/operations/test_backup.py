import hashlib
import io
import json
import re
import tarfile
import zipfile
from types import SimpleNamespace

import boto3
import pytest

from groundplan.adapters.store import items
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.ids import now
from groundplan_infra.backup.archive import Archive, Origin, writing
from groundplan_infra.backup.export import export
from groundplan_infra.backup.kinds import record_of
from groundplan_infra.backup.restore import Import
from groundplan_infra.backup.site import Site
from operations.make_fixtures import FIXTURES, MODULE, PASSPHRASE, SECRET
from support.api import Api
from support.gates import GATED
from support.platform import LocalPlatform, eventually
from support.receiver import Receiver

KEPT = FIXTURES / "format-1" / "platform.export"
LOOKS_SEALED = {"key": "a", "data": "b", "fingerprint": "c"}
SIMULATED = {
    "mode": "managed",
    "type": "aws_s3_bucket",
    "name": "logs",
    "provider": 'provider["registry.opentofu.org/hashicorp/aws"]',
    "instances": [{"schema_version": 0, "attributes": {"id": "logs"}}],
}


def lock_another_build(site, template):
    """As if the trial's mirror held a build that the target does not have."""
    [item] = (each for each in site.records() if each["pk"]["S"] == f"version#{template}/1")
    version, changed = record_of(site.carried(item)), io.BytesIO()
    bucket, key = site.buckets["artifacts"], f"tasks/{version.job}/source"
    with (
        tarfile.open(fileobj=io.BytesIO(bucket.read(key))) as old,
        tarfile.open(None, "w:gz", changed) as new,
    ):
        for member in filter(tarfile.TarInfo.isfile, old):
            content = re.sub(rb"h1:[^\"]{43}=", b"h1:" + b"A" * 43 + b"=", old.extractfile(member).read())
            new.addfile(member, io.BytesIO(content))
    bucket.write(key, changed.getvalue())
    version.sha256 = hashlib.sha256(changed.getvalue()).hexdigest()
    site.put(site.items_of(version))


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    with LocalPlatform(folder / "data") as platform, Receiver() as hook:
        api, site = Api(platform), Site.of_folder(platform.data)
        api.post("subscriptions", {"channel": "webhook", "target": hook.url, "types": ["*.imported"]})
        source = MODULE.replace('"notes" { default = "" }', '"notes" {}') + 'resource "random_pet" "this" {}'
        template = api.template(source)
        resource = api.provisioned(template, variables={"password": SECRET, "notes": LOOKS_SEALED})
        state = json.loads(site.buckets["state"].read(resource["storage_path"]))
        state["resources"].append(SIMULATED)
        site.buckets["state"].write(resource["storage_path"], json.dumps(state).encode())
        lock_another_build(site, template)
        eventually(lambda: hook.calls)
        export(site, folder / "export", PASSPHRASE)
        yield SimpleNamespace(api=api, file=folder / "export", resource=resource, hook=hook)


def test_a_trial_moves_to_a_deployment_that_has_been_used(trial, empty):
    api, site = Api(empty), Site.of_folder(empty.data)
    # Its functions now hold its own signing key.
    api.post("uploads", headers={"Idempotency-Key": "once"})
    site.deployment.local = False
    archive = Archive(trial.file, PASSPHRASE)
    notes = " ".join(Import(archive, site, print).run().notes)

    assert all(word in notes for word in ("were simulated", '"sandbox"', "Self-approval", "tokens"))
    assert "could not be fetched" not in notes
    Api(empty, trial.api.token).get("me", 401)
    assert not api.get("integrations/sandbox")["default"]
    moved = api.read(trial.resource)
    assert moved["drifted"] and moved["variables"]["notes"] == LOOKS_SEALED
    assert api.post(f"resources/{moved['id']}/outputs/password/reveal") == {"value": SECRET}
    taken = api.create(moved["template"], status=409, storage_path=moved["storage_path"])
    assert taken["code"] == "state_path_taken"

    assert not any(api.run(moved, "update")["plan"]["summary"].values())
    history = api.all("audit", resource=moved["id"])
    assert [each["sequence"] for each in history] == list(range(1, len(history) + 1))
    assert not [each for each in history if each["type"].endswith("outputs_changed")][1:]
    eventually(lambda: len(trial.hook.events) > 1)
    assert [each["type"] for each in trial.hook.events] == [
        "groundplan.version.imported",
        "groundplan.platform.imported",
    ]


def test_states_and_their_claims_move_to_the_targets_bucket(empty):
    site, archive = Site.of_folder(empty.data), Archive(KEPT, PASSPHRASE)
    # Every local platform names its buckets alike, so the other one stands in.
    site.deployment.state_bucket = other = site.deployment.artifact_bucket
    Import(archive, Site(site.deployment, boto3.Session(), empty.aws_url), print).run()
    records = {item["pk"]["S"]: record_of(site.carried(item)) for item in site.records()}
    [orders] = (each for each in records.values() if each.KIND == "resource" and each.name == "orders")
    places = {item["pk"]["S"] for item in site.scan()}
    assert records["storage#default"].config["bucket"] == other
    assert orders.state_files == {"default": f"s3://{other}/{orders.storage_path}"}
    assert items.claim_key(f"state:s3://{other}/{orders.storage_path}") in places
    assert items.claim_key(f"state:s3://{archive.origin.state_bucket}/{orders.storage_path}") not in places
    assert json.loads(empty.object("artifact", orders.storage_path))["resources"]


def test_an_import_that_was_cut_off_is_finished_by_the_same_export_only(trial, empty, gp):
    api, site = Api(empty), Site.of_folder(empty.data)

    def lose_a_state(doing):
        if doing.startswith("Reading"):
            site.buckets["state"].erase(empty.keys("state")[0])

    with pytest.raises(Exception, match="1 things differ"):
        Import(Archive(KEPT, PASSPHRASE), site, lose_a_state).run()
    assert "an import has not finished" in gp("doctor", on=api, code=1)
    assert "another export" in gp("import", trial.file, "--data", empty.data, code=7)
    totals = gp("import", KEPT, "--data", empty.data, "--json")["totals"]
    assert (totals["records"]["resource"], totals["files"]["state"]) == (3, 1)
    versions = empty.keys("artifact", "tasks/")
    assert len(api.all("resources")) == 3 and len(versions) == len(set(versions)) > 0
    assert "not empty" in gp("import", KEPT, "--data", empty.data, code=7)


def test_a_platform_in_use_takes_no_import(trial, gp):
    before = trial.api.all("audit")
    assert "not empty" in gp("import", KEPT, "--data", trial.api.platform.data, code=7)
    assert trial.api.all("audit") == before


def test_an_export_waits_for_work_under_way_and_is_audited(trial, gp, gate, tmp_path):
    api, command = trial.api, ("export", tmp_path / "export", "--data", trial.api.platform.data)
    run = api.plan(api.create(api.template(GATED), variables=gate.variables))
    api.approve(run)
    assert run["id"] in gp(*command, code=7) and not list(tmp_path.glob("*export*"))
    gate.open()
    api.wait(run, "done")
    report = gp(*command, "--json")
    assert api.all("audit", type="groundplan.platform.exported")[-1]["details"]["name"] == report["export"]
    assert (tmp_path / "export").stat().st_mode & 0o077 == 0 and "exists" in gp(*command, code=7)


def test_bad_arguments_name_their_cause(platform, gp, tmp_path):
    here = ("--data", platform.data)
    assert "--data DIR" in gp("export", tmp_path / "x", code=2)
    assert "groundplan up" in gp("export", tmp_path / "x", "--data", tmp_path, code=6)
    assert "12 characters" in gp("export", tmp_path / "x", *here, passphrase="short", code=2)
    assert "passphrase is wrong" in gp("import", KEPT, *here, passphrase="another", code=2)
    assert "not a Groundplan export" in gp("import", __file__, *here, code=2)


def test_an_export_shows_nothing_and_any_damage_is_found(tmp_path):
    path, noise = tmp_path / "export", hashlib.shake_128().digest(3 << 20)
    with writing(
        path, PASSPHRASE, Origin(id="x", release="", made_at=now(), local=True, state_bucket="")
    ) as out:
        out.file("state", "a/b", noise)
        out.finish()
    whole = path.read_bytes()
    assert list(Archive(path, PASSPHRASE).files()) == [("state", "a/b", noise)]
    assert noise[5000:5020] not in whole
    two_frames = whole.index(b"\n") + 1 + 2 * ((1 << 20) + 16)
    for damaged in (whole[:two_frames], whole[:-1] + bytes([whole[-1] ^ 1])):
        path.write_bytes(damaged)
        with pytest.raises(Invalid, match="damaged or cut short"):
            Archive(path, PASSPHRASE)


def test_a_stacks_data_is_found_through_its_outputs(platform):
    from moto import mock_aws

    with zipfile.ZipFile(code := io.BytesIO(), "w") as bundle:
        bundle.writestr("main.py", "")
    environment = {name: value for name, value in platform.environment.items() if name != "GROUNDPLAN_LOCAL"}
    template = {"Resources": {}, "Outputs": {"BootstrapFunction": {"Value": "first"}}}
    with mock_aws():
        session = boto3.Session()
        role = session.client("iam").create_role(RoleName="any", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
        session.client("lambda").create_function(
            FunctionName="first",
            Runtime="python3.13",
            Handler="main.handler",
            Role=role,
            Code={"ZipFile": code.getvalue()},
            Environment={"Variables": environment},
        )
        session.client("cloudformation").create_stack(
            StackName="groundplan", TemplateBody=json.dumps(template)
        )
        site = Site.of_stack(session, "groundplan")
        assert (site.deployment.table, site.deployment.local) == (environment["GROUNDPLAN_TABLE"], False)
        assert site.operator().startswith("arn:aws:")
