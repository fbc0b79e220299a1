"""Rules meet real modules: a next version that differs, and the commands that publish them."""

from support.api import fields, unique

FIRST = """
variable "name" { type = string }
variable "size" { default = 1 }
variable "tier" { default = "a" }
variable "token" { default = "none" }
variable "old" { default = "" }
variable "zone" { default = "a" }
output "all" { value = "${var.name} ${var.size} ${var.tier} ${var.zone}" }
"""
NEXT = """
variable "name" { type = string }
variable "size" {
  type    = list(string)
  default = []
}
variable "tier" {
  default = "a"
  validation {
    condition     = contains(["a", "c"], var.tier)
    error_message = "Choose a or c."
  }
}
variable "token" { default = "none" }
variable "zone" { default = "a" }
variable "added" { default = 1 }
variable "needed" { type = string }
"""
RULES = {
    "name": {"derive": "x-{name}"},
    "size": {"min": 1, "max": 5, "title": "Size"},
    "tier": {"options": ["a", "b"]},
    "token": {"sensitive": True},
    "old": {"frozen": True},
    "zone": {"default": "b"},
}


def test_the_next_version_keeps_the_rules_that_fit_and_warns_of_each_other(api):
    template = api.template(FIRST, variables=RULES, expose=["size", "tier", "token", "old"])
    assert fields(api.create(template, variables={"size": 6}, status=422)) == ["variables.size"]
    name = unique()
    assert (
        api.outputs(api.provisioned(template, name=name, variables={"size": 5}))["all"] == f"x-{name} 5 a b"
    )

    version = api.version(template, NEXT, "2")
    variables = version["variables"]
    assert [name for name, each in variables.items() if not each["hidden"]] == [
        "size",
        "tier",
        "token",
        "needed",
    ]
    assert (variables["size"]["max"], variables["size"]["title"]) == (None, "Size")
    assert (variables["tier"]["options"], variables["token"]["sensitive"]) == (["a"], True)
    about = ("variable old", "size.min", "size.max", "tier.options[1]", "rules of old", "variable needed")
    assert len(version["warnings"]) == len(about)
    assert all(subject in warning for subject, warning in zip(about, version["warnings"], strict=True))
