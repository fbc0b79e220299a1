import pytest

from support.api import Api, unique

# A Spec's id may have colons in its name, and so can end like another resource's workspace and id.
NAMED = """
variable "name" {}
output "spec" {
  value = [{
    id         = "builtin:terraform:terraform_data:${var.name}"
    type       = "Terraform"
    attributes = {}
    extensions = { provider = "builtin/terraform/1.0.0", resourceType = "terraform_data" }
  }]
}
"""
MIDDLE = "default:builtin:terraform:terraform_data"


@pytest.fixture(scope="module")
def template(platform):
    return Api(platform).template(NAMED)


def urn(api, resource):
    return api.get(f"resources/{resource['id']}/graph")["nodes"][0]["urn"]


def found(api, urn):
    return [each["resource"] for each in api.get("objects", urn=urn)["items"]]


@pytest.mark.parametrize("colons_first", [False, True])
def test_a_name_with_colons_does_not_repeat_another_urn_and_the_older_one_stays(api, template, colons_first):
    name = unique("shop")
    pair = [(name, f"a:{MIDDLE}:b"), (f"{name}:{MIDDLE}:a", "b")]
    older, newer = (
        api.provisioned(template, name=name, variables={"name": object_name})
        for name, object_name in (reversed(pair) if colons_first else pair)
    )
    assert urn(api, older) == f"{template}:{name}:{MIDDLE}:a:{MIDDLE}:b" != urn(api, newer)
    assert [found(api, urn(api, each)) for each in (older, newer)] == [[older["id"]], [newer["id"]]]
