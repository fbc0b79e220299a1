"""top ─ (zone) ┬ left ─┬──────────── leaf
             │       └─────────┐
             └ right ┬ (shelf) ┴ joint
                     └────────── calm

Those in brackets are abstract. Each takes its text from the nearest above it, and calm takes nothing.
"""

import signal

import pytest

from support.api import Api
from support.batches import LINK, Batch, in_state, link, preview, provision_all
from support.platform import LocalPlatform


def estate(api, journal):
    top_kind = api.template(LINK)
    zone_kind = api.template(None, [top_kind])
    branch_kind = api.template(LINK, [zone_kind])
    shelf_kind = api.template(None, [branch_kind])
    leaf_kind, joint_kind = api.template(LINK, [branch_kind]), api.template(LINK, [branch_kind, shelf_kind])

    top = link(api, journal, top_kind, "top")
    provision_all(api, [top])
    zone = api.create(zone_kind, top)
    left, right = (link(api, journal, branch_kind, name, zone, follows=top) for name in ("left", "right"))
    provision_all(api, [left, right])
    shelf = api.create(shelf_kind, right)
    leaves = {
        "leaf": link(api, journal, leaf_kind, "leaf", left, follows=left),
        "joint": link(api, journal, joint_kind, "joint", left, shelf, follows=right),
        "calm": link(api, journal, leaf_kind, "calm", right),
    }
    provision_all(api, leaves.values())
    journal.take()
    return {"top": top, "left": left, "right": right, **leaves}


@pytest.mark.long
def test_a_branching_cascade_is_resumed_after_a_cancel_a_failure_and_a_kill(tmp_path, journal):
    with LocalPlatform(tmp_path / "data") as platform:
        api = Api(platform)
        resources = estate(api, journal)
        update(api, journal, resources)
        destroy(Api(platform), journal, resources)


def update(api, journal, resources):
    root = resources["top"]["id"]
    api.edit(root, variables={"text": "b"})
    outlooks = {name: each["outlook"] for name, each in preview(api, action="update", root=root).items()}
    assert outlooks == {**dict.fromkeys(resources, "run"), "calm": "skipped"}

    cascade = Batch(api, action="update", root=root)
    assert cascade.approve() == ["top"]
    assert sorted(cascade.waiting()) == ["left", "right"]
    cascade.cancel()
    below = dict.fromkeys(("leaf", "joint", "calm"), "waiting")
    assert cascade.statuses() == {"top": "done", "left": "cancelled", "right": "cancelled", **below}
    assert journal.take() == ["top"]

    # One branch goes to its end while the other has not even been approved.
    cascade.resume()
    assert cascade.approve("left") == ["left", "right"]
    assert sorted(cascade.waiting()) == ["leaf", "right"]
    journal.breaks("right")
    cascade.approve("right")
    assert list(cascade.waiting()) == ["leaf"]
    members = cascade.members()
    assert (members["right"]["status"], members["joint"]["status"]) == ("error", "blocked")
    assert members["joint"]["reason"] == f"{members['right']['title']} comes first, and it failed."

    api.platform.stop(signal.SIGKILL)
    api.platform.start()
    api = cascade.api = Api(api.platform)
    assert cascade.approve() == ["leaf"]
    assert cascade.rest("stopped")["counts"] == {"done": 3, "error": 1, "blocked": 2}
    assert journal.take() == ["left", "leaf"]

    journal.mends("right")
    cascade.resume()
    # Killed once more, while the batch is in the middle of its own work.
    api.platform.stop(signal.SIGKILL)
    api.platform.start()
    api = cascade.api = Api(api.platform)
    assert [cascade.approve(), cascade.approve()] == [["right"], ["joint"]]
    cascade.rest("done")
    assert cascade.statuses() == {**dict.fromkeys(resources, "done"), "calm": "skipped"}
    assert journal.take() == ["right", "joint"]
    expected = {
        "top": "top(b)",
        "left": "left(top(b))",
        "right": "right(top(b))",
        "leaf": "leaf(left(top(b)))",
        "joint": "joint(right(top(b)))",
        "calm": "calm(a)",
    }
    assert {name: api.outputs(each)["text"] for name, each in resources.items()} == expected
    assert {
        name: in_state(api, each)["this"]["input"]["value"] for name, each in resources.items()
    } == expected
    assert not any(api.read(each)["stale"] or api.read(each)["draft"] for each in resources.values())

    events = [each for each in api.all("audit") if each["details"].get("batch") == cascade.id]
    told = [each["type"].partition(".batch.")[2] for each in sorted(events, key=lambda each: each["time"])]
    assert list(filter(None, told)) == [
        *("started", "cancel_requested", "ended"),
        *("resumed", "ended"),
        *("resumed", "ended"),
    ]
    assert sum(each["type"] == "groundplan.run.applied" for each in events) == 5


def destroy(api, journal, resources):
    cascade = Batch(api, action="destroy", root=resources["top"]["id"])
    waiting = cascade.waiting()
    assert sorted(waiting) == ["calm", "joint", "leaf"]
    api.post(f"runs/{waiting['leaf']['run']}/reject", {"comment": "Still in use."})
    assert cascade.approve() == ["calm", "joint"]
    assert cascade.approve() == ["right"]
    cascade.rest("stopped")
    stopped = {"leaf": "rejected", "left": "blocked", "top": "blocked"}
    assert cascade.statuses() == {**dict.fromkeys(resources, "done"), **stopped}
    assert "Still in use." in cascade.members()["leaf"]["reason"]
    assert {name for name, each in resources.items() if in_state(api, each)} == set(stopped)

    cascade.resume()
    assert [cascade.approve() for _ in stopped] == [["leaf"], ["left"], ["top"]]
    cascade.rest("done")
    assert journal.take()[2:] == ["right", "leaf", "left", "top"]
    for each in resources.values():
        assert (api.read(each)["state"], api.outputs(each), in_state(api, each)) == ("destroyed", {}, {})
    assert cascade.resume(409)["code"] == "batch_ended"
