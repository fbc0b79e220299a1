"""A Terraform resource that a Spec drops outlives the Kubernetes objects that may still use it."""

import json

from support import specs
from support.lifecycle import counts
from support.specs import actions, config_map, deployment, find


def test_a_dropped_resource_is_destroyed_only_once_the_kubernetes_side_has_succeeded(
    api, cluster, deploy, home, tmp_path
):
    old, new = (
        specs.terraform("local_file", name, filename=str(tmp_path / name), content=name)
        for name in ("old", "new")
    )
    app = deploy(old, config_map("settings", home, database=specs.path_to(old, "filename")))
    api.run(app.id)

    settings = config_map("settings", home, database=specs.path_to(new, "filename"))
    never_ready = deployment("web", home, timeout=1)
    app.change([new, settings, never_ready])
    failed = api.run(app.id, "update", expect="error")
    assert actions(api, failed)["local_file.old"] == "destroy" and "did not become ready" in failed["error"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "old"]
    assert app.objects()[old["id"]] == "applied"

    app.change([new, settings])
    assert actions(api, api.run(app.id, "update")) == {
        "local_file.old": "destroy",
        never_ready["id"]: "destroy",
    }
    assert [path.name for path in tmp_path.iterdir()] == ["new"]
    assert app.objects() == {new["id"]: "applied", settings["id"]: "applied"}
    assert find(cluster, settings)["data"] == {"database": str(tmp_path / "new")}


def test_one_in_the_way_of_a_replacement_goes_first_and_repairs_and_outputs_still_apply(
    api, kubeconfig, home
):
    def data(name, *needs, **attributes):
        return specs.terraform("terraform_data", name, needs, **attributes)

    generator = """
    variable "resources" { type = string }
    output "spec" { value = var.resources }
    output "size" { value = length(jsondecode(var.resources)) }
    """
    base, settings = data("base", triggers_replace="1"), config_map("settings", home)
    first = [base, data("on_base", base), data("dropped"), data("before"), data("forgotten"), settings]
    template = api.template(generator + 'output "dropped" { value = 1 }')
    api.version(template, generator, label="2")
    resource = api.provisioned(
        template, version="1", integrations=[kubeconfig], variables={"resources": json.dumps(first)}
    )
    second = [data("base", triggers_replace="2"), data("after"), settings]
    api.edit(resource, version="2", variables={"resources": json.dumps(second)})
    repairs = {
        "moves": {"terraform_data.before": "terraform_data.after"},
        "forget": ["terraform_data.forgotten"],
    }
    run = api.run(resource, "update", reason="Tidy up", **repairs)

    assert {address.partition(".")[2]: action for address, action in actions(api, run).items()} == {
        "base": "replace",
        "on_base": "destroy",
        "dropped": "destroy",
        "after": "move",
        "forgotten": "forget",
    }
    applied, _, deferred = api.logs(run).partition("Destroying the Terraform resources that were dropped.")
    assert "on_base: Destruction complete" in applied and "dropped: Destruction complete" in deferred
    assert api.outputs(resource) == {"size": 3}
    assert counts(api.run(resource, "dry_run")) == {}
