import json
import threading
from pathlib import Path

import psutil
import pytest

from checks.bench import PLAN, check, printing, report, result
from groundplan.domain.checks.results import RESULT_BYTES
from groundplan_runner.context import Cancelled

SECRET = "correct-horse-battery"


@pytest.mark.parametrize(
    ("script", "passed", "count", "output"),
    [
        ("echo Fine.", True, 0, "Fine."),
        ("echo Bad.; echo Why. >&2; exit 3", False, 0, "Bad.\nWhy.\nIt ended with exit code 3."),
        (printing(report()), True, 0, ""),
        (printing(report()) + "; exit 1", False, 0, "It ended with exit code 1."),
        (printing(report(result("warning"))), True, 1, ""),
        (printing(report(result("warning"))) + "; exit 2", False, 1, ""),
        (printing(report(result("error"))) + "; echo Noise. >&2", False, 1, ""),
        (r"printf '\357\273\277'; " + printing(report(result("error"))), False, 1, ""),
        (printing(report(result("error"))) + ' > "$GROUNDPLAN_SARIF"; echo A table.', False, 1, ""),
    ],
)
def test_a_check_passes_if_it_exits_with_0_and_finds_no_error(bench, script, passed, count, output):
    [found] = bench.run(check(script))
    assert (found.passed, found.broke, found.finding_count, found.output) == (passed, False, count, output)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (check("", command=["no-such-program"]), "could not be started"),
        (check("", command=["a\0b"]), "Could not start"),
        (check("kill -9 $$"), "ended by signal 9"),
        (check("echo Begun.; sleep 600", seconds=1), "Begun.\nIt was stopped at its time limit of 1 s."),
        (check(printing(report(result())) + " | head -c 99"), "damaged or incomplete"),
        (check('echo Hello. > "$GROUNDPLAN_SARIF"'), "is not SARIF"),
        (check('mkfifo "$GROUNDPLAN_SARIF"'), "not a plain file"),
        (check('ln -s "$GROUNDPLAN_PLAN" "$GROUNDPLAN_SARIF"'), "not a plain file"),
        (check("head -c 34000000 /dev/zero"), "larger than the limit of 32 MB"),
        (check("", command=["dd", "if=/dev/zero", "of=big", "count=1", "seek=5000000"]), "ended by signal"),
        (check("true", tools=["=tflint=1"]), "is not a pinned tool"),
    ],
)
def test_a_broken_check_says_why_and_the_next_one_runs(bench, broken, cause):
    first, second = bench.run(broken, check("true"))
    assert first.broke and first.denies and cause in first.output
    assert "Check it: broke." in bench.log
    assert second.passed


def test_only_an_enforced_check_denies(bench):
    assert [one.denies for one in bench.run(check("false"), check("false", enforce=False))] == [True, False]


def test_each_check_has_its_own_source_plan_and_home(bench):
    bench.module("root", {"app/main.tf": "app"})
    look = 'cat main.tf ../main.tf "$GROUNDPLAN_PLAN"; ls -A "$HOME"; echo; pwd'
    spoil = 'echo x | tee main.tf ../main.tf "$GROUNDPLAN_PLAN" "$HOME/.rc" > /dev/null'
    for one in bench.run(check(f"{look}; {spoil}"), check(look), path="app"):
        seen, folder = one.output.splitlines()
        assert seen == f"approot{json.dumps(PLAN)}"
        assert not Path(folder).parents[1].exists()


def test_a_specs_check_runs_beside_its_file(bench):
    bench.module("", {"app/spec.json": "{}"})
    assert bench.run(check("ls"), path="app/spec.json", template_kind="spec")[0].output == "spec.json"


def test_a_check_inherits_no_credential(bench, monkeypatch):
    for name in ("AWS_SECRET_ACCESS_KEY", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "HTTPS_PROXY"):
        monkeypatch.setenv(name, "inherited")
    [found] = bench.run(check("! env | grep inherited"))
    assert found.passed


def test_secrets_are_masked_before_anything_is_cut(bench):
    bench.secrets.append(SECRET)
    leak = result(ruleId=SECRET, uri=f"{SECRET}.tf", text="x" * 390 + SECRET)
    coloured = rf"printf '{SECRET[:9]}\033[1m{SECRET[9:]}'; printf %1490s"
    found = bench.run(check(printing(report(leak))), check(coloured + " ."), check(f"echo {SECRET} >&2"))
    shown = bench.log + "".join(one.model_dump_json() for one in found)
    assert "correct" not in shown and "battery" not in shown
    assert "error *** ***.tf:3: " in bench.log


def test_a_result_keeps_the_worst_findings_and_stays_small(bench):
    notes = [result("note", text="\ud800\0" + "😀" * 500)] * 1500
    bench.module("", {"report": json.dumps(report(*notes, result("warning"), result("error")))})
    many, loud = bench.run(check("cat report"), check("yes 😀 | head -n 100000"))
    assert [one.severity for one in many.findings[:3]] == ["error", "warning", "note"]
    assert many.finding_count == 1502 and "And 502 more." in bench.log
    assert all(len(one.model_dump_json().encode()) <= RESULT_BYTES for one in (many, loud))


@pytest.mark.slow
def test_a_cancel_stops_a_check(bench, tmp_path):
    pid = tmp_path / "pid"

    def cancel():
        bench.wait_until(pid.exists)
        bench.cancel = True

    threading.Thread(target=cancel, daemon=True).start()
    with pytest.raises(Cancelled):
        bench.run(check(f"echo $$ > {pid}; exec sleep 600", seconds=600))
    assert not psutil.pid_exists(int(pid.read_text()))
