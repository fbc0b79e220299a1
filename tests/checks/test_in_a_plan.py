"""Checks in a real runner's plan."""

from checks.bench import check, printing, report, result
from groundplan.wire import jobs
from runner.conftest import moto_cloud, stand_in  # noqa: F401

SECRET = "correct-horse-battery"
MODULE = 'variable "password" {}\nresource "terraform_data" "this" { input = var.password }\n'
NO_FINDINGS = jobs.PolicySource(
    name="no-findings",
    rego="package groundplan\ndeny contains finding.rule if some finding in input.checks[_].findings",
)


def test_checks_see_no_secret_and_policies_see_their_results(stand_in, tmp_path):  # noqa: F811
    stand_in.module(MODULE)
    checks = [
        check('ls -A; grep -o terraform_data.this "$GROUNDPLAN_PLAN" | head -1; rm main.tf'),
        check(f"! grep -rl {SECRET} {tmp_path}/job-*"),
        check(printing(report(result("warning")))),
    ]
    secret = {"variables": {"password": SECRET}, "sensitive": ["password"]}
    planned = stand_in.plan(checks=checks, policies=[NO_FINDINGS], **secret).planned
    assert [(one.passed, one.output) for one in planned.checks] == [
        (True, "main.tf\nterraform_data.this"),
        (True, ""),
        (True, ""),
    ]
    assert planned.policies[0].messages == ["R1"]
    assert stand_in.apply().applied.object_count == 1
