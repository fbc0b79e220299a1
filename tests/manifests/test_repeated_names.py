"""Files in which names repeat, through the command line's own loop."""

import json

import pytest

from groundplan.adapters.files.manifests import read_manifest
from groundplan.domain.base.errors import Invalid
from groundplan_cli.main import run
from support.api import unique
from support.races import at_once, statuses

FILE = """name,template,parents
web,{app},/{retail}/dev
web,{app},/{bank}/dev
dev,{environment},{retail}
dev,{environment},{bank}
{bank},{team},
"""


@pytest.fixture
def gp(platform, monkeypatch, capsys):
    monkeypatch.setenv("GROUNDPLAN_URL", platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", platform.token)

    def command(*words, code=0):
        capsys.readouterr()
        exited, printed = run([*map(str, words)]), capsys.readouterr()
        assert exited == code, printed
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return command


@pytest.fixture
def names(api):
    team = api.template(None)
    environment = api.template(None, [team])
    app = api.template(None, [environment])
    retail = api.create(team)["name"]
    return {"team": team, "environment": environment, "app": app, "retail": retail, "bank": unique()}


@pytest.mark.parametrize("top", ["a,team,\nb,team,\n", ""])
def test_each_answer_to_an_ambiguous_name_can_be_written(top):
    text = f"name,template,parents\n{top}dev,env,a\ndev,env,b\ndev,other,b\nweb,app,%s\n"
    with pytest.raises(Invalid) as refusal:
        read_manifest(text % "dev")
    choices = refusal.value.detail.split('"')[3::2]
    assert len(set(choices)) == 3
    for choice in choices:
        rows = read_manifest(text % choice)
        assert rows[-1].resource.parents == [choice] and choice in [row.title for row in rows[:-1]]


def test_the_same_parents_in_other_words_are_still_the_same():
    with pytest.raises(Invalid, match="env/dev is described twice"):
        read_manifest("name,template,parents\na,team,\ndev,env,a\ndev,env,/a\n")


def test_entries_are_found_again_by_their_parents(gp, names, tmp_path):
    file = tmp_path / "estate.csv"
    file.write_text(FILE.format(**names))
    assert "per_parent" in gp("apply", "-f", file, "--preview", code=1)
    for template in ("environment", "app"):
        gp("template", "edit", names[template], "--names", "per_parent")
    assert {each["result"] for each in gp("apply", "-f", file, "--preview", "--json")} == {"created"}
    first, second = (gp("apply", "-f", file, "--json") for _ in range(2))
    assert [each["resource"] for each in first] == [each["resource"] for each in second]
    assert {each["result"] for each in second} == {"unchanged"}
    assert {each["resource"] for each in gp("adopt", file, "--json")} == {each["resource"] for each in first}

    # Its own `dev` is meant, although other teams have one.
    other = unique()
    file.write_text(
        "name,template,parents\n{0},{team},\ndev,{environment},{0}\nweb,{app},dev\n".format(other, **names)
    )
    gp("adopt", file)
    assert gp("show", f"/{other}/dev/web", "--json")["template"] == names["app"]
    answer = gp("show", f"{names['app']}/web", code=2)
    assert "Give the path" in answer and f"/{other}/dev/web" in answer
    assert f"/{other}/dev/web" in gp("list", "--template", names["app"])
    file.write_text("name,template,parents\napi,{app},{environment}/dev\n".format(**names))
    assert f"/{other}/dev" in gp("apply", "-f", file, "--json", code=1)[0]["detail"]


def test_a_name_that_looks_like_a_path_is_found_until_the_path_exists_too(api, gp, names):
    name = unique()
    slashed = api.create(names["team"], name=f"/{name}")
    assert gp("show", f"/{name}", "--json")["id"] == slashed["id"]
    plain = api.create(names["team"], name=name)
    assert plain["id"] in gp("show", f"/{name}", code=2)
    assert gp("show", f"//{name}", "--json")["id"] == slashed["id"]


def test_of_simultaneous_namesakes_each_parent_gets_one(api, names):
    api.patch(f"templates/{names['environment']}", {"names": "per_parent"})
    teams = [api.create(names["team"])["id"] for _ in range(2)]
    bodies = [{"name": "dev", "template": names["environment"], "parents": [team]} for team in teams * 3]
    replies = at_once(*(lambda body=body: api.send("POST", "resources", body) for body in bodies))
    assert statuses(replies) == [201, 201, 409, 409, 409, 409]
