"""Makes the data folder and the export that later releases must open.

    python tests/operations/make_fixtures.py [FOLDER]

FOLDER is `fixtures/format-N` by default. Never make a released one again: name a new folder.
"""

import gzip
import os
import sqlite3
import sys
import tarfile
import tempfile
import typing
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])

from pydantic import BaseModel

from groundplan.domain.base.formats import ITEM
from groundplan.domain.operations import Arrival
from groundplan.domain.relisting import Relisting
from groundplan.domain.repositories.repository import Sync
from groundplan.domain.resources.drift import DriftPass
from groundplan.domain.templates.watch import Watch
from groundplan_infra.backup.archive import Archive
from groundplan_infra.backup.export import NOT_CARRIED, export
from groundplan_infra.backup.kinds import kinds, record_of
from groundplan_infra.backup.site import Site
from support.api import Api
from support.forecasts import Change
from support.git_hosts.github import GitHub
from support.git_server import GitServer
from support.platform import LocalPlatform, eventually
from support.slack import Slack

FIXTURES = Path(__file__).with_name("fixtures")
PASSPHRASE, SECRET = "a fixture's passphrase", "correct-horse-battery"
NEVER = datetime(2900, 1, 1, tzinfo=UTC)
KEPT = ("format.json", "platform.sqlite", "objects")
MODULE = """
variable "text" { default = "hello" }
variable "notes" { default = "" }
variable "password" { sensitive = true }
resource "terraform_data" "this" { input = var.text }
output "text" { value = terraform_data.this.output }
output "password" {
  value     = var.password
  sensitive = true
}
"""

BLUEPRINT = """
variables:
  password: {sensitive: true}
resources:
  - {name: "${name}", template: team}
  - {name: "${name}-app", template: app, parents: ["${name}"], variables: {password: "${var.password}"}}
"""


def order_an_instance(api):
    """`team/stamped` is an instance of the blueprint `product`, which one forecast has built."""
    api.post("blueprints", {"name": "product", "version": "1", "definition": BLUEPRINT})
    order = {"name": "product", "instance": "stamped", "variables": {"password": "a-third-secret"}}
    change = Change(api, blueprint=order, forecast=True)
    change.approve(api)
    change.rest("done")


def build(api):
    """`team/shop` holds `app/orders`, which has a draft, and `app/billing`, which waits for approval."""
    api.post("templates", {"name": "team", "abstract": True})
    api.post("templates", {"name": "app", "parents": ["team"]})
    api.version("app", MODULE, variables={"password": {"unique": True}})
    tags = [{"name": "Team", "value": "shop", "inherited_by_children": True}]
    team = api.create("team", name="shop", dependency_tags=tags)
    api.person("write", team, name="developer", groups=["shop"])
    # The notes are large enough to lie in the bucket.
    orders = api.provisioned(
        "app", team, name="orders", variables={"password": SECRET, "notes": "n" * 20_000}
    )

    integration = {"name": "keys", "kind": "variables", "secrets": {"SERVICE_KEY": SECRET}}
    api.post("integrations", integration, headers={"Idempotency-Key": "fixture"})
    api.post("policies", {"name": "quiet", "rego": 'package groundplan\nwarn contains "never" if false\n'})
    eventually(lambda: api.get("policies/quiet")["status"] == "ready")
    batch = api.post("batches", {"action": "check_drift", "select": {"template": "app"}})
    eventually(lambda: api.get(f"batches/{batch['id']}")["status"] == "done")
    order_an_instance(api)
    api.post("checks", {"name": "harmless", "command": ["true"], "scope": team["id"]})
    far_off = {"starts_at": NEVER.isoformat(), "ends_at": NEVER.replace(year=2901).isoformat()}
    api.post("freezes", {"scope": team["id"], "reason": "Far off", **far_off})
    with Slack() as slack:
        slack.install(api)
    api.patch("settings", {"drift": {"enabled": True, "every_hours": 720}})
    api.patch("principals/admin", {"email": "admin@example.com"})
    mail = {"channel": "email", "target": "admin@example.com", "types": ["groundplan.draft.updated"]}
    subscription = api.post("subscriptions", mail)
    api.edit(orders, variables={"text": "drafted"})
    sent = {"subscription": subscription["id"]}
    eventually(lambda: [each for each in api.all("deliveries", **sent) if each["status"] == "delivered"])
    return api.plan(api.create("app", team, name="billing", variables={"password": "another-secret"}))


def watch(api, site, server):
    """A watch that is never due, since its repository will be gone."""
    repository = server.repository("app")
    repository.commit({})
    api.patch("templates/app", {"watch": {"git": repository.url, "tags": "v*"}})
    [item] = (item for item in site.records() if item["kind"]["S"] == Watch.KIND)
    record = record_of(site.carried(item))
    record.due_at = NEVER
    site.remove_pointers(item, keep=())
    site.put(site.items_of(record))


