import copy
import json
from pathlib import Path

import pytest

from groundplan.adapters.deployment import Deployment
from groundplan.domain.base.errors import Invalid
from groundplan.domain.identity.principals import Caller, Organization, Principal
from groundplan.services.notifications import slack_app
from groundplan.services.platform import Platform
from groundplan.wire.notifications import SlackCredentials
from support.api import fields, unique
from support.forecasts import Change, entry
from support.platform import eventually
from support.slack import SIGNING_SECRET, TOKEN, buttons, shown, texts


def first(slack, to, about=""):
    return eventually(lambda: slack.sent_to(to, about), f"a message to {to}")[0]


def says(message, text):
    return eventually(lambda: text in shown(message), f'the message to say "{text}"')


def decisions(api, run):
    return [(each["by"], each["channel"]) for each in api.get(f"runs/{run['id']}")["decisions"]]


def test_a_signed_click_decides_once_and_every_message_follows(api, slack, module, team, owner, subscribe):
    approver, channel = owner(team, slack=True), f"#{unique()}"
    subscribe(channel, team, "slack", types=["approval.requested"])
    awkward = "<!channel> *db* <http://example.com|x>\n@here"
    run = api.plan(api.create(module, team, name=awkward, description=awkward))
    direct, public = first(slack, approver.slack), first(slack, channel)

    assert "&lt;!channel&gt; *db* &lt;http://example.com|x&gt; @here" in shown(direct)
    assert "<!channel>" not in json.dumps(direct) and direct["mrkdwn"] is False
    assert not any("db*" in text for text in texts(direct["blocks"], "mrkdwn"))

    assert slack.send(slack.click(direct, "approve", approver.slack, secret="another")) == 401
    assert slack.send(slack.click(direct, "approve", approver.slack, age=301)) == 401
    changed = slack.click(direct, "reject", approver.slack)
    assert slack.send({**changed, "content": changed["content"].replace("reject", "approve")}) == 401
    assert slack.send({"content": changed["content"], "headers": {"X-Slack-Request-Timestamp": "x"}}) == 401
    assert decisions(api, run) == []

    late = slack.click(direct, "reject", approver.slack)
    click = slack.click(public, "approve", approver.slack)
    assert [slack.send(click) for _ in range(3)] == [200] * 3  # Slack repeats a click after a slow answer.
    for message in (direct, public):
        says(message, "The plan has been applied")
        assert f"Approved by {approver.name} in Slack" in shown(message) and not buttons(message)
    slack.send(late)
    [answer] = eventually(lambda: slack.whispered_to(approver.slack))
    assert "no longer waits" in answer
    assert decisions(api, run) == [(approver.name, "slack")] and api.wait(run)["status"] == "done"
    assert len(slack.sent_to(approver.slack)) == len(slack.sent_to(channel)) == 1


def test_a_refused_click_says_why_and_stays_refused_when_replayed(api, slack, module, team, owner):
    approver, revoked = owner(team, slack=True), owner(team, slack=True)
    run = api.plan(api.create(module, team))
    message = copy.deepcopy(first(slack, revoked.slack))
    api.post("grants", {"principal": revoked.name, "role": "read", "scope": team["id"]})

    stranger, click = unique("U"), slack.click(message, "approve", revoked.slack)
    slack.send(slack.click(message, "approve", stranger))
    slack.send(click)
    assert "does not know your Slack user" in eventually(lambda: slack.whispered_to(stranger))[0]
    assert "You need the role owner" in eventually(lambda: slack.whispered_to(revoked.slack))[0]

    api.post("grants", {"principal": revoked.name, "role": "owner", "scope": team["id"]})
    slack.send(click)
    buttons(message)["approve"]["value"] = f"{run['id']} {'0' * 64}"
    slack.send(slack.click(message, "approve", revoked.slack))
    assert "not the digest" in eventually(lambda: slack.whispered_to(revoked.slack)[1:])[0]
    assert decisions(api, run) == []

    asked = first(slack, approver.slack)
    api.post(f"runs/{run['id']}/reject", {"comment": "Not <!here>"})
    says(asked, "Rejected by admin through the API: Not &lt;!here&gt;")
    assert not buttons(asked)


