"""The example policy with a budget, judged by the real opa on a platform in memory."""

import json
import subprocess
from pathlib import Path

import pytest

from groundplan.adapters.tools import toolchain
from groundplan.domain.runs.plans import PolicyResult
from support.forecasts import Change, entry
from support.memory import runner

BUDGET = Path(__file__).parents[2] / "examples" / "policies" / "budget.rego"
pytestmark = pytest.mark.slow


def judged(task, context):
    results = []
    for policy in task.policies:
        command = [toolchain.executable("opa"), "eval", "-I", "-f", "raw", "-d", BUDGET, "data.groundplan"]
        document = json.dumps(context | {"scope": policy.scope and policy.scope.model_dump()})
        said = json.loads(
            subprocess.run(command, input=document.encode(), capture_output=True, check=True).stdout
        )
        outcome = "deny" if said["deny"] else "warn" if said["warn"] else "pass"
        results.append(
            PolicyResult(policy=policy.name, outcome=outcome, messages=said["deny"] or said["warn"])
        )
    return results


@pytest.fixture
def priced(shop, monkeypatch):
    monkeypatch.setattr(runner, "_judged", judged)
    shop.memory.disk_prices = {"small": 10.0, "large": 300.0, "huge": 600.0}
    return shop


def attach(shop):
    shop.admin.post("policies", {"name": "budget", "rego": BUDGET.read_text(), "scope": "/retail"})


def side_by_side(memory):
    """Every job has its task before any reports."""
    memory.settle()
    while memory.jobs:
        for has_task in (False, True):
            for job in [each for each in memory.jobs if (each.task is not None) == has_task]:
                job.step()
        memory.settle()


def test_two_plans_at_once_do_not_both_pass(priced):
    apps = [priced.built(stage)[f"{stage}-app"] for stage in ("dev", "test")]
    attach(priced)
    priced.require(priced.team, required=False)
    priced.memory.hold_jobs = True
    for app in apps:
        priced.developer.edit(app, variables={"size": "large"})
        priced.developer.start(app, "update")
    side_by_side(priced.memory)
    assert priced.admin.get("costs")["monthly"] == 350


def test_a_forecast_counts_its_own_members_but_not_the_denied_ones(priced):
    priced.built()
    attach(priced)
    priced.memory.hold_jobs = True
    sizes = {"a": "large", "b": "large", "c": "huge", "d": "small"}
    entries = [
        entry(name, "network", "/retail/dev", variables={"size": size}) for name, size in sizes.items()
    ]
    batch = priced.developer.post("batches", {"action": "apply", "resources": entries, "forecast": True}, 202)
    side_by_side(priced.memory)
    members = Change.at(priced.developer, batch["id"]).members()
    outcomes = {name: each["forecast"]["policies"][0]["outcome"] for name, each in members.items()}
    assert outcomes == {"a": "pass", "b": "deny", "c": "deny", "d": "pass"}


def test_a_recreate_that_adds_nothing_passes_in_an_environment_that_is_over_its_budget(priced):
    app = priced.built(size="huge")["dev-app"]
    attach(priced)
    run = priced.admin.plan(app, "recreate")
    priced.owner.approve(run)
    priced.owner.approve(priced.admin.wait(run, "approval_pending"))
    assert priced.admin.read(app)["state"] == "provisioned"
