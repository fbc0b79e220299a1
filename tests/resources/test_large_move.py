"""A move of 2,000 descendants on moto, with the platform killed half-way."""

import signal

import pytest

from groundplan.adapters.store import items
from groundplan.domain.base.ids import new_id
from groundplan.domain.resources.resource import Resource
from support.api import Api
from support.failures import record, rewrite
from support.platform import LocalPlatform, eventually

DESCENDANTS = 2000


def add_copies(platform, leaf, count):
    """Straight into the table, since creating so many through the API would take minutes."""
    model = Resource.model_validate(record(platform, "resource", leaf["id"]))
    copies = [
        model.model_copy(
            update={"id": new_id("res"), "name": f"copy-{n}", "stack": f"copy-{n}", "grants": {}}
        )
        for n in range(count)
    ]
    rows = []
    for copy in copies:
        item, stored = items.encode(copy, None)
        rows += [item, *({**items.key(*key), "ref": {"S": copy.id}} for key in stored.entries)]
    table, client = platform.environment["GROUNDPLAN_TABLE"], platform.aws("dynamodb")
    for start in range(0, len(rows), 25):
        puts = [{"PutRequest": {"Item": row}} for row in rows[start : start + 25]]
        client.batch_write_item(RequestItems={table: puts})
    rewrite(platform, "resource", leaf["parents"][0], child_count=count + 1)
    return [copy.id for copy in copies]


@pytest.mark.long
def test_a_large_subtree_follows_after_a_kill(tmp_path):
    with LocalPlatform(tmp_path / "data") as platform:
        api = Api(platform)
        environment = api.template(None)
        old, new = api.create(environment), api.create(environment)
        team = api.create(api.template(None, [environment]), old)
        leaf = api.create(api.template(None, [team["template"]]), team)
        below = [leaf["id"], *add_copies(platform, leaf, DESCENDANTS - 1)]
        loser, winner = api.person("read", old), api.person("read", new)
        preview = api.post(f"resources/{team['id']}/move", {"parents": [new["id"]], "preview": True})
        assert (preview["descendants"], preview["complete"]) == (DESCENDANTS, True)

        assert api.post(f"resources/{team['id']}/move", {"parents": [new["id"]]})["moving"]
        loser.get(f"resources/{below[-1]}", 404)
        winner.get(f"resources/{below[-1]}", 200)
        eventually(lambda: record(platform, "resource", team["id"])["last_move"]["cursor"], "the first page")
        assert old["id"] in record(platform, "resource", below[-1])["ancestors"]
        platform.stop(signal.SIGKILL)
        platform.start()

        api = Api(platform)
        eventually(lambda: not api.read(team)["moving"], "the subtree to follow", 600)
        assert [each["id"] for each in api.all("resources", ancestor=new["id"], limit=100)] == [
            team["id"],
            *below,
        ]
        assert api.get("resources", ancestor=old["id"]) == {"items": [], "next": None}
