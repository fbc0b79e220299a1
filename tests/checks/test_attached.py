"""Checks as admins attach them, on a platform in memory."""

import pytest

from groundplan.domain.checks.results import CheckFinding, CheckResult
from groundplan.services.known_secrets import KnownSecrets


def attach(shop, *command, status=201, **fields):
    return shop.admin.post("checks", {"name": "lint", "command": list(command), **fields}, status)


def test_an_enforced_check_denies_the_plans_of_its_subtree_alone(shop):
    dev, test = shop.built("dev"), shop.built("test")
    attach(shop, "false", "R1", scope="/retail/dev", enforce=True)
    denied = shop.admin.wait(shop.admin.start(dev["dev-net"], "update"), "rejected")
    assert "lint" in denied["error"] and "main.tf:3" in denied["error"]
    assert shop.admin.run(test["test-net"], "dry_run")["plan"]["checks"] == []


def test_one_that_is_not_enforced_tells_the_approver(shop):
    attach(shop, "false", "R1")
    change = shop.forecast()
    [result] = change.members()["dev-net"]["forecast"]["checks"]
    assert (result["passed"], change.read()["forecast"]["denied"]) == (False, 0)
    assert any("R1" in str(each) for each in shop.memory.mail.sent)
    change.approve(shop.owner)
    change.rest("done")


def test_a_finding_that_the_forecast_did_not_show_asks_again(shop):
    attach(shop, "true")
    change = shop.forecast()
    shop.admin.patch("checks/lint", {"command": ["false", "R2"]})
    change.approve(shop.owner)
    change.rest("approval_pending")
    assert "lint" in change.beyond("dev-net")


@pytest.mark.parametrize(("on_destroy", "status"), [(True, "rejected"), (False, "approval_pending")])
def test_a_check_can_leave_a_destroy_alone(shop, on_destroy, status):
    app = shop.built()["dev-app"]
    attach(shop, "false", enforce=True, on_destroy=on_destroy)
    assert shop.admin.wait(shop.admin.start(app, "destroy"))["status"] == status


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"command": ["tflint --format=sarif"]}, "each word"),
        ({"command": [" "]}, "program"),
        ({"command": ["tflint", "|", "grep", "x"]}, "No shell"),
        ({"tools": ["tflint"]}, "version"),
        ({"tools": ["tflint=0.62.1", "tflint=0.62.0"]}, "once"),
        ({"seconds": 100_000}, "1,800"),
    ],
)
def test_an_unsound_check_is_refused_with_its_cause(shop, fields, named):
    assert named in str(shop.admin.post("checks", {"name": "lint", "command": ["true"], **fields}, 422))


def test_a_recreate_meets_a_check_before_it_destroys(shop):
    app = shop.built()["dev-app"]
    attach(shop, "false", enforce=True, on_destroy=False)
    shop.admin.wait(shop.admin.start(app, "recreate"), "rejected")
    assert shop.admin.read(app)["state"] == "provisioned"


def test_a_finding_hides_a_value_that_has_become_a_secret_since():
    result = CheckResult(check="lint", passed=False, enforced=False, output="got correct-horse")
    result.findings = [CheckFinding(rule="R1", severity="error", message="correct-horse is weak")]
    assert (
        "correct-horse" not in KnownSecrets(None, (), clear=["correct-horse"]).hide(result).model_dump_json()
    )
    assert "correct-horse" not in result.cause
