"""Repairs, state, orphans, releases and batches."""

import json

from support.failures import kill_runner
from support.plain_forms import MARKUP, portal_of
from support.platform import eventually


def run_of(sheet):
    assert sheet.path.startswith("/runs/"), sheet.text
    return sheet.path.removeprefix("/runs/")


def until(portal, path, words):
    def look():
        sheet = portal(path)
        return words in sheet.text and sheet

    return eventually(look, words)


def test_a_destroy_without_a_refresh_asks_for_the_name_and_tells_its_approvers(api, portal, echo):
    resource = api.provisioned(echo)
    form = portal(f"/resources/{resource['id']}").follow("Repair…")
    unconfirmed = form.press("Plan it", reason="Gone", no_refresh="true", action="destroy")
    assert list(unconfirmed.errors) == ["name"]
    run = api.wait(run_of(unconfirmed.press("Plan it", name=resource["name"])), "approval_pending")
    assert (run["action"], run["repairs"]["refresh"]) == ("destroy", False)
    assert "Skip the refresh" in portal(f"/runs/{run['id']}").text


def test_a_repair_picks_its_objects_from_a_list(api, portal, echo):
    here, picked = f"/resources/{api.provisioned(echo)['id']}", "terraform_data.this"
    half = portal(f"{here}/repair").press(
        "Plan it", picked_targets=picked, targets="a.b", move_from=picked, reason="Rename", action="dry_run"
    )
    assert list(half.errors) == ["move_to"]
    assert list(half.press("Plan it", move_to="no address").errors) == ["moves"]
    repairs = api.wait(run_of(half.press("Plan it", move_to="terraform_data.that")))["repairs"]
    assert (repairs["targets"], repairs["moves"]) == ([picked, "a.b"], {picked: "terraform_data.that"})


def test_a_resource_is_repaired_tried_restored_and_released(api, portal, echo):
    resource = api.provisioned(echo)
    here, state = f"/resources/{resource['id']}", f"resources/{resource['id']}/state"
    form = portal(here).follow("Repair…")
    assert "terraform_data.this" in form.text
    assert "at least one object" in form.press("Plan it", reason="None").text
    everything = form.press("Plan it", reason="All", forget="a.b", action="destroy")
    assert list(everything.errors) == ["targets"]
    assert list(form.press("Plan it", reason="Half", moves='a.b["x=y"]').errors) == ["moves"]
    unreasoned = form.press("Plan it", replace=" terraform_data.this\r\n", moves='a.b["x=y"] = a.c')
    assert list(unreasoned.errors) == ["reason"]
    run = api.wait(run_of(unreasoned.press("Plan it", reason="Try", action="dry_run")))
    assert run["repairs"]["moves"] == {'a.b["x=y"]': "a.c"}
    run = api.finish(run_of(unreasoned.press("Plan it", reason=MARKUP, moves="")))
    assert run["plan"]["summary"]["replace"] == 1

    form = portal(here).follow("Dry run with other values…")
    assert "Line 2" in form.press("Plan it", variables="size = 2\ntext = ").errors["variables"]
    assert form.press("Plan it", variables='size = "big"').errors["variables"].startswith("size: ")
    run = api.wait(run_of(form.press("Plan it", variables='# larger\r\nsize = 2\r\ntext = "a"')), "done")
    assert run["plan"]["summary"]["change"] == 1 and api.read(resource)["draft"] is None

    def instances(sheet):
        return api.http.get(sheet.press("Download").links["Save the file"]).json()["resources"][0][
            "instances"
        ]

    before = instances(portal(f"{here}/state"))
    oldest = api.all(f"{state}/versions")[-1]["id"]
    restored = portal(f"{here}/state?restore={oldest}").press("Restore it", reason="Undo")
    assert instances(restored) != before and "Restore…" in restored.links

    bucket, _, key = api.get(state)["location"].removeprefix("s3://").partition("/")
    lock = json.dumps({"ID": "1234", "Who": MARKUP, "Operation": "apply"})
    api.platform.aws("s3").put_object(Bucket=bucket, Key=f"{key}.tflock", Body=lock)
    locked = portal(f"{here}/state")
    assert MARKUP in locked.text
    locked.press("Remove the lock", reason="Its laptop is gone")
    assert api.get(state)["lock"] is None

    misnamed = portal(here).follow("Release…").press("Release", name="another")
    assert list(misnamed.errors) == ["name"]
    misnamed.press("Release", name=resource["name"])
    api.get(f"resources/{resource['id']}", 404)
    assert api.platform.object("state", key)


