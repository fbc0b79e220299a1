import pytest

from support.api import fields, unique
from support.lifecycle import counts

MODULE = """
variable "prefix" { type = string }
variable "names" { type = set(string) }
variable "text" { default = "a" }
resource "aws_ssm_parameter" "this" {
  for_each       = var.names
  name           = "/${var.prefix}/${trimsuffix(each.key, "-renamed")}"
  type           = "String"
  insecure_value = var.text
}
"""


@pytest.mark.long
def test_each_kind_of_repair_does_its_work_in_the_cloud(api):
    ssm, prefix, top = api.platform.cloud("ssm"), unique(), api.template(None)

    def cloud():
        found = ssm.get_parameters_by_path(Path=f"/{prefix}")["Parameters"]
        return {each["Name"].rpartition("/")[2]: (each["Value"], each["Version"]) for each in found}

    def at(name):
        return f'aws_ssm_parameter.this["{name}"]'

    parent = api.create(top)
    names = ["kept", "broken", "moved", "forgotten"]
    resource = api.provisioned(
        api.template(MODULE, [top]), parent, variables={"prefix": prefix, "names": names}
    )
    ssm.put_parameter(Name=f"/{prefix}/broken", Value="by hand", Overwrite=True)
    ssm.put_parameter(Name=f"/{prefix}/found", Value="a", Type="String")

    assert fields(api.start(resource, "update", 422, replace=[at("broken")])) == ["reason"]
    api.person("write").start(resource, "update", 403, replace=[at("broken")], reason="Because")
    api.edit(resource, variables={"names": ["kept", "broken", "moved-renamed", "found"]})
    repairs = {
        "replace": [at("broken")],
        "moves": {at("moved"): at("moved-renamed")},
        "imports": {at("found"): f"/{prefix}/found"},
        "forget": [at("forgotten")],
    }
    (before, *_) = api.all(f"resources/{resource['id']}/state/versions")
    run = api.run(resource, "update", reason="Tidy up", **repairs)
    assert [counts(run).get(name) for name in ("replace", "move", "import", "forget", "add", "destroy")] == [
        1,
        1,
        1,
        1,
        None,
        None,
    ]
    assert (run["state_version_before"], run["repairs"]) == (before["id"], {**repairs, "targets": []})
    assert {name: value for name, (value, _) in cloud().items()} == dict.fromkeys([*names, "found"], "a")
    assert cloud()["broken"][1] == 1

    api.edit(parent, dependency_tags=[{"name": "Team", "value": "new", "inherited_by_children": True}])
    api.edit(resource, variables={"text": "b"})
    api.run(resource, "update", reason="Only this", targets=[at("moved-renamed"), at("found")])
    assert sorted(name for name, (value, _) in cloud().items() if value == "b") == ["found", "moved"]
    after = api.read(resource)
    assert (after["stale"], after["draft"]["variables"]["text"]) == (True, "b")
    assert "forgotten" not in api.platform.object("state", resource["storage_path"]).decode()


def test_a_mistyped_address_is_refused_before_a_run_starts(api, echo):
    resource = api.create(echo)
    repairs = {
        "replace": ["aws_subnet.private[a]"],
        "targets": ["aws_subnet.private[0]"],
        "imports": {"aws_vpc.main": "any id"},
        "moves": {"aws_vpc.old": "new"},
    }
    assert fields(api.start(resource, "provision", 422, reason="Because", **repairs)) == ["moves", "replace"]
    assert api.read(resource)["status"] == "ready"
