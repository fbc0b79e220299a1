"""Blueprints, forecasts and promotion from the command line."""

import pytest

from support.api import ECHO, unique

DEFINITION = """variables:
  size: {type: number, default: 2}
resources:
  - {name: "${name}", template: %s, variables: {size: "${var.size}"}}
  - name: ${name}-app
    template: %s
    parents: ["${name}"]
    references: {text: {resource: "${name}", output: stored}}
"""


@pytest.mark.long
def test_a_blueprint_is_ordered_approved_once_and_promoted(gp, api, echo, tmp_path):
    name, dev, prod, file = unique(), unique(), unique(), tmp_path / "shop.yaml"
    file.write_text(DEFINITION % (echo, "none"))
    assert 'no template "none"' in gp(f"blueprint publish {name} 1", file, code=2).err
    file.write_text(DEFINITION % (echo, api.template(ECHO, [echo])), encoding="utf-8-sig", newline="\r\n")
    gp(f"blueprint publish {name} 1", file)

    assert "+ terraform_data.this" in gp(f"blueprint order {name} {dev} --dry-run").out
    assert api.all("resources", q=dev) == []
    batch = gp.json(f"blueprint order {name} {dev} --var size=3", code=3)
    assert batch["id"] in gp("batch list --waiting").out
    assert "known after apply" in gp(f"batch forecast {batch['id']} {dev}-app").out
    assert "not the digest" in gp(f"batch approve {batch['id']} --digest other", code=7).err
    gp(f"batch approve {batch['id']} --digest {batch['forecast']['digest']}")
    gp(f"blueprint order {name} {prod} --yes")
    assert {dev, prod} <= set(gp(f"blueprint instances {name}").out.replace("/", " ").split())

    assert "size" in gp(f"promote {dev} {prod} --preview").out
    gp(f"promote {dev} {prod} --value size --yes")
    [app] = api.all("resources", q=f"{prod}-app")
    assert api.outputs(app)["stored"] == "hello:3:1"

    batch = gp.json(f"destroy {prod} --cascade --forecast", code=3)
    gp(f"batch reject {batch['id']}")
    assert api.read(app)["state"] == "provisioned"
