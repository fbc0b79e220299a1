import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from groundplan.client.models import VariableRules
from groundplan_cli.demo.scenes import NEXT
from groundplan_cli.rules import read_rules_file
from support.platform import LocalPlatform, eventually

EXAMPLES = Path(__file__).parents[2] / "examples" / "templates"
PROGRAM = [sys.executable, "-m", "groundplan_cli"]


def processes_on(folder):
    found = psutil.process_iter(["cmdline", "cwd"])
    return [each for each in found if str(folder) in f"{each.info['cmdline']} {each.info['cwd']}"]


@pytest.mark.long
def test_the_demo_builds_its_estate_after_a_kill_its_advice_works_and_its_dump_fills_another(
    offline, tmp_path, monkeypatch
):
    home = tmp_path / "home"
    with subprocess.Popen([*PROGRAM, "demo"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as killed:
        assert any(b"Created the template account" in line for line in killed.stdout)
        assert processes_on(home)
        killed.kill()
    eventually(lambda: not processes_on(home), "the killed demo's platform to stop")

    demo = subprocess.run([*PROGRAM, "demo"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "Imported vpc 1.0.0" in demo.stdout and "Imported application 1.0.0" in demo.stdout
    assert "+ aws_vpc.this" in demo.stdout and "+ aws_s3_bucket.files" in demo.stdout
    assert "Cost: about $0.40 a month (+$0.40)" in demo.stdout and "about $0.80 a month" in demo.stdout
    assert "Requested by developer, approved by admin" in demo.stdout
    assert re.search(r"subnet-\w+ +10\.0\.0\.0/20 +CostCenter=4711", demo.stdout)
    assert re.search(r"sg-\w+ +staging-checkout-worker +in vpc-", demo.stdout)
    assert processes_on(home) == []

    data = re.search(r" up --data (\S+)", demo.stdout)[1]
    with subprocess.Popen([*PROGRAM, "up", "--data", data], stdout=subprocess.PIPE) as up:
        try:
            assert any(b"is ready" in line for line in up.stdout)
            assert set(json.loads(Path(data, "connection.json").read_text())) == {"url", "token", "cloud_url"}
            assert "already running" in offline("up --data", data, code=1).err
            # The two that plan again would double this test's time.
            for command in (line for line, _ in NEXT if not line.startswith(("dry-run", "update"))):
                offline(command)
            assert {"dry_run", "update"} <= set(offline.json("show main")["allowed_actions"])
            assert re.search(r"vpc/main +provisioned +stale", offline("tree").out)
            offline("dump --to", tmp_path / "dump")
        finally:
            up.send_signal(signal.SIGINT)
    assert up.returncode == 0

    with LocalPlatform(tmp_path / "empty") as empty:
        monkeypatch.setenv("GROUNDPLAN_URL", empty.url)
        monkeypatch.setenv("GROUNDPLAN_TOKEN", empty.token)
        offline("apply --yes -f", tmp_path / "dump")
        assert offline("dump").out == (tmp_path / "dump/groundplan.yaml").read_text()


@pytest.mark.parametrize("example", sorted(path.parent.name for path in EXAMPLES.glob("*/main.tf")))
def test_an_example_describes_all_it_asks_and_its_rules_fit(offline, example):
    module = offline.json("template inspect", EXAMPLES / example)
    assert all(each["description"] for each in [*module["variables"].values(), *module["outputs"].values()])
    rules = read_rules_file(EXAMPLES / example / "rules.yaml")
    assert {*rules["variables"], *rules["expose"]} <= set(module["variables"])
    assert all(VariableRules(**rules["variables"][name]).title for name in rules["expose"])
