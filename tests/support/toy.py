"""One small module and two policies, each both as source for a real runner and as Python for a simulated one.

tests/promises walks through the same operations with both, which keeps the two alike.
"""

import json
from typing import NamedTuple

from groundplan.domain.base.unknowns import UNKNOWN
from groundplan.domain.templates.module_schema import ModuleSchema, Output, Variable

SETTINGS = "terraform_data.settings"
DISK = "terraform_data.disk"
DEFAULTS = {"size": "small", "region": "nowhere", "upstream": "nothing", "password": "unset", "tags": {}}

SCHEMA = ModuleSchema(
    variables={
        **{name: Variable(type="string", default=DEFAULTS[name]) for name in ("size", "region", "upstream")},
        "password": Variable(type="string", sensitive=True),
        "tags": Variable(type="map(string)", default={}),
    },
    outputs={"address": Output(), "password": Output(sensitive=True)},
)

_SOURCE = """
variable "size" {
  type    = string
  default = "small"
}
variable "region" {
  type    = string
  default = "nowhere"
}
variable "upstream" {
  type    = string
  default = "nothing"
}
variable "password" {
  type      = string
  default   = "unset"
  sensitive = true
}
variable "tags" {
  type    = map(string)
  default = {}
}
resource "terraform_data" "settings" {
  input = {
    edition  = "EDITION"
    size     = var.size
    region   = var.region
    upstream = var.upstream
    tags     = var.tags
  }
}
resource "terraform_data" "disk" {
  depends_on       = [terraform_data.settings]
  triggers_replace = { size = var.size, password = var.password }
  provisioner "local-exec" { command = "test ! -e 'FAIL_FILE'" }
}
output "address" { value = "${var.size}.${var.region}" }
output "password" {
  value     = var.password
  sensitive = true
}
"""


def source(edition="1", fail_file="/nonexistent"):
    """Another edition changes `settings` in place. Creating `disk` fails while `fail_file` exists."""
    return _SOURCE.replace("EDITION", edition).replace("FAIL_FILE", str(fail_file))


def objects_for(edition, variables):
    values = DEFAULTS | variables
    settings = {name: values[name] for name in ("size", "region", "upstream", "tags")}
    return {
        SETTINGS: {"edition": edition, **settings},
        DISK: {"size": values["size"], "password": values["password"]},
    }


def outputs_for(variables):
    values = DEFAULTS | variables
    is_unknown = UNKNOWN in (values["size"], values["region"])
    return {
        "address": UNKNOWN if is_unknown else f"{values['size']}.{values['region']}",
        "password": values["password"],
    }


class Object(NamedTuple):
    id: str
    value: dict | None
    tainted: bool = False


class State(NamedTuple):
    """A state file of this module."""

    lineage: str
    serial: int
    objects: dict[str, Object]
    outputs: dict[str, str]

    @classmethod
    def parse(cls, data):
        state = json.loads(data)
        objects = {}
        for block in state["resources"] or []:
            for instance in block["instances"]:
                attributes = instance["attributes"]
                stored = attributes.get("input") or attributes.get("triggers_replace") or {}
                found = Object(attributes["id"], stored.get("value"), instance.get("status") == "tainted")
                objects[f"{block['type']}.{block['name']}"] = found
        outputs = {name: output["value"] for name, output in state["outputs"].items()}
        return cls(state["lineage"], state["serial"], objects, outputs)

    def encode(self):
        """In the form that OpenTofu reads."""
        outputs = {
            name: {"value": value, "type": "string", "sensitive": SCHEMA.outputs[name].sensitive}
            for name, value in self.outputs.items()
        }
        head = {"version": 4, "terraform_version": "1.0.0", "serial": self.serial, "lineage": self.lineage}
        blocks = [_block(address, each) for address, each in self.objects.items()]
        return json.dumps({**head, "outputs": outputs, "resources": blocks}).encode()


def _block(address, object):
    types = {name: ["map", "string"] if name == "tags" else "string" for name in object.value or {}}
    stored = object.value and {"value": object.value, "type": ["object", types]}
    names = ("input", "output") if address == SETTINGS else ("triggers_replace",)
    instance = {"schema_version": 0, "attributes": {"id": object.id, **dict.fromkeys(names, stored)}}
    return {
        "mode": "managed",
        "type": "terraform_data",
        "name": address.partition(".")[2],
        "provider": 'provider["terraform.io/builtin/terraform"]',
        "instances": [instance | ({"status": "tainted"} if object.tainted else {})],
    }


KEEP_PRODUCTION = """package groundplan
deny contains "Production is never replaced." if {
  "production" in input.labels
  input.summary.replace > 0
}
"""
APPROVE_ROUTINE = """package groundplan
approve if {
  not "production" in input.labels
  input.summary.replace + input.summary.destroy == 0
}
"""


def verdict(rego, labels, summary):
    """`deny`, `auto_approve` or `pass`."""
    if rego == KEEP_PRODUCTION:
        return "deny" if "production" in labels and summary["replace"] else "pass"
    assert rego == APPROVE_ROUTINE, "Without OPA, only the policies of support.toy can be evaluated."
    is_routine = "production" not in labels and not summary["replace"] and not summary["destroy"]
    return "auto_approve" if is_routine else "pass"
