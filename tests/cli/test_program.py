"""What holds for every command, with no platform."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.wire.plan_text import harmless
from groundplan_cli.exits import ExitCode
from groundplan_cli.registry import SECTIONS

ROOT = Path(__file__).parents[2]
COMMANDS = [name for rows in SECTIONS.values() for name, *_ in rows]


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )


def test_help_loads_no_command_and_no_heavy_library():
    ran = python("import sys; from groundplan_cli.main import run; run(['--help']); print(*sys.modules)")
    loaded = set(ran.stdout.splitlines()[-1].split())
    assert "provision" in ran.stdout and "typer" in loaded
    assert not loaded & {"pydantic", "httpx2", "rich", "boto3", "groundplan", "groundplan_cli.commands"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_takes_json(offline, command):
    shown = offline(f"{command} --help").out
    verbs = [line.split()[0] for line in shown.partition("Commands:\n")[2].splitlines() if line[2] != " "]
    for page in [offline(f"{command} {verb} --help").out for verb in verbs] or [shown]:
        assert "--json" in page


def test_the_manual_lists_every_exit_code():
    manual = (ROOT / "docs/cli.md").read_text()
    assert [code for code in ExitCode if f"| {code.value} |" not in manual] == []


def test_a_mistyped_command_gets_a_suggestion(offline):
    assert "Did you mean 'provision'" in offline("provison x", code=2).err


def test_without_a_platform_the_error_says_how_to_get_one(offline):
    assert "groundplan up" in offline("list", code=8).err
    assert offline.json("list", code=8)["code"] == "not_configured"


@pytest.mark.parametrize(("command", "extra"), [("up", "local"), ("demo", "local"), ("deploy", "deploy")])
def test_the_plain_install_names_the_extra_that_a_command_needs(command, extra):
    absent = "sys.modules.update(dict.fromkeys(['boto3', 'botocore', 'moto', 'aws_cdk']))"
    ran = python(f"import sys; {absent}; from groundplan_cli.main import run; sys.exit(run(['{command}']))")
    assert ran.returncode == 1
    assert f"[{extra}]" in ran.stderr and "Traceback" not in ran.stderr


def test_the_shell_completes_commands_verbs_and_options(offline, monkeypatch):
    def complete(words):
        monkeypatch.setenv("_GROUNDPLAN_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", f"groundplan {words}")
        monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
        return offline("").out.split()

    assert complete("prov") == ["provision"]
    assert complete("template ins") == ["inspect"]
    assert complete("create --var-") == ["--var-file"]
    assert complete("show some") == []


def test_inspect_prints_variables_as_a_version_holds_them(offline, tmp_path):
    (tmp_path / "main.tf").write_text(
        'variable "b" { type = number }\nvariable "a" {\n default = "hunter2"\n sensitive = true\n}\n'
        'output "o" { value = 1 }\n'
    )
    shown = offline.json("template inspect", tmp_path)
    assert list(shown["variables"]) == ["b", "a"]
    assert shown["variables"]["b"].items() >= {"type": "number", "required": True, "frozen": False}.items()
    assert shown["outputs"] == {"o": {"description": "", "sensitive": False}}
    assert "hunter2" not in json.dumps(shown) + offline("template inspect", tmp_path).text


def test_inspect_names_the_file_and_line_of_a_syntax_error(offline, tmp_path):
    (tmp_path / "main.tf").write_text('\n\nvariable "a" {{\n')
    error = offline("template inspect", tmp_path, code=2).err
    assert "main.tf" in error and "3" in error.partition("main.tf")[2][:10]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters(max_codepoint=0x2100)))
def test_no_text_keeps_a_control_character_or_spans_lines(text):
    shown = harmless(text)
    assert not [each for each in shown if each < " " or "\x7f" <= each <= "\x9f" or each == "\u202e"]
    assert len(shown.splitlines()) <= 1
    assert shown == text or not text.isprintable()
