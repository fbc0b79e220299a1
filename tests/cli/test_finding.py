import csv

from support.api import ECHO, unique


def rows(result):
    return list(csv.DictReader(result.out.removeprefix("\ufeff").splitlines()))


def test_resources_objects_and_runs_are_found_and_exported(gp, api):
    top, word = api.template(None), unique("w").replace("-", "")
    team = api.create(top, dependency_tags=[{"name": "Team", "value": word, "inherited_by_children": True}])
    made = api.create(api.template(ECHO, [top]), team, name=f"retail-{word}-db", labels=["=SUM(A1)"])
    api.run(made, reason="@everybody")

    [found] = rows(gp(f"list --search {word.upper()} --tag Team={word} --csv"))
    assert (found["name"], found["health"], found["labels"]) == (made["name"], "healthy", "'=SUM(A1)")
    [run] = rows(gp(f"runs --since 1h --status done --ancestor {team['id']} --csv"))
    assert (run["resource"], run["reason"]) == (made["path"], "'@everybody")
    [one, *_] = rows(gp(f"objects terraform_data --ancestor {team['id']} --csv"))
    assert made["name"] in gp(f"whois {one['id']}").out
    assert {row["name"] for row in rows(gp(f"audit --ancestor {team['id']} --csv"))} == {
        team["name"],
        made["name"],
    }
    assert "status" in gp("runs --status finished", code=2).err
