import json
import runpy
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import jsonschema
import pytest
from cloudevents.core.formats.json import JSONFormat
from cloudevents.core.v1.event import CloudEvent
from standardwebhooks import Webhook

from groundplan.adapters.store import items
from groundplan.domain.base.ids import now
from groundplan.domain.events.event import Event, Facts
from groundplan_cli.main import run
from support.api import unique
from support.platform import eventually

ROOT = Path(__file__).parents[2]


class Consumer:
    """A queue behind a rule on the platform's bus."""

    def __init__(self, platform, pattern):
        self._sqs, self._events = platform.aws("sqs"), platform.aws("events")
        self._rule = {"Name": unique(), "EventBusName": platform.environment["GROUNDPLAN_BUS"]}
        self._url, self.messages = self._sqs.create_queue(QueueName=self._rule["Name"])["QueueUrl"], []
        arn = self._sqs.get_queue_attributes(QueueUrl=self._url, AttributeNames=["QueueArn"])
        self._events.put_rule(**self._rule, EventPattern=json.dumps(pattern))
        target = {"Id": "queue", "Arn": arn["Attributes"]["QueueArn"]}
        self._events.put_targets(
            Rule=self._rule["Name"], EventBusName=self._rule["EventBusName"], Targets=[target]
        )

    def received(self):
        while found := self._sqs.receive_message(QueueUrl=self._url, MaxNumberOfMessages=10).get("Messages"):
            for message in found:
                self.messages.append(message["Body"])
                self._sqs.delete_message(QueueUrl=self._url, ReceiptHandle=message["ReceiptHandle"])
        return [json.loads(body)["detail"] for body in self.messages]


def about(resource):
    return {"source": ["groundplan"], "detail": {"data": {"resource": [resource["id"]]}}}


def by_id(events):
    return {event["id"]: event for event in events}


def archived(platform):
    s3, bucket = platform.aws("s3"), platform.environment["GROUNDPLAN_ARTIFACT_BUCKET"]
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix="events/")
    keys = [item["Key"] for page in pages for item in page.get("Contents", [])]
    bodies = (s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys)
    return by_id(json.loads(line) for body in bodies for line in body.splitlines())


