"""An application with a sibling database and two queues, on real OpenTofu."""

from support.api import fields, unique
from support.batches import Batch

SERVICE = """
variable "size" { default = 1 }
resource "terraform_data" "this" { input = var.size }
output "info" { value = { id = "id-${terraform_data.this.output}", ports = [5432, 5433] } }
output "login" {
  value     = { user = "the-database-user", password = "the-database-password" }
  sensitive = true
}
"""
APPLICATION = """
variable "database" { type = string }
variable "port" { type = number }
variable "orders" { type = string }
variable "mails" { type = string }
variable "password" { type = string }
resource "terraform_data" "this" { input = "${var.database}:${var.port} ${var.orders} ${var.mails}" }
output "wired" { value = terraform_data.this.output }
output "length" { value = nonsensitive(length(var.password)) }
"""


def test_a_cascade_follows_references_and_a_destroy_goes_against_them(api):
    environment_template = api.template(None)
    service, application = (api.template(each, [environment_template]) for each in (SERVICE, APPLICATION))
    environment = api.create(environment_template)
    app = api.create(application, environment, name=unique("app"))
    database, orders, mails = (
        api.create(service, environment, name=unique(name), variables={"size": size})
        for size, name in enumerate(("database", "orders", "mails"), 1)
    )
    for run in [api.start(each) for each in (database, orders, mails)]:
        api.finish(run)

    def part(source, output, *path):
        return {"resource": source["id"], "output": output, "path": list(path)}

    missing = {"port": part(database, "info", "ports", 2), "password": part(database, "login", "pass")}
    assert {"references.port.path", "references.password.path"} <= set(
        fields(api.edit(app, 422, references=missing))
    )
    references = {
        name: part(source, "info", "id")
        for name, source in (("database", database), ("orders", orders), ("mails", mails))
    }
    references |= {
        "port": part(database, "info", "ports", 1),
        "password": part(database, "login", "password"),
    }
    api.edit(app, references=references)
    api.run(app)
    assert api.outputs(app) == {"wired": "id-1:5433 id-2 id-3", "length": len("the-database-password")}

    api.edit(database, variables={"size": 9})
    update = Batch(api, action="update", root=database["id"])
    assert [update.approve(), update.approve()] == [["database"], ["app"]]
    update.rest("done")
    assert api.outputs(app)["wired"] == "id-9:5433 id-2 id-3"

    destroy = Batch(api, action="destroy", root=environment["id"])
    assert [destroy.approve(), destroy.approve()] == [["app"], ["database", "mails", "orders"]]
    destroy.rest("done")
    assert not any(b"the-database-" in reply for reply in api.replies)
