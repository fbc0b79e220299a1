"""Where an instance meets a move, a second order, a later template or another person."""

from blueprints.orders import built, order, publish
from support import toy

SECRET = "correct-horse-battery"
BLUEPRINT = """
variables:
  size: {type: string, default: small}
  queue: {type: bool, default: true}
  pw: {type: string, sensitive: true, default: null}
resources:
  - {name: "${name}", template: environment}
  - {name: "${name}-net", template: network, parents: ["${name}"]}
  - name: ${name}-db
    template: service
    parents: ["${name}-net"]
    variables: {size: "${var.size}", password: "${var.pw}"}
  - {name: "${name}-jobs", template: service, parents: ["${name}-net"], when: "${var.queue}"}
"""


def test_a_later_order_cancels_one_that_waits_and_takes_its_drafts(shop):
    publish(shop, BLUEPRINT)
    ids = built(shop)
    publish(
        shop,
        BLUEPRINT.replace("default: small", "default: large").replace("default: true", "default: false"),
        "2",
    )
    first = order(shop, version="2")
    assert first.read()["title"] == "dev from the blueprint shop 2, instead of 1"

    order(shop, by=shop.admin, version="1").rest("done")

    assert (first.read()["status"], first.approve(shop.owner, 409)["code"]) == (
        "cancelled",
        "not_awaiting_approval",
    )
    assert shop.admin.read(ids["dev"])["blueprint"]["version"] == "1"
    assert (shop.admin.read(ids["dev-db"])["draft"], len(shop.memory.objects)) == (None, 6)


def test_an_order_waits_its_turn_and_keeps_what_a_failed_one_has_applied(shop):
    publish(shop, BLUEPRINT)
    built(shop)
    failing = order(shop, variables={"size": "large", "queue": False})
    shop.memory.hold_jobs = shop.memory.fail_applies = True
    failing.approve(shop.owner)
    again = {"action": "apply", "forecast": True, "blueprint": {"name": "shop", "instance": "dev"}}
    assert shop.developer.post("batches", again, 409)["code"] == "run_in_progress"
    shop.memory.hold_jobs = False
    shop.memory.finish_jobs()
    failing.rest("stopped")

    assert list(order(shop).members()) == ["dev", "dev-net", "dev-db"]
    assert "later order" in shop.developer.post(f"{failing.path}/resume", {}, 409)["detail"]


def test_a_part_moved_out_of_its_instance_is_no_longer_its_to_destroy(shop):
    publish(shop, BLUEPRINT)
    ids = built(shop)
    other = shop.admin.create("environment", shop.admin.create("team", name="finance"), name="books")
    shop.admin.patch(f"resources/{other['id']}/settings", {"approval": {"allow_self": True}})
    network = shop.admin.provisioned("network", other)
    shop.admin.post(f"resources/{ids['dev-jobs']}/move", {"parents": [network["id"]]})
    shop.admin.edit(ids["dev-jobs"], name="payroll")
    body = {"name": "shop", "instance": "dev", "variables": {"queue": False}}
    reply = shop.owner.send("POST", "batches", {"action": "apply", "forecast": True, "blueprint": body})
    by_admin = order(shop, by=shop.admin, variables={"queue": False})
    destroyed = [name for name, each in by_admin.members().items() if each["forecast"]["action"] == "destroy"]
    assert (reply.status_code, destroyed) == (202, []), reply.text


def test_a_writer_does_not_get_an_instances_secret_by_switching_on_an_entry(shop):
    text = BLUEPRINT.replace(
        'when: "${var.queue}"', 'when: "${var.queue}", variables: {password: "${var.pw}"}'
    )
    publish(shop, text)
    built(shop, variables={"pw": SECRET, "queue": False})
    writer = shop.admin.person("write", shop.team)
    wanted = {"name": "shop", "instance": "dev", "variables": {"queue": True}}

    refused = writer.post("batches", {"action": "apply", "blueprint": wanted}, 403)

    assert "stored secret" in refused["detail"]
    assert (
        order(shop, by=writer, variables={"queue": False, "size": "large"}).read()["status"]
        == "approval_pending"
    )
    assert order(shop, variables={"queue": True}).members()["dev-jobs"]["resource"]


def test_a_value_that_a_template_keeps_secret_must_be_secret_in_the_blueprint(shop):
    plain = BLUEPRINT.replace("sensitive: true, ", "")
    assert "give var.pw `sensitive: true`" in publish(shop, plain, status=422)["detail"]

    publish(shop, BLUEPRINT)
    shop.admin.version("service", toy.source(), "2", variables={"size": {"sensitive": True}})
    wanted = {"name": "shop", "instance": "dev", "parents": ["/retail"], "variables": {"size": SECRET}}

    assert (
        "would show it"
        in shop.developer.post("batches", {"action": "apply", "blueprint": wanted}, 422)["detail"]
    )