@pytest.fixture
def gp(platform, capsys, monkeypatch):
    monkeypatch.setenv("GROUNDPLAN_URL", platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", platform.token)

    def gp(*arguments):
        capsys.readouterr()
        assert run(arguments) == 0, capsys.readouterr()
        return capsys.readouterr().out

    return gp


def test_a_whole_life_arrives_with_no_gap_though_put_events_fails_in_part(
    api, platform, module, team, subscribe, receiver, faults, capsys
):
    bus = Consumer(platform, {"source": ["groundplan"], "detail": {"data": {"ancestors": [team["id"]]}}})
    example = Consumer(platform, json.loads((ROOT / "examples/events/rule.json").read_text()))
    hook = receiver()
    made = subscribe(hook.url, team)
    struck = faults({"kind": "partial_put_events", "rate": 0.3})

    resource = api.provisioned(module, team)
    api.edit(resource, variables={"text": "new"})
    api.run(resource, "update")
    api.run(resource, "destroy")
    api.delete(f"resources/{resource['id']}")

    stored = api.all("events", resource=resource["id"])
    assert [event["data"]["sequence"] for event in stored] == list(range(1, len(stored) + 1))
    eventually(lambda: by_id(bus.received()) == by_id(stored), "the bus")
    assert struck()["partial_put_events"] > 0
    changes = [each["data"] for each in stored if each["type"] == "groundplan.resource.status_changed"]
    run = ["queued", "in_progress", "approval_pending", "in_progress", "done"]
    assert [each["status"] for each in changes] == [*run * 2, *run[:4], "in_progress", "done"]
    assert [each["state"] for each in changes[-3:]] == ["provisioned", "destroy", "destroyed"]
    for event in bus.received():
        assert JSONFormat().read(CloudEvent, json.dumps(event)).get_data() == event["data"]

    eventually(lambda: len(hook.calls) >= len(stored), "the webhook")
    verified = [Webhook(made["secret"]).verify(call.body, call.headers) for call in hook.calls]
    assert by_id(verified) == by_id(stored) and len(verified) == len(stored)
    eventually(lambda: by_id(stored).items() <= archived(platform).items(), "the archive")

    for type, event in {event["type"]: event for event in api.all("events")}.items():
        jsonschema.validate(event, json.loads((ROOT / "events" / f"{type}.schema.json").read_text()))

    example.received()
    handler = runpy.run_path(ROOT / "examples/events/consumer.py")["handler"]
    handler({"Records": [{"body": body} for body in reversed(example.messages * 2)]}, None)
    lines = [line for line in capsys.readouterr().out.splitlines() if resource["name"] in line]
    assert lines == [f"{module}/{resource['name']} is destroyed (done)"]


def test_each_kind_of_dead_letter_is_listed_and_sent_again(api, platform, team, subscribe, receiver, gp):
    """The messages have the shapes that AWS gives them. Their events are stored where no stream sees them."""
    hook, bus, table = receiver(), Consumer(platform, about(team)), platform.environment["GROUNDPLAN_TABLE"]
    subscribe(hook.url, team)
    lost = [plant(platform, team, now(), published=False) for _ in range(4)]
    bare = [{"source": "groundplan", "detail-type": each.type, "detail": {"id": each.id}} for each in lost]
    at = lost[0].time.strftime("%Y-%m-%dT%H:%M:%SZ")
    letters = {
        "rule": bare[0],
        "function": {"requestPayload": bare[1], "responsePayload": {"errorType": "Timeout"}},
        "chore": {"chore": "react", "arguments": {"type": lost[2].type, "event_id": lost[2].id}},
        "stream": {
            "DDBStreamBatchInfo": {
                "shardId": "shardId-1",
                "approximateArrivalOfFirstRecord": at,
                "approximateArrivalOfLastRecord": at,
                "streamArn": table,
            }
        },
        "other": ["anything"],
    }
    for letter in letters.values():
        queue = platform.environment["GROUNDPLAN_DEAD_LETTERS_URL"]
        platform.aws("sqs").send_message(QueueUrl=queue, MessageBody=json.dumps(letter))
    api.person("write").get("dead-letters", 403)

    listed = json.loads(gp("dead-letter", "list", "--json"))
    assert [each["kind"] for each in listed] == ["event", "event", "chore", "stream", "unknown"]
    assert hook.calls == []
    gp("dead-letter", "resend", *(each["id"] for each in listed[:3]))
    eventually(lambda: by_id(hook.events).keys() == {each.id for each in lost[:3]})
    assert "Sent 1 again" in gp("dead-letter", "resend", "--all")
    eventually(lambda: {each.id for each in lost} <= by_id(bus.received()).keys())
    eventually(lambda: lost[3].id in by_id(hook.events))
    assert len(hook.calls) == 4

    api.post(f"dead-letters/{listed[4]['id']}/resend", status=409)
    gp("dead-letter", "discard", listed[4]["id"])
    assert api.all("dead-letters") == []


def plant(platform, resource, time, published=True):
    """Stores an event with a time of the test's choosing."""
    event = Event(type="groundplan.resource.updated", actor="system", subject="planted", time=time)
    event.resource, event.sequence, event.facts = resource["id"], 0, Facts(**resource)
    item, stored = items.encode(event, None)
    entries = [{**items.key(*key), "ref": {"S": event.id}} for key in stored.entries]
    # The publisher is given only what is inserted as an event.
    hidden = [] if published else [items.record_key("event", event.id)]
    for each in (*hidden, item, *entries):
        platform.aws("dynamodb").put_item(TableName=platform.environment["GROUNDPLAN_TABLE"], Item=each)
    return event


def test_follow_prints_each_event_once_even_one_that_is_stored_late(api, platform, team, gp, tmp_path):
    since = (now() - timedelta(minutes=2)).isoformat()
    command = [sys.executable, "-m", "groundplan_cli", "events", team["id"], "-f", "--json", "--since", since]
    printed = tmp_path / "events.jsonl"

    def ids():
        return [json.loads(line)["id"] for line in printed.read_text().split("\n")[:-1]]

    with printed.open("w") as file, subprocess.Popen(command, stdout=file) as following:
        try:
            eventually(ids)
            api.edit(team, description="new")
            eventually(lambda: ids()[1:])
            late = plant(platform, team, datetime.fromisoformat(team["created_at"]) - timedelta(seconds=60))
            eventually(lambda: late.id in ids())
        finally:
            following.terminate()

    exported = [json.loads(line)["id"] for line in gp("audit", team["id"], "--jsonl").splitlines()]
    assert sorted(ids()) == sorted(exported) and len(exported) == 3
    assert f"{team['template']}/{team['name']}" in gp("events", team["id"], "--type", "resource.created")


def test_the_commands_subscribe_show_the_log_and_connect_slack(
    api, team, slack, receiver, log, gp, monkeypatch
):
    hook = receiver()
    made = json.loads(gp("subscription", "create", "webhook", hook.url, "--scope", team["id"], "--json"))
    api.edit(team, description="new")
    log(made)
    assert hook.url in gp("subscription", "list") and "HTTP 200" in gp("delivery", "list", made["id"])
    gp("subscription", "delete", made["id"])
    api.get(f"subscriptions/{made['id']}", 404)

    gp("slack", "disconnect")
    assert "not connected" in gp("slack", "show")
    monkeypatch.setenv("SLACK_BOT_TOKEN", slack.credentials["bot_token"])
    monkeypatch.setenv("SLACK_SIGNING_SECRET", slack.credentials["signing_secret"])
    assert "Stand-in" in gp("slack", "connect", "--api-url", slack.credentials["api_url"])
    assert json.loads(gp("slack", "manifest")) == api.get("slack")["manifest"]
