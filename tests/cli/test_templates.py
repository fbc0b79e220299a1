from support.api import ECHO, unique
from support.git_server import GitServer, write_files
from support.plain_forms import portal_of


def test_a_folder_is_published_with_rules_from_a_file_and_flags(gp, tmp_path):
    name = unique()
    (tmp_path / "main.tf").write_text(ECHO)
    (tmp_path / "rules.yaml").write_text("text: {frozen: true, default: file}\n")
    flags = "--default text=flag --unique text --option size=1 --option size=2"
    version = gp.json(f"template import {name} 1.0 {flags} --rules", tmp_path / "rules.yaml", tmp_path)
    assert version["variables"]["text"].items() >= {"frozen": True, "unique": True, "default": "flag"}.items()
    assert "Must be one of" in gp(f"create {name} {name} --var size=3", code=2).err
    assert "frozen  unique" in gp(f"template show {name} 1.0").out
    assert name in gp("template list").out

    gp(f"template deprecate {name} 1.0")
    assert "deprecated" in gp(f"create {name} {name} --version 1.0 --var size=2").err
    gp(f"template archive {name} 1.0")
    assert "archived" in gp(f"template show {name}").out
    gp(f"template delete {name} 1.0", code=7)
    gp(f"delete {name}")
    gp(f"template delete {name} 1.0")
    gp(f"template delete {name}")
    gp(f"template show {name}", code=6)


def test_an_imports_warnings_and_untagged_types_are_shown_and_offered_for_the_next(gp, api, tmp_path):
    name = unique()
    (tmp_path / "main.tf").write_text(ECHO + 'terraform {\n  backend "s3" {}\n}\n')
    imported = gp(f"template import {name} 1 --untagged-type aws_s3_object", tmp_path)
    portal = portal_of(api)
    for text in (
        imported.err,
        gp(f"template show {name} 1").out,
        portal(f"/admin/templates/{name}/versions/1").text,
    ):
        assert "main.tf: Runs ignore the `backend` block" in text and "aws_s3_object" in text

    upload = {"from": "upload", "source.upload": api.upload(ECHO)}
    portal(f"/admin/templates/{name}/import").press("Import", upload, version="2")
    assert api.imported(name, "2")["untagged_types"] == ["aws_s3_object"]


def test_a_failed_import_gives_its_cause_and_exit_code_1(gp, tmp_path):
    (tmp_path / "main.tf").write_text('variable "a" {{')
    assert "main.tf" in gp(f"template import {unique()} 1", tmp_path, code=1).err


def test_a_mistyped_source_or_rule_creates_nothing(gp, tmp_path):
    name = unique()
    assert "neither a folder nor" in gp(f"template import {name} 1 ./no-such-folder", code=2).err
    (tmp_path / "rules.yaml").write_text("text: {frozn: true}\n")
    assert (
        "text.frozn" in gp(f"template import {name} 1 --rules", tmp_path / "rules.yaml", tmp_path, code=2).err
    )
    gp(f"template show {name}", code=6)


def test_rules_are_printed_previewed_and_changed_in_use(gp, tmp_path):
    template, file = unique(), tmp_path / "rules.yaml"
    (tmp_path / "main.tf").write_text(ECHO)
    file.write_text("expose: [size]\nsize: {title: Größe, max: 10}\ntext: {derive: 'x-{name}'}\n", "utf-8")
    gp(f"template import {template} 1 --rules", file, tmp_path)
    resource = gp.create(template, "--var size=8")
    shown, hidden = gp(f"explain {resource}").out.split("Hidden")
    assert "default 1" in shown and f"x-{resource}" in hidden

    tighten = f"template rules {template} 1 --set size.max=5"
    assert f"/{resource}" in gp(f"{tighten} --preview").err
    assert "--yes" in gp(tighten, code=2).err
    gp(f"{tighten} --yes")
    printed = gp(f"template rules {template} 1").out
    assert "Größe" in printed and "max: 5" in printed
    file.write_text(printed.replace("max: 5", "min: 1"), "utf-8")
    size = gp.json(f"template rules {template} 1 --rules", file)["variables"]["size"]
    assert (size["title"], size["min"], size["max"]) == ("Größe", 1, None)


def test_a_new_value_leaves_a_lock_in_place(gp, api):
    resource = gp.create(api.template(None), "--tag Cost=1 --config size=2 --lock Cost")

    def locks(flags):
        found = gp.json(f"edit {resource} {flags}")
        return [each["locked"] for each in found["dependency_tags"] + found["dependency_configs"]]

    assert locks("--tag Cost=2") == [True, False]
    assert locks("--unlock Cost --lock size") == [False, True]
    assert 'Did you mean "Cost"' in gp(f"edit {resource} --lock cost", code=2).err


def test_the_default_a_watch_and_one_name_on_two_versions(gp, tmp_path):
    name, source = unique(), write_files(tmp_path / "module", {"main.tf": ECHO, "README.md": "# Echo"})
    for label in ("1.1.0", "0.9.1"):
        gp(f"template import {name} {label}", source)
        gp(f"create {name} {name} --version {label}")
    assert gp(f"template default {name}").out.strip() == "1.1.0"
    assert "0.9.1 (named)" in gp(f"template default {name} 0.9.1").out
    assert gp(f"template default {name} --highest").out.strip() == "1.1.0"
    assert "# Echo" in gp(f"template readme {name}").out

    assert f"{name}/{name}@0.9.1" in gp(f"show {name}/{name}", code=2).err
    assert gp.json(f"show {name}/{name}@0.9.1")["version"] == "0.9.1"
    referrer = gp.json(f"edit {name}/{name}@0.9.1 --reference text={name}/{name}@1.1.0.text")
    assert referrer["references"]["text"]["resource"] == gp.json(f"show {name}/{name}@1.1.0")["id"]

    with GitServer(tmp_path / "git") as server:
        assert "no repository" in gp(f"template watch {name} http://{server.host}/late.git", code=1).out
        server.repository("late").commit({})
        assert "failed" not in gp(f"template check {name}").out
        gp(f"template unwatch {name}")
    gp(f"template check {name}", code=7)
