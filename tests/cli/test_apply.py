import json

import pytest

from support.api import ECHO, unique


def test_a_file_is_applied_parents_first_and_changes_nothing_the_second_time(
    gp, api, typed, tmp_path, monkeypatch
):
    below, top, child = api.template(ECHO, [typed]), unique(), unique()
    file = tmp_path / "resources.yaml"
    text = f"""
    resources:
      - name: {child}
        template: {below}
        version: 1
        parents: [{top}]
        references: {{text: {{resource: {top}, output: text}}}}
      - name: {top}
        template: {typed}
        variables: {{text: first, zip: 01234}}
        secrets_from_env: {{password: THE_PASSWORD}}
        dependency_tags: [{{name: Cost, value: 4711, inherited_by_children: true}}]
    """
    file.write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig", newline="")
    monkeypatch.setenv("THE_PASSWORD", "a long secret")

    def apply(flags="", code=0):
        results = gp.json(f"apply {flags} -f", file, code=code)
        return [(each["result"], each["run_status"]) for each in results]

    assert apply("--preview") == [("created", None)] * 2
    assert apply(code=3) == [("created", "approval_pending"), ("deferred", None)]
    assert apply("--yes") == [("unchanged", "done"), ("created", "done")]
    made = [api.all("resources", q=name)[0] for name in (top, child)]
    assert (made[0]["variables"]["zip"], made[1]["tags"]["Cost"]["value"]) == ("01234", "4711")

    history = [api.all("audit", resource=each["id"], actor="admin") for each in made]
    assert apply("--yes") == [("unchanged", None)] * 2
    assert [api.all("audit", resource=each["id"], actor="admin") for each in made] == history

    file.write_text(text.replace("text: first, zip: 01234", "text: second").replace("secrets_from_env", "#"))
    assert apply("--yes") == [("changed", "done"), ("unchanged", "done")]
    assert api.read(made[0])["variables"] == {"text": "second", "password": None}
    assert api.outputs(made[1])["text"] == "second"

    gp(f"release {child} --yes")
    api.get(f"resources/{made[1]['id']}", 404)
    assert b"terraform_data" in api.platform.object("state", made[1]["storage_path"])
    again = api.create(below, made[0], storage_path=made[1]["storage_path"], variables={"text": "second"})
    assert not any(api.wait(api.start(again), "done")["plan"]["summary"].values())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("resources:\n\t- name: a", "line 2"),
        ("name: a", "resources:"),
        ("- {name: a, template: t, varaibles: {}}", 'Did you mean "variables"?'),
        ("- {name: a, template: t}\n- {name: a, template: t}", "twice"),
        ("- {name: a, template: t, parents: [b]}\n- {name: b, template: t, parents: [a]}", "own ancestors"),
        ("- {name: a, template: t, secrets_from_env: {key: NOT_SET_ANYWHERE}}", "not set"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_sent(offline, tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    assert cause in offline("apply -f", tmp_path / "bad.yaml", code=2).err


def test_a_row_reaches_only_what_its_sender_may_read_and_write(api, echo):
    mine, theirs = api.create(echo), api.create(echo)
    reader = api.person("read", mine)

    def applied(resource):
        row = {"name": resource["name"], "template": echo, "variables": {"size": 2}}
        return reader.post("resources/apply", {"resource": row, "preview": True})

    assert "the role write" in applied(mine)["detail"]
    assert (applied(theirs)["result"], theirs["id"] in str(applied(theirs))) == ("refused", False)


def test_an_entry_comes_after_the_sibling_that_it_refers_to(gp, echo, tmp_path):
    app, database, file = unique("app"), unique("db"), tmp_path / "estate.yaml"
    referrer = {
        "name": app,
        "template": echo,
        "references": {"text": {"resource": database, "output": "stored"}},
    }
    file.write_text(json.dumps({"resources": [referrer, {"name": database, "template": echo}]}))
    previewed = gp.json("apply --preview -f", file)
    assert [(each["result"], each["detail"]) for each in previewed] == [("created", None)] * 2
    gp("apply --yes -f", file)
    assert gp(f"outputs {app} text").out.strip() == "hello:1"

    file.write_text(json.dumps({"resources": [referrer]}))
    assert [each["result"] for each in gp.json("apply -f", file)] == ["unchanged"]
    gp(f"edit {app} --reference text={database}.text")
    assert "neither a list nor a map" in gp(f"edit {app} --reference text={database}.text.id", code=2).err
    assert f"/{app}" in gp(f"referrers {database}").out
    assert gp.json(f"sever {database} {app} --yes")["count"] == 1