def test_orphans_are_identified_and_dismissed(api, portal, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    run = api.approve(api.plan(resource))
    gate.reached()
    eventually(lambda: "terraform_data.second: Creating" in api.logs(run), "the live log")
    kill_runner(api.platform, run)
    assert "may make them twice" in api.wait(run, "error")["error"]

    retry = api.plan(resource)
    assert "terraform_data.second" in retry["plan"]["unaccounted"]
    assert "It may make them a second time." in portal(f"/runs/{retry['id']}").text
    api.post(f"runs/{retry['id']}/reject", {})
    api.wait(retry, "rejected")

    first, *others = api.read(resource)["orphans"]
    page = portal(f"/resources/{resource['id']}").follow("Orphans").press("Import it by this id", id=MARKUP)
    assert {each["address"]: each["id"] for each in api.read(resource)["orphans"]}[first["address"]] == MARKUP
    for _ in (first, *others):
        page = page.press("Dismiss")
    assert "No orphans" in page.text and api.read(resource)["orphans"] == []


def test_an_upgrade_is_previewed_approved_by_the_wave_resumed_and_then_destroyed_in_a_cascade(
    api, portal, tree
):
    team = api.create(tree[0])
    fleet = [api.create(tree[1], team, version="1") for _ in range(3)]
    runs = [api.start(each) for each in fleet]
    for run in runs:
        api.approve(api.wait(run))
    for run in runs:
        api.finish(run)

    preview = portal(f"/batches/upgrade?template={tree[1]}&under={team['id']}")
    assert "size.default 1 7" in preview.text and "3 to run" in preview.text
    assert list(preview.press("Start the upgrade", wave_sizes="2, many").errors) == ["wave_sizes"]
    path = preview.press("Start the upgrade", wave_sizes="2, 1", reason=MARKUP).path
    waiting = until(portal, path, "2 make the same changes")
    assert "Wave 1 of 2" in waiting.text and MARKUP in waiting.text

    reader = portal_of(api.person("read", team))
    assert reader(path).buttons == {"Menu", "Sign out"}
    refused = reader.visitor.post(path, intent="approve", plans=waiting.value("plans"))
    assert "0 of 1 are approved" in refused.text
    assert reader.visitor.post(path, intent="cancel").status_code == 403

    waiting.press("Approve 2 plans", comment="Fine")
    until(portal, path, "1 plan waits for approval in wave 2").press("Cancel the upgrade")
    until(portal, path, "It was cancelled.").press("Resume")
    until(portal, path, "1 plan waits for approval in wave 2").press("Approve 1 plan")
    until(portal, path, "3 of 3")
    assert [api.read(each)["version"] for each in fleet] == ["2"] * 3
    assert f"Upgrade {tree[1]} under {tree[0]}/{team['name']} to 2" in portal("/batches").links

    assert "3 to run" in portal(f"/resources/{team['id']}").follow("Check all below for drift…").text
    misnamed = portal(f"/resources/{team['id']}").follow("Destroy with all below…").press("Start the cascade")
    assert list(misnamed.errors) == ["name"]
    path = misnamed.press("Start the cascade", name=team["name"]).path
    until(portal, path, "3 plans wait").press("Approve 3 plans")
    until(portal, path, "3 of 3")
    assert [api.read(each)["state"] for each in fleet] == ["destroyed"] * 3
