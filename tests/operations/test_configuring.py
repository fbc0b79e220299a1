"""`POST /v1/configuration` and `GET /v1/dump`: roles, faults and secrets."""

import json

SECRET = "correct-horse-battery"


def configure(api, *entries, **options):
    return api.post("configuration", {"entries": entries, **options})["items"]


def test_each_entry_needs_its_own_role_and_one_refusal_saves_nothing(shop):
    grant = {"grant": {"principal": "developer", "role": "write", "scope": "/retail"}}
    before = shop.admin.all("grants", scope=shop.team["id"])

    first, second = configure(shop.owner, grant, {"template": {"name": "mine"}})

    assert (first["result"], second["result"], second["code"]) == ("deferred", "refused", "forbidden")
    assert shop.admin.all("grants", scope=shop.team["id"]) == before
    assert len(shop.admin.all("audit", type="access.refused")) == 1
    [alone] = configure(shop.owner, grant)
    assert (alone["result"], alone["values"]["principal:developer"]["before"]) == ("changed", "create")
    assert configure(shop.admin.narrowed(role="owner"), grant)[0]["code"] == "forbidden"


def test_what_an_entry_leaves_out_stays_and_what_cannot_change_is_refused(shop):
    configure(
        shop.admin,
        {"template": {"name": "team", "labels": ["a"]}},
        {"principal": {"name": "owner", "groups": ["b"]}},
    )

    assert shop.admin.get("templates/team")["abstract"] and shop.admin.get("principals/owner")["email"]
    for entry in (
        {"template": {"name": "team", "abstract": False}},
        {"principal": {"name": "owner", "kind": "service"}},
        {"version": {"template": "network", "version": "1", "source": {"git": "https://example.com/a.git"}}},
    ):
        assert configure(shop.admin, entry)[0]["result"] == "refused"
    shop.admin.post("configuration", {"entries": [{}]}, 422)


def test_a_preview_writes_nothing_and_later_entries_see_the_earlier_ones(shop):
    before = shop.admin.all("audit")
    entries = [
        {"principal": {"name": "new"}},
        {"grant": {"principal": "new", "role": "read", "scope": "organization"}},
    ]

    assert [each["result"] for each in configure(shop.admin, *entries, preview=True)] == ["created"] * 2

    assert shop.admin.all("audit") == before


def test_a_webhooks_secret_is_shown_once_and_its_address_never(shop):
    hook = {
        "subscription": {
            "channel": "webhook",
            "target": f"http://127.0.0.1:9/{SECRET}",
            "types": ["policy.*"],
        }
    }

    [made], [again] = configure(shop.admin, hook), configure(shop.admin, hook)

    assert made["secret"].startswith("whsec_") and (again["result"], again["secret"]) == ("unchanged", None)
    assert SECRET not in json.dumps([made, shop.admin.all("dump")])


def test_a_dump_holds_no_secret_no_draft_and_nothing_that_its_reader_may_not_read(shop):
    ids = shop.built(password=SECRET, size="large")
    shop.developer.edit(ids["dev-net"], variables={"size": "drafted"})
    reader = shop.admin.person("read", ids["dev-app"])

    whole = {each["fields"].get("name"): each for each in shop.admin.all("dump")}

    assert SECRET not in json.dumps(whole)
    assert whole["dev-net"]["fields"]["variables"] == {"size": "large"}
    assert whole["dev-net"]["left_out"] == ["password of /retail/dev/dev-net"]
    [app] = (
        each["fields"] for each in reader.all("dump", root=ids["dev-app"]) if each["section"] == "resources"
    )
    assert app["references"]["upstream"]["resource"] == ids["dev-db"]
    reader.get("dump", 403)
    reader.get("dump", 404, root=ids["dev"])