def connect(api, site, host, folder):
    """A repository with one merged pull request. It is never polled, since its host will be gone."""
    repository = host.repository(folder, {"README.md": "Infrastructure"})
    api.person("admin", name="git", kind="service")
    api.patch("principals/admin", {"git_accounts": [f"{host.url}/developer", f"{host.url}/merger"]})
    api.post(
        "git-hosts", {"name": "host", "kind": "github", "url": host.url, "credentials": host.credentials}
    )
    api.post("repositories", {"name": "infra", "url": repository.url, "principal": "git", "path": "estate"})
    repository.commit("change", {"estate/platform.yaml": "templates: [{name: merged, abstract: true}]"})
    repository.merge(repository.open("change"))
    api.post("repositories/infra/sync")
    eventually(lambda: [each for each in api.all("repositories/infra/pull-requests") if not each["is_open"]])

    def pause():
        [item] = (item for item in site.records() if item["kind"]["S"] == Sync.KIND)
        record = record_of(site.carried(item))
        if record.paused_until is None and record.leased_until is None:
            site.put(site.items_of(record.model_copy(update={"paused_until": NEVER})))
        return record.paused_until

    eventually(pause, "the pause")


def least(annotation):
    """The smallest value of a type."""
    origin, choices = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return choices[0]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        needed = {name: each for name, each in annotation.model_fields.items() if each.is_required()}
        return annotation(**{name: least(each.annotation) for name, each in needed.items()})
    if choices and not (isinstance(origin, type) and issubclass(origin, (list, dict, set, tuple))):
        return None if type(None) in choices else least(choices[0])
    return {str: "fixture", datetime: NEVER, typing.Any: "fixture"}.get(annotation) or (
        origin or annotation
    )()


def settle(site, waiting):
    """Adds the kinds that pass too quickly to be caught, and puts off all that would fall due."""
    eventually(lambda: not any(item["pk"]["S"].startswith("list#jobs-") for item in site.scan()), "idle jobs")
    site.put(site.items_of(DriftPass(began_at=NEVER)))
    present = {item["kind"]["S"] for item in site.records()}
    for kind in sorted(kinds().keys() - present - {Arrival.KIND, Relisting.KIND}):
        print(f"Writing a {kind} straight into the table")
        site.put(site.items_of(least(kinds()[kind])))
    [item] = (item for item in site.records() if item["pk"]["S"] == f"run#{waiting['id']}")
    run = record_of(site.carried(item))
    run.expires_at = run.remind_at = NEVER
    site.remove_pointers(item, keep=())
    site.put(site.items_of(run))


def detach(platform, site):
    """Takes out what is bound to this date or this machine."""
    site.put(site.items_of(Arrival(export="exp_fixture", whole=True)))
    site.put([{k: v for k, v in item.items() if k != "expires"} for item in site.scan() if "expires" in item])
    s3, bucket = platform.aws("s3"), site.deployment.artifact_bucket
    for prefix in ("bundles/", "uploads/"):
        for each in s3.list_object_versions(Bucket=bucket, Prefix=prefix).get("Versions", []):
            s3.delete_object(Bucket=bucket, Key=each["Key"], VersionId=each["VersionId"])


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def pack(data, target):
    with closing(sqlite3.connect(data / "platform.sqlite", isolation_level=None)) as database:
        database.executescript("DELETE FROM jobs; DELETE FROM settings WHERE name LIKE '% port'; VACUUM;")
    with tarfile.open(target, "w:xz") as tar:
        for name in KEPT:
            tar.add(data / name, name, filter=anonymous)


def require_no_path(folder, work):
    archive = Archive(folder / "platform.export", PASSPHRASE)
    contents = [data for _, _, data in archive.files()] + [repr(list(archive.records())).encode()]
    with tarfile.open(folder / "data.tar.xz") as tar:
        contents += [tar.extractfile(member).read() for member in tar if member.isfile()]
    contents += [gzip.decompress(data) for data in contents if data.startswith(b"\x1f\x8b")]
    for path in (work, Path.home(), Path(sys.prefix), FIXTURES.parents[2], tempfile.gettempdir()):
        assert not any(f"{path}/".encode() in data for data in contents), f"A fixture holds {path}."
    assert archive.totals.records.keys() == kinds().keys() - set(NOT_CARRIED)


def main(folder):
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", CHECKPOINT_DISABLE="1", GROUNDPLAN_PROVIDERS="mirror")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        with LocalPlatform(Path(work, "data")) as platform:
            waiting, site = build(Api(platform)), Site.of_folder(platform.data)
            with GitServer(Path(work, "git")) as server:
                watch(Api(platform), site, server)
            with GitHub() as host:
                connect(Api(platform), site, host, Path(work, "clone"))
            settle(site, waiting)
            export(site, folder / "platform.export", PASSPHRASE)
            detach(platform, site)
        pack(platform.data, folder / "data.tar.xz")
        require_no_path(folder, work)
    (folder / "platform.export").chmod(0o644)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else FIXTURES / f"format-{ITEM.current}")
