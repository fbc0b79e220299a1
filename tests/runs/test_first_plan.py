from support.forecasts import Change


def test_a_first_plan_shows_the_resource_that_an_inherited_value_comes_from(shop):
    configs = [{"name": "region", "value": "north", "inherited_by_children": True}]
    entries = shop.entries()
    entries[-1]["dependency_configs"] = configs
    change = Change(shop.developer, resources=entries, forecast=True)
    change.approve(shop.owner)
    change.rest("done")
    members = change.members()
    changes = change.run("dev-app")["changes"]
    origins = {
        each["name"]: (each["resource"], each["output"]) for each in changes if each["kind"] == "variable"
    }
    assert origins["region"] == (members["dev"]["resource"], None)
    assert origins["upstream"] == (members["dev-db"]["resource"], "address")
