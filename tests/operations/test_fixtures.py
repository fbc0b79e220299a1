"""What earlier releases stored, opened by this one."""

import tarfile

import pytest

from groundplan.domain.base.formats import ITEM
from groundplan_infra.backup.archive import Archive
from groundplan_infra.backup.export import NOT_CARRIED
from groundplan_infra.backup.kinds import kinds, record_of
from groundplan_infra.backup.site import Site
from operations.make_fixtures import FIXTURES, PASSPHRASE, SECRET
from support.api import Api
from support.forecasts import Change
from support.platform import LocalPlatform, eventually

each_release = pytest.mark.parametrize("kept", sorted(FIXTURES.iterdir()), ids=lambda folder: folder.name)
LISTS = "templates integrations storages policies principals subscriptions batches dead-letters audit"


def read_everything(api):
    site = Site.of_folder(api.platform.data)
    found = {record_of(site.carried(item)).KIND for item in site.records()}
    for path in LISTS.split():
        assert api.all(path), path
    assert api.get("slack")["connected"] and api.get("templates/app/versions/1")["status"] == "ready"
    for repository in api.all("repositories"):
        assert [each["status"] for each in api.all(f"repositories/{repository['name']}/merges")] == ["done"]
        assert api.all("checks") and api.all("freezes")
    assert [each["name"] for each in api.all("resources", search="ORD")] == ["orders"]
    assert {each["resource_name"] for each in api.all("objects", type="terraform_data")} >= {"orders"}
    resources = {each["name"]: api.read(each) for each in api.all("resources")}
    for resource in resources.values():
        assert api.get(f"resources?path={resource['path']}")["items"][0]["id"] == resource["id"]
        assert api.all(f"resources/{resource['id']}/revisions")
        assert all(api.logs(run) for run in api.all(f"resources/{resource['id']}/runs"))
    return found, resources["shop"], resources["orders"], resources["billing"]


def go_on_working(api, shop, orders):
    assert orders["parents"] == [shop["id"]] and orders["tags"]["Team"]["value"] == "shop"
    assert not orders["stale"] and orders["variables"]["notes"] == "n" * 20_000
    assert api.post(f"resources/{orders['id']}/outputs/password/reveal") == {"value": SECRET}
    assert api.create("app", shop, status=409, variables={"password": SECRET})["code"] == "value_taken"
    summary = api.run(orders, "update")["plan"]["summary"]
    assert (summary["add"], summary["change"]) == (0, 1) and api.outputs(orders)["text"] == "drafted"
    for blueprint in api.all("blueprints"):
        # Its secret is not given again, so an order that changes nothing shows that it still opens.
        again = Change(api, blueprint={"name": blueprint["name"], "instance": "stamped"}, forecast=True)
        assert [each["entry"]["result"] for each in again.members().values()] == ["unchanged"] * 2


@each_release
def test_a_kept_data_folder_opens_and_goes_on_working(kept, tmp_path):
    with tarfile.open(kept / "data.tar.xz") as tar:
        tar.extractall(tmp_path / "data", filter="data")
    with LocalPlatform(tmp_path / "data") as platform:
        found, shop, orders, billing = read_everything(api := Api(platform))
        assert found >= {*Archive(kept / "platform.export", PASSPHRASE).totals.records, "arrival"}
        assert billing["status"] == "approval_pending"
        assert api.post(f"runs/{billing['run']}/reject", {})["status"] == "rejected"
        go_on_working(api, shop, orders)
        eventually(lambda: "backfill" not in str(api.get("doctor")), "the backfill")
        runs = [run["id"] for each in api.all("resources") for run in api.all(f"resources/{each['id']}/runs")]
        assert sorted(each["id"] for each in api.all("runs", status="any")) == sorted(runs)
        assert [each["name"] for each in api.all("resources", search="ORD")] == ["orders"]


@each_release
def test_a_kept_export_imports_and_goes_on_working(kept, empty, gp):
    gp("import", kept / "platform.export", "--data", empty.data)
    _, shop, orders, billing = read_everything(api := Api(empty))
    assert (billing["status"], billing["run"]) == ("ready", None)
    assert "the platform was moved" in api.get(f"runs/{billing['last_run']}")["error"]
    go_on_working(api, shop, orders)


def test_the_fixtures_hold_every_kind_of_record_and_the_current_format():
    kept = [each for path in FIXTURES.glob("*/*.export") for each in Archive(path, PASSPHRASE).records()]
    current = {record_of(each).KIND for each in kept if each.format == ITEM.current}
    missing = kinds().keys() - current - set(NOT_CARRIED)
    assert not missing, "Run `python tests/operations/make_fixtures.py`."