def test_what_is_lost_comes_first_and_a_repair_stands_out(api, slack, module, team, owner):
    resource = api.provisioned(module, team, variables={"copies": 150})
    approver = owner(team, slack=True)
    api.edit(resource, variables={"copies": 0})
    run = api.plan(resource, "update", replace=["terraform_data.this"], reason="The disk is corrupt")
    message = first(slack, approver.slack)

    text = shown(message)
    order = ["*Destroys 150*", "terraform_data.copy[0]", "more", "*Replaces 1*", "terraform_data.this"]
    order += [":warning: *Repair by hand*", "Reason: The disk is corrupt", "Path: "]
    assert [text.index(each) for each in order] == sorted(text.index(each) for each in order)
    assert "Destroys 150" in buttons(message)["approve"]["confirm"]["text"]["text"]
    slack.send(slack.click(message, "reject", approver.slack))
    says(message, f"Rejected by {approver.name} in Slack")
    api.wait(run, "rejected")


def test_rate_limits_are_waited_out_and_refusals_are_logged(api, slack, team, subscribe, log):
    busy, closed = unique("C"), unique("C")
    slack.trouble |= {busy: [1, "internal_error"], closed: ["not_in_channel"]}
    waiting, failing = (subscribe(channel, team, "slack") for channel in (busy, closed))
    api.edit(team, description="<!everyone>")

    [failed] = log(failing)
    assert failed["status"] == "failed" and "invite the app" in failed["attempts"][0]["result"]
    api.post(f"deliveries/{failed['id']}/resend", status=202)
    assert "resource updated" in shown(first(slack, closed))
    [sent] = log(waiting)
    results = [attempt["result"] for attempt in sent["attempts"]]
    assert results == ["Slack: ratelimited.", "Slack: internal_error.", "Sent"]
    assert "<!everyone>" not in json.dumps(slack.sent_to(busy))
    assert api.post(f"deliveries/{sent['id']}/resend", status=409)["code"] == "wrong_state"


def test_only_an_owner_connects_slack_and_its_secrets_never_come_out(api, platform, slack, team):
    admin = api.person("admin")
    admin.call("PUT", "slack", slack.credentials, 403)
    admin.delete("slack", 403)
    assert fields(api.call("PUT", "slack", {**slack.credentials, "bot_token": "xoxb-no"}, 422)) == [
        "bot_token"
    ]

    api.delete("slack")
    assert api.get("slack")["connected"] is False
    assert "not connected" in api.post("subscriptions", {"channel": "slack", "target": "C1"}, 422)["detail"]
    slack.install(api)

    found = admin.get("slack")
    example = (Path(__file__).parents[2] / "examples/slack/manifest.json").read_text()
    assert found["workspace"] == "Stand-in"
    assert found["manifest"] == json.loads(example.replace("https://groundplan.example.com", platform.url))
    everything = str([api.replies, platform.items()]) + (platform.data / "platform.log").read_text()
    assert TOKEN not in everything and SIGNING_SECRET not in everything


def test_on_aws_the_token_goes_to_no_other_address_than_slacks(slack):
    on_aws = Platform(
        Deployment(**{name: "x" for name, field in Deployment.model_fields.items() if field.is_required()})
    )
    owner = Caller(Principal(id="p"), Organization(grants={"principal:p": "owner"}))
    with pytest.raises(Invalid, match="Only a local platform"):
        slack_app.connect(on_aws, owner, SlackCredentials(**slack.credentials))


def test_a_forecast_is_one_message_whose_click_approves_every_member(api, slack, module, team, owner):
    approver = owner(team, slack=True)
    change = Change(
        api, resources=[entry(name, module, team) for name in ("<!channel>", unique())], forecast=True
    )
    message = first(slack, approver.slack)
    assert "2 resources" in shown(message) and "<!channel>" not in json.dumps(message)

    assert slack.send(slack.click(message, "approve", approver.slack)) == 200

    says(message, f"Approved by {approver.name} in Slack")
    change.rest("done")
    assert [decisions(api, change.run(name)) for name in change.members()] == [[(approver.name, "slack")]] * 2
    assert len(slack.sent_to(approver.slack)) == 1 and not buttons(message)
