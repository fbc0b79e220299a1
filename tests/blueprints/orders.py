"""A blueprint of the shop, and orders for it."""

from support.forecasts import Change

SHOP = """
description: A shop's environment
variables:
  size: {type: string, default: small, options: [small, large]}
  queue: {type: bool, default: false}
  password: {type: string, sensitive: true, default: null}
resources:
  - {name: "${name}", template: environment}
  - {name: "${name}-net", template: network, parents: ["${name}"]}
  - name: ${name}-db
    template: service
    parents: ["${name}-net"]
    variables: {size: "${var.size}", password: "${var.password}"}
  - {name: "${name}-jobs", template: service, parents: ["${name}-net"], when: "${var.queue}"}
  - name: ${name}-app
    template: service
    parents: ["${name}-net"]
    references: {upstream: {resource: "${name}-db", output: address}}
"""


def publish(shop, definition=SHOP, version="1", status=201):
    return shop.admin.post(
        "blueprints", {"name": "shop", "version": version, "definition": definition}, status
    )


def order(shop, by=None, forecast=True, **given):
    blueprint = {"name": "shop", "instance": "dev", "parents": ["/retail"], **given}
    return Change(by or shop.developer, blueprint=blueprint, forecast=forecast)


def built(shop, **given):
    change = order(shop, **given)
    change.approve(shop.owner)
    change.rest("done")
    return {name: each["resource"] for name, each in change.members().items()}
