import json
from datetime import datetime
from email import message_from_bytes, policy

from local.harness import eventually, unique


def send(platform, body, **more):
    platform.aws("sqs").send_message(
        QueueUrl=platform.variables["GROUNDPLAN_TASK_QUEUE_URL"], MessageBody=body, **more
    )


def test_an_event_reaches_the_function_and_a_users_queue(probed):
    kind = unique()
    queue = probed.subscribe(kind)
    probed.put_event(unique())
    probed.put_event(kind)
    (event,) = probed.await_notes("react", kind)
    assert [json.loads(body) for body in probed.receive(queue)] == [event]
    assert event["detail"] == {"n": 1} and datetime.strptime(event["time"], "%Y-%m-%dT%H:%M:%SZ")


def test_a_broken_target_does_not_fail_the_sender(probed):
    kind = unique()
    probed.aws("sqs").delete_queue(QueueUrl=probed.subscribe(kind))
    assert probed.put_event(kind)["FailedEntryCount"] == 0
    assert probed.await_notes("react", kind)


def test_a_function_that_fails_on_an_event_gets_it_again(probed):
    kind = unique()
    block = probed.block(kind)
    probed.put_event(kind)
    refused = probed.await_notes("refused", kind)[0]
    block.unlink()
    assert probed.await_notes("react", kind) == [refused]


def test_the_schedule_fires_at_start_up(probed):
    assert probed.await_notes("sweep", "Scheduled Event")


def test_tasks_are_worked_on_side_by_side(probed):
    """Five is the most that the stack allows the task queue by default."""
    name = unique("meet")
    for _ in range(5):
        send(probed, name)
    assert len({each["messageId"] for each in probed.await_notes("met", name, count=5)}) == 5


def test_a_delayed_task_waits_and_a_failing_one_ends_as_a_dead_letter(probed):
    failing, delayed = unique("fail"), unique()
    send(probed, failing)
    send(probed, delayed, DelaySeconds=1)
    eventually(lambda: failing in probed.receive(probed.variables["GROUNDPLAN_DEAD_LETTERS_URL"]))
    assert [each["attributes"]["ApproximateReceiveCount"] for each in probed.notes("work", failing)] == [
        "1",
        "2",
    ]
    times = probed.await_notes("work", delayed)[0]["attributes"]
    assert int(times["ApproximateFirstReceiveTimestamp"]) - int(times["SentTimestamp"]) >= 1000


def test_mail_lands_in_the_outbox(probed):
    simple = {
        "Subject": {"Data": "Plan prêt"},
        "Body": {"Text": {"Data": "text"}, "Html": {"Data": "<b>html</b>"}},
    }
    envelope = {"FromEmailAddress": "from@example.com", "Destination": {"ToAddresses": ["to@example.com"]}}
    contents = [{"Simple": simple}, {"Raw": {"Data": "Subject: raw\r\n\r\nbody"}}]
    sent = probed.inside(*(["sesv2", "send_email", envelope | {"Content": each}] for each in contents))
    composed, raw = ((probed.data / "outbox" / f"{each['MessageId']}.eml").read_bytes() for each in sent)
    mail = message_from_bytes(composed, policy=policy.default)
    assert (mail["Subject"], mail["To"]) == ("Plan prêt", "to@example.com")
    assert [part.get_content().strip() for part in mail.iter_parts()] == ["text", "<b>html</b>"]
    assert raw == b"Subject: raw\r\n\r\nbody"
