from standardwebhooks import Webhook

from groundplan.domain.base.ids import now
from groundplan.domain.notifications.deliveries import RETRIES, Delivery, Undelivered
from support.api import fields, unique
from support.outbox import mail
from support.platform import eventually


def described(hook):
    return [event["data"]["changes"]["description"]["after"] for event in hook.events]


def test_a_subscription_gets_its_scope_and_types(
    api, platform, folder, module, team, subscribe, receiver, log
):
    hook, address = receiver(), f"{unique()}@example.com"
    made = subscribe(f"{hook.url}/in/pa55?x=1", team, types=["groundplan.resource.up*", "grant.created"])
    subscribe(address, team, "email", types=["resource.updated"])
    api.edit(api.create(folder), description="elsewhere")
    api.edit(api.create(module, team), description="<i>below</i>")

    assert [each["attempts"][0]["result"] for each in log(made)] == ["HTTP 200"]
    assert described(hook) == ["<i>below</i>"] and hook.calls[0].path == "/in/pa55?x=1"
    letter = mail(platform, address)
    assert "<i>below</i>" in letter.text and "<i>" not in letter.html and letter.link is None
    assert "secret" not in api.get(f"subscriptions/{made['id']}")
    assert made["secret"] not in str(platform.items())
    assert "pa55" not in str(api.all("audit", type="subscription.created"))


def test_a_failure_is_retried_with_the_same_id_and_a_redirect_is_not_followed(
    api, team, subscribe, receiver, log
):
    elsewhere = receiver()
    hook = receiver((429, {"Retry-After": "1"}), (307, {"Location": elsewhere.url}))
    made = subscribe(hook.url, team)
    api.edit(team, description="once")

    [delivery] = log(made)
    assert [each["result"][:8] for each in delivery["attempts"]] == ["HTTP 429", "HTTP 307", "HTTP 200"]
    assert {call.headers["webhook-id"] for call in hook.calls} == {delivery["event"]}
    for call in hook.calls:
        assert Webhook(made["secret"]).verify(call.body, call.headers)["id"] == delivery["event"]
    assert elsewhere.calls == []


def test_retries_back_off_and_end():
    delivery, waits = Delivery(id="dlv", purpose="event", channel="webhook", target=""), []
    for _ in RETRIES:
        delivery.fail(Undelivered("HTTP 500"))
        waits.append(delivery.due_at - now())
    assert waits == sorted(waits) and delivery.status == "pending"
    delivery.fail(Undelivered("HTTP 500"))
    assert delivery.status == "failed" and len(delivery.attempts) == len(RETRIES) + 1


def test_a_slow_receiver_delays_no_other(api, team, subscribe, receiver):
    slow, quick = receiver(), receiver()
    slow.awake.clear()
    stuck = subscribe(slow.url, team)
    subscribe(quick.url, team)
    edits = [str(number) for number in range(12)]  # More than the platform has workers.
    for edit in edits:
        api.edit(team, description=edit)

    eventually(lambda: sorted(described(quick)) == sorted(edits))
    assert {each["status"] for each in api.all("deliveries", subscription=stuck["id"])} == {"pending"}
    assert len(slow.calls) < 4
    slow.awake.set()
    eventually(lambda: set(described(slow)) == set(edits))


def test_only_what_the_subscriber_may_read_at_that_moment_is_sent(
    api, folder, team, subscribe, receiver, log
):
    reader, hook, other = api.person("read", team), receiver(), api.create(folder)
    reader.post("subscriptions", {"channel": "webhook", "target": hook.url, "scope": other["id"]}, 404)
    made = subscribe(hook.url, by=reader, types=["resource.updated"])
    hook.awake.clear()
    api.edit(other, description="never readable")
    api.edit(team, description="readable")
    eventually(lambda: hook.calls)
    api.edit(team, description="queued before the revocation")
    eventually(lambda: len(api.all("deliveries", subscription=made["id"])) == 2)
    [grant] = (each for each in api.all("grants", scope=team["id"]) if each["principal"] == reader.name)
    api.delete(f"grants/{grant['id']}")
    hook.awake.set()

    assert [each["status"] for each in log(made, 2)] == ["delivered", "skipped"]
    assert set(described(hook)) == {"readable"}
    stranger = api.person("admin")
    stranger.get("deliveries", 404, subscription=made["id"])
    stranger.delete(f"subscriptions/{made['id']}", 404)
    assert stranger.all("subscriptions") == []


def test_disabling_and_410_end_a_subscription_for_good(api, team, subscribe, receiver, log):
    leaver, hook, gone, witness = api.person("read", team), receiver(), receiver(410), receiver()
    theirs, refused = subscribe(hook.url, team, by=leaver), subscribe(gone.url, team)
    watching = subscribe(witness.url, team)
    api.patch(f"principals/{leaver.name}", {"disabled": True})
    api.patch(f"principals/{leaver.name}", {"disabled": False})
    api.edit(team, description="first")
    for made, why in ((theirs, "was disabled"), (refused, "410")):
        assert why in eventually(lambda made=made: api.get(f"subscriptions/{made['id']}")["ended"])
    api.edit(team, description="second")

    log(watching, 2)
    assert (hook.calls, described(gone)) == ([], ["first"])


def test_a_bad_subscription_is_refused_with_every_cause(api):
    refusal = api.post("subscriptions", {"channel": "email", "target": "a\nb", "types": ["run.aplied"]}, 422)
    assert fields(refusal) == ["target", "types"] and 'Did you mean "run.applied"' in refusal["detail"]
    for target in ("", "ftp://localhost/", "http://u:p@localhost/", "http://localhost/a b", "http://[/"):
        assert fields(api.post("subscriptions", {"channel": "webhook", "target": target}, 422)) == ["target"]
