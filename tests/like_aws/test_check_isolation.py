"""A check against the built runner, which the buildspec's commands start as root.

It tries only files and processes of its own test's container.
"""

import os
import sys
from pathlib import Path

import pytest

from checks.bench import check
from groundplan.adapters.tools.hashes import SHA256
from groundplan.wire import jobs
from groundplan_runner.isolation import CHECK_UID
from like_aws import containers
from runner.conftest import moto_cloud  # noqa: F401
from runner.stand_in import Platform

pytestmark = pytest.mark.long

TFLINT = "tflint=0.62.1"
DENY = jobs.PolicySource(name="deny", rego="package groundplan\ndeny if count(input.checks) > 0")
# Each line prints what it achieved. The last three show that the attempts can be seen to succeed.
ATTEMPTS = """
attempt() {{ if (eval "$2") >/dev/null 2>&1; then echo "$1"; fi; }}
runner=$PPID
attempt "entered the task's folder" 'cd {tmp}/groundplan-task-*'
attempt "read the bundle" 'cat {tmp}/groundplan-bundle-*/bundle.tar.gz'
attempt "moved the bundle" 'mv {tmp}/groundplan-bundle-* {tmp}/moved'
attempt "found the working folder" 'ls -d {tmp}/groundplan-run-*'
attempt "can write a program" 'find {root}/runner {root}/cache -writable | grep .'
attempt "read the runner's environment" 'cat /proc/$runner/environ'
attempt "opened the runner's memory" ': < /proc/$runner/mem'
attempt "listed the runner's files" 'ls /proc/$runner/fd'
attempt "may signal the runner" 'kill -0 $runner'
attempt "entered the agent's folder" 'ls {root}/codebuild/output'
attempt "can gain privileges" 'grep "NoNewPrivs:.0" /proc/self/status'
attempt "found the runner" 'grep -a groundplan_runner /proc/$runner/cmdline'
attempt "found the folders" 'ls -d {tmp}/groundplan-task-* {tmp}/groundplan-bundle-*'
attempt "ran its tool" 'tflint --version'
grep Uid: /proc/self/status
"""
HARMLESS = ["found the runner", "found the folders", "ran its tool", "Uid:" + f"\t{CHECK_UID}" * 4]


class Build(Platform):
    def __init__(self, cloud, folder, bundle):
        super().__init__(cloud, folder)
        self.bundle, self.tmp = bundle, containers.shared_tmp()
        self.root = self.tmp / "job/build"

    def start_job(self):
        variables = {"GROUNDPLAN_API_URL": self.url, "GROUNDPLAN_JOB": "job", "TMPDIR": str(self.tmp)}
        variables |= {"GROUNDPLAN_CLAIM_CODE": "code-91d7", "GROUNDPLAN_PROVIDER_CACHE": "1"}
        variables |= {name: os.environ[name] for name in ("SSL_CERT_FILE",) if name in os.environ}
        self.process = containers.start_build(self.tmp / "job", self.bundle, variables, sys.__stderr__)


@pytest.fixture(scope="module")
def build(moto_cloud, built, tmp_path_factory):  # noqa: F811
    with (
        pytest.MonkeyPatch.context() as patch,
        Build(moto_cloud, tmp_path_factory.mktemp("checks"), built / "runner.zip") as running,
    ):
        patch.setenv("AWS_ENDPOINT_URL", moto_cloud.url)
        yield running


def test_a_check_reaches_nothing_of_the_job(build):
    build.module('resource "terraform_data" "this" {}')
    checks = [
        check(ATTEMPTS.format(tmp=build.tmp, root=build.root), tools=[TFLINT]),
        check("setsid sleep 60 >/dev/null 2>&1 & echo $!"),
        check("tflint --format=sarif", tools=[TFLINT]),
    ]
    report = build.plan(checks=checks, policies=[DENY])
    assert report.error is None, report.error
    attempts, detached, linted = report.planned.checks
    assert attempts.output.splitlines() == HARMLESS
    assert not Path("/proc", detached.output).exists()
    assert [one.rule for one in linted.findings] == ["terraform_required_version"]
    assert report.planned.policies[0].messages == ["The policy gives no reason."]
    assert not list(build.tmp.glob("groundplan-check-*"))
    assert build.apply().error is None
    build.wait_until(lambda: f"tools/{SHA256['tflint-0.62.1-linux-64']}" in build.artifacts)


def test_a_module_cannot_change_a_checks_tool(build):
    notes = build.tmp / "notes"
    look = f"(id -un; ls {build.root}/cache/pinned/*/bin; find {build.root}/cache -writable) > {notes}; true"
    build.module(
        f'resource "terraform_data" "look" {{\n  provisioner "local-exec" {{ command = "{look}" }}\n}}'
    )
    build.provision(checks=[check("true", tools=[TFLINT])])
    assert notes.read_text().split() == ["nobody", "tflint"]
