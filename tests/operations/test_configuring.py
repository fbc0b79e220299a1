"""`POST /v1/configuration` and `GET /v1/dump`: roles, faults and secrets."""

import json
from random import Random

from groundplan.adapters.files.configuration.writing import as_yaml
from groundplan.adapters.files.yaml_values import read_yaml
from groundplan.wire.configuration import DumpedEntry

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


def test_a_file_cannot_leave_the_organization_without_an_owner(shop):
    shop.admin.patch("principals/admin", {"groups": ["operations"]})
    shop.admin.post("grants", {"group": "operations", "role": "owner", "scope": "organization"})
    demotion = {"grant": {"principal": "admin", "role": "admin", "scope": "organization"}}

    results = configure(shop.admin, {"principal": {"name": "admin", "groups": []}}, demotion)

    assert (results[1]["code"], shop.admin.get("me")["groups"]) == ("last_owner", ["operations"])


def test_subscriptions_that_differ_in_their_types_or_their_tokens_limit_are_not_the_same(shop):
    both = [
        {"subscription": {"channel": "email", "target": "a@example.com", "types": [each]}}
        for each in ("policy.*", "token.*")
    ]
    configure(shop.admin.narrowed(role="read"), both[0])

    assert [[each["result"] for each in configure(shop.admin, *both)] for _ in range(2)] == [
        ["created"] * 2,
        ["unchanged"] * 2,
    ]
    assert sum(each["section"] == "subscriptions" for each in shop.admin.all("dump")) == 2


def test_a_dump_never_holds_a_mask_and_says_that_a_resource_has_no_integrations(shop):
    shop.admin.patch("integrations/sandbox", {"default": False})
    ids = shop.built()
    for name, variables in (("dev-app", {"size": f"pg://u:{SECRET}@h"}), ("dev-net", {"password": SECRET})):
        shop.developer.edit(ids[name], variables=variables)
        shop.owner.finish(shop.developer.start(ids[name], "update"))

    dumped = [each for each in shop.admin.all("dump", root=ids["dev-net"]) if each["section"] == "resources"]

    assert {each["fields"].get("name") for each in dumped} == {"dev-net", "dev-db", None}
    assert "dev-app, since one of its values repeats a secret" in json.dumps(dumped)
    assert dumped[0]["fields"]["integrations"] == [] and SECRET not in json.dumps(dumped)


def test_any_value_is_read_back_as_it_was_dumped():
    random = Random(1)
    scalars = [
        None,
        True,
        7,
        10**30,
        1.0,
        1e-7,
        1e21,
        -0.5,
        "1e3",
        "0123",
        "1.10",
        "TRUE",
        "null",
        "~",
        "=",
        "<<",
        "",
    ]

    def value(depth):
        kind = random.randrange(4 if depth else 2)
        if kind < 2:
            return (
                random.choice(scalars) if kind else "".join(random.choices("a1 :#-\n\r\t'\"é\x85\u2028", k=4))
            )
        items = [value(depth - 1) for _ in range(random.randrange(3))]
        return items if kind == 2 else {str(value(0)): each for each in items}

    for _ in range(1000):
        fields = {"variables": {"a": value(3)}}
        assert read_yaml(as_yaml([DumpedEntry(section="resources", order=[], fields=fields)])) == {
            "resources": [fields]
        }
