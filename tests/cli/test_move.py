"""`groundplan move`, on moto with real OpenTofu."""

from support.api import unique


def test_a_move_is_previewed_made_and_applied_to_the_same_state(api, gp):
    environment, team = api.template(None), api.template(None)
    template = api.template(parents=[environment])
    old, new = (
        api.create(
            environment, dependency_configs=[{"name": "text", "value": text, "inherited_by_children": True}]
        )
        for text in ("staging", "prod")
    )
    name = api.provisioned(template, old, name=unique("r"))["name"]
    reader = api.person("read", old)

    shown = gp(f"move {name} --to /{new['name']} --preview").out
    assert '"staging" -> "prod"' in shown and "becomes stale" in shown
    assert f"{reader.name}  read -> no role" in shown
    assert "--yes" in gp(f"move {name} --to {new['name']}", code=2).err
    moved = gp.json(f"move {name} --to {new['name']} --yes")
    assert moved["path"] == f"/{new['name']}/{name}"
    assert "after the move of this resource, by admin" in gp(f"show {name}").out
    run = api.run(moved, "update")
    assert (run["plan"]["summary"]["add"], api.outputs(moved)["stored"]) == (0, "prod:1")

    gp(f"template edit {template} --parent {environment} --parent {team}")
    assert "lacks a parent" in gp(f"list --template {template} --missing-parents").out
    payments = api.create(team)
    assert gp.json(f"move {name} --to {payments['name']} --yes")["parents"] == [new["id"], payments["id"]]
