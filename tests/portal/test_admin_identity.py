"""People, grants, tokens, settings, the audit log and notifications."""

import json
import re

from support.api import Api, unique
from support.plain_forms import MARKUP, portal_of
from support.platform import LocalPlatform, eventually
from support.receiver import Receiver
from support.slack import Slack


def shown_once(sheet):
    return re.search(r'<code id="once">([^<]+)', sheet.html)[1]


def test_a_service_gets_a_role_a_trust_and_a_token_that_is_shown_once(api, portal):
    name = unique("ci")
    page = portal("/admin/people/_new").press("Add", name=name, kind="service", groups=f"{name}, b")
    refused = page.press("Trust it", issuer="https://ci.example.com", subject="*")
    assert list(refused.errors) == ["subject"]
    trusting = refused.press("Trust it", subject="repo:example/infra:*")
    [trust] = api.get(f"principals/{name}")["trusts"]
    assert (trust["issuer"], trust["audience"]) == ("https://ci.example.com", api.platform.url)
    trusting.press("Remove")
    portal("/admin/grants").press("Grant", kind="group", who=name, role="write")
    assert [api.get(f"principals/{name}")[field] for field in ("trusts", "role")] == [[], "write"]

    tokens = f"/admin/tokens?principal={name}"
    token = shown_once(portal(tokens).press("Issue", description=MARKUP, expires_in_days="7"))
    service = Api(api.platform, token)
    assert service.all("tokens")[0]["expires_at"]
    listed = portal(tokens)
    assert token not in listed.html and MARKUP in listed.text
    listed.press("Revoke")
    service.get("me", 401)


def test_disabling_a_person_ends_their_sign_in_and_names_what_has_no_owner(api, portal, tree):
    team = api.create(tree[0])
    person = api.person("owner", team)
    theirs = portal_of(person)
    left = portal(f"/admin/people/{person.name}").press("Disable")
    assert "Left without an owner" in left.text and team["name"] in left.links
    assert theirs("/admin/tokens").path.startswith("/auth/sign-in")
    left.press("Enable").press("Save", email=f"{person.name}@example.com")
    found = api.get(f"principals/{person.name}")
    assert (found["disabled"], found["email"]) == (False, f"{person.name}@example.com")


def test_a_subtree_keeps_only_the_approval_settings_that_were_changed(api, portal, tree):
    team = api.create(tree[0])
    path = f"/resources/{team['id']}/approval"
    owners = portal_of(api.person("owner", team))(path)
    assert list(owners.press("Save", {"approval.approvers": "11"}).errors) == ["approval.approvers"]
    assert owners.press("Save", {"approval.required": ""}).status == 403
    owners.press("Save", {"approval.approvers": "2"})
    own = api.get(f"resources/{team['id']}/settings")["own"]
    assert {name: value for name, value in own.items() if value is not None} == {"approvers": 2}
    portal(path).press("Inherit them again")
    assert api.get(f"resources/{team['id']}/settings")["approval"]["approvers"] == 1


def test_the_audit_log_is_filtered_by_its_address_and_exported_as_the_api_has_it(api, portal):
    actor = api.person("admin")
    names = [unique(), unique()]
    for name in names:
        actor.post("templates", {"name": name, "description": MARKUP})
    actor.patch("settings", {}, 403)
    query = f"actor={actor.name}&type=template.created&since=2020-01-01T00:00"
    page = portal(f"/admin/audit?{query}")
    assert page.text.count("created the template") == 2 and "was refused an action" not in page.text
    assert MARKUP in page.text
    exported = portal.visitor.get(f"/admin/audit/export?{query}").text.splitlines()
    assert list(map(json.loads, exported)) == api.all("audit", actor=actor.name, type="template.created")
    assert "No event matches" in portal(f"/admin/audit?{query}&until=2021-01-01T00:00").text


def test_a_webhook_gets_its_secret_once_and_its_deliveries_are_listed(api, tree):
    team = api.create(tree[0])
    member = api.person("read", team)
    theirs = portal_of(member)
    with Receiver() as hook:
        typed = {"scope": team["id"], "types": ["resource.updated"]}
        refused = theirs("/admin/subscriptions/_new").press("Subscribe", typed, target="nowhere")
        assert list(refused.errors) == ["target"]
        secret = shown_once(refused.press("Subscribe", target=hook.url))
        [made] = member.all("subscriptions")
        assert (made["scope"], made["types"]) == (team["id"], ["groundplan.resource.updated"])
        api.edit(team, description="Another")
        path = f"/admin/subscriptions/{made['id']}"
        eventually(lambda: "Delivered" in theirs(path).text, "the delivery")
    assert secret.startswith("whsec_") and secret not in theirs(path).html
    assert "No subscriptions" in theirs(path).press("Delete").text


def test_the_organizations_settings_slack_and_dead_letters(tmp_path):
    """On a platform of its own, since the other tests rely on these."""
    with LocalPlatform(tmp_path / "data") as platform, Slack() as slack:
        api = Api(platform)
        portal = portal_of(api)
        typed = {"approval.allow_self": "", "drift.enabled": "true", "drift.every_hours": "often"}
        refused = portal("/admin/settings").press("Save", typed)
        assert list(refused.errors) == ["drift.every_hours"]
        refused.press("Save", {"drift.every_hours": "1.5"})
        found = api.get("settings")
        assert (found["approval"]["allow_self"], found["drift"]) == (
            False,
            {"enabled": True, "every_hours": 1.5},
        )

        wrong = portal("/admin/slack").press("Connect", slack.credentials, bot_token="xoxb-wrong")
        assert list(wrong.errors) == ["bot_token"] and slack.credentials["signing_secret"] not in wrong.html
        connected = wrong.press("Connect", slack.credentials)
        assert api.get("slack")["connected"]
        connected.press("Disconnect")
        assert not api.get("slack")["connected"]

        queue = platform.environment["GROUNDPLAN_DEAD_LETTERS_URL"]
        for body in (MARKUP, json.dumps({"chore": "deliver", "arguments": {"lane": "0" * 16}})):
            platform.aws("sqs").send_message(QueueUrl=queue, MessageBody=body)
        left = portal("/admin/dead-letters").press("Do it again")
        assert MARKUP in left.text and "Do it again" not in left.buttons
        assert "No dead letters" in left.press("Discard").text


def test_a_writer_is_offered_no_administration_and_is_refused_it(api, echo):
    writer, resource = api.person("write"), api.create(echo)
    theirs, here = portal_of(writer), f"/resources/{resource['id']}"
    for section in ("templates", "integrations", "storages", "policies", "people", "grants", "settings"):
        page = theirs(f"/admin/{section}")
        assert page.status == 200 and page.buttons <= {"Menu", "Sign out", "Show"}, section
        assert not any("_new" in href or "adopt" in href for href in page.links.values()), section
    assert not {"State", "Repair…", "Release…", "Approval settings…"} & set(theirs(here).links)

    forms = [f"/admin/{noun}/_new" for noun in ("templates", "storages", "policies", "people")]
    forms += [
        "/admin/integrations/_new?kind=aws",
        "/admin/dead-letters",
        "/admin/adopt",
        "/admin/tokens?principal=admin",
    ]
    forms += [f"{here}/{page}" for page in ("state", "repair", "release", "orphans", "approval")]
    assert {path: theirs(path).status for path in forms} == dict.fromkeys(forms, 403)
    sent = {
        "name": resource["name"],
        "who": writer.name,
        "role": "owner",
        "replace": "a.b",
        "action": "provision",
    }
    posts = [*forms, "/admin/settings", "/admin/grants", "/admin/uploads", "/admin/people/admin/disabled"]
    assert {path: theirs.visitor.post(path, **sent).status_code for path in posts} == dict.fromkeys(
        posts, 403
    )
    assert len(api.all("audit", actor=writer.name, outcome="refused")) >= len(posts)
