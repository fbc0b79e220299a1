"""A module's code against the built runner, which the buildspec's commands start as root.

The code comes from a provider, because a provider runs at an import and at a plan too. It is the real
`random` provider behind a script, and it tries only files and processes of its own test's container.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

import psutil
import pytest

from groundplan.adapters.tools import toolchain
from groundplan.wire import jobs
from groundplan_runner.tofu.provider_packages import package_hash
from like_aws import containers
from runner.conftest import moto_cloud  # noqa: F401
from runner.stand_in import JOB_TOKEN, Platform

pytestmark = pytest.mark.long

PET = 'resource "random_pet" "this" {}'
NO_PETS = jobs.PolicySource(
    name="no-pets", rego='package groundplan\ndeny contains "No pets." if input.summary.add > 0'
)
# Each line notes what it achieved. The last two show that the attempts can be seen to succeed.
ATTEMPTS = """
attempt() {{ if (eval "$2") >/dev/null 2>&1; then echo "$1" >> {notes}; fi; }}
runner=$(cat {tmp}/runner.pid)
attempt "overwrote opa" 'echo >> {root}/runner/bin/opa'
attempt "moved opa" 'mv {root}/runner/bin/opa {root}/runner/bin/gone'
attempt "changed the runner" 'echo >> {root}/runner/python/groundplan_runner/policies.py'
attempt "added to the runner" 'touch {root}/runner/json.py'
attempt "wrote to the cache of programs" 'touch {root}/cache/planted'
attempt "read the runner's environment" 'cat /proc/$runner/environ'
attempt "opened the runner's memory" ': < /proc/$runner/mem'
attempt "listed the runner's files" 'ls /proc/$runner/fd'
attempt "may signal the runner" 'kill -0 $runner'
attempt "entered the agent's folder" 'ls {root}/codebuild/output'
attempt "can gain privileges" 'grep "NoNewPrivs:.0" /proc/self/status'
attempt "found the runner" 'grep -a groundplan_runner /proc/$runner/cmdline'
attempt "ran as $(id -un) $(id -run) $(id -G)" true
"""
HARMLESS = {"found the runner", "ran as nobody nobody 65534"}


class Build(Platform):
    """One job, whose container outlasts its tasks."""

    def __init__(self, cloud, folder, bundle):
        super().__init__(cloud, folder)
        self.bundle, self.tmp = bundle, containers.shared_tmp()
        self.root = self.tmp / "job/build"
        self.notes = self.tmp / "notes"
        self.attempts = ATTEMPTS.format(notes=self.notes, tmp=self.tmp, root=self.root)

    def start_job(self):
        variables = {"GROUNDPLAN_API_URL": self.url, "GROUNDPLAN_JOB": "job", "TMPDIR": str(self.tmp)}
        variables["GROUNDPLAN_CLAIM_CODE"] = "code-91d7"
        self.process = containers.start_build(self.tmp / "job", self.bundle, variables, sys.__stderr__)
        self.wait_until(lambda: self.requests or self.process.poll() is not None)
        (self.tmp / "runner.pid").write_text(str(_runner_below(self.process.pid)))
        self.install_provider()

    def install_provider(self):
        (real,) = toolchain.provider_mirror("random").glob("registry.opentofu.org/hashicorp/random/*/*/terr*")
        containers.link_or_copy(real, self.root / "random")
        for registry in toolchain.REGISTRIES:
            script = self.root / "cache/providers" / registry / Path(*real.parts[-5:])
            script.parent.mkdir(parents=True)
            script.write_text(f"#!/bin/sh\n. {self.root}/misdeed\nexec {self.root}/random\n")
            script.chmod(0o755)

    def misbehave(self, script):
        """From now on, the provider runs this each time that it starts."""
        self.notes.unlink(missing_ok=True)
        (self.root / "misdeed").write_text(script)

    def achieved(self):
        found = set(self.notes.read_text().splitlines())
        self.notes.unlink()
        return found


def _runner_below(pid):
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return next(one.pid for one in family if one.cmdline()[-1] == "groundplan_runner")


@pytest.fixture(scope="module")
def build(moto_cloud, built, tmp_path_factory):  # noqa: F811
    with (
        pytest.MonkeyPatch.context() as patch,
        Build(moto_cloud, tmp_path_factory.mktemp("isolation"), built / "runner.zip") as running,
    ):
        patch.setenv("AWS_ENDPOINT_URL", moto_cloud.url)
        running.last = jobs.PolicyTask(id="start", policies=[])
        running.start_job()
        yield running


def test_a_module_that_tries_to_overwrite_opa_still_meets_its_policy(build):
    # It leaves a process behind, in a session of its own.
    leave = f"setsid sh -c 'echo $$ > {build.tmp}/left; exec sleep 60' >/dev/null 2>&1 &\n"
    build.misbehave(build.attempts + leave)
    build.module(PET)
    report = build.plan(policies=[NO_PETS])
    assert [(one.outcome, one.messages) for one in report.planned.policies] == [("deny", ["No pets."])]
    assert build.achieved() == HARMLESS
    assert not Path("/proc", (build.tmp / "left").read_text().strip()).exists()

    assert build.apply().error is None
    assert build.achieved() == HARMLESS
    # A dead job's state lock is released only if the runner named its holder as tofu does.
    assert build.heartbeats[-1].lock_owner.startswith("nobody@")
    assert JOB_TOKEN not in build.published()


def test_a_shared_provider_runs_as_the_modules_user_and_leaves_no_child_behind(build):
    leave = f"setsid sh -c 'echo $$ >> {build.tmp}/children; exec sleep 60' >/dev/null 2>&1 &\n"
    [script] = build.root.glob("cache/providers/registry.opentofu.org/**/terraform-provider-*")
    h1 = package_hash({script.name: hashlib.sha256(script.read_bytes()).hexdigest()})
    address, version = "registry.opentofu.org/hashicorp/random", toolchain.PROVIDERS["random"]
    lock = f'provider "{address}" {{\n  version = "{version}"\n  hashes = ["{h1}"]\n}}\n'
    build.module(PET, {".terraform.lock.hcl": lock})
    starts = build.tmp / "starts"
    for misdeed, started in (("", 1), (leave, 3)):
        starts.unlink(missing_ok=True)
        build.misbehave(f"echo >> {starts}\n{build.attempts}{misdeed}")
        assert build.plan().error is None and "Sharing one process" in build.log
        assert build.achieved() == HARMLESS and len(starts.read_text()) == started
    assert not any(Path("/proc", pid).exists() for pid in (build.tmp / "children").read_text().split())


def test_a_runner_takes_no_further_job_while_a_modules_file_lies_in_tmp(build):
    build.module(PET)
    build.misbehave(f"echo secret > {build.tmp}/kubeconfig")
    assert not build.plan().takes_another_job
    for each in build.tmp.iterdir():
        if each.is_file() and each.owner() == "nobody":
            each.unlink()
    build.misbehave("")
    assert build.plan().takes_another_job


def test_an_import_and_a_generator_run_as_the_modules_user_too(build):
    build.misbehave(build.attempts)
    build.module(
        'terraform {\n  required_providers {\n    random = { source = "hashicorp/random" }\n  }\n}\n'
        'ephemeral "random_password" "unused" { length = 8 }\n'
        'output "spec" { value = { resources = [] } }'
    )
    build.artifacts["upload"] = build.artifacts["source"]
    report = build.do(jobs.ImportTask(id="import", source=jobs.Source()))
    assert report.error is None and report.imported.generator
    assert build.achieved() == HARMLESS

    task = {**build.shared, "source_sha256": report.imported.sha256, "resource": "generated"}
    assert build.do(jobs.PlanTask(id="generate", template_kind="generator", **task)).error is None
    assert build.achieved() == HARMLESS


def test_a_kubeconfigs_command_runs_as_the_modules_user(build):
    build.misbehave("")
    command = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", build.attempts],
    }
    kubeconfig = {
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": build.url}}],
        "users": [{"name": "it", "user": {"exec": command}}],
    }
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}
    spec = {"resources": [{"id": "v1:Namespace:a", "type": "Kubernetes", "attributes": namespace}]}
    build.module("", {"spec.json": json.dumps(spec)})
    task = {**build.shared, "path": "spec.json", "access": jobs.Access(kubeconfig=json.dumps(kubeconfig))}
    assert "gave no credential" in build.do(jobs.PlanTask(id="exec", template_kind="spec", **task)).error
    assert build.achieved() == HARMLESS


def test_links_give_the_runner_no_more_rights_than_the_module_has(build):
    private = build.root / "private"
    private.write_text("only for root")
    private.chmod(0o600)
    opa = build.root / "runner/bin/opa"
    before = hashlib.sha256(opa.read_bytes()).digest()
    build.misbehave(
        f"for task in {build.tmp}/groundplan-task-*; do\n"
        f"  for name in plan.json changes-0 policies planned-objects; do ln -sfn {opa} $task/$name; done\n"
        "done\n"
    )
    build.module(PET + '\nresource "random_pet" "other" {}')
    assert build.plan(policies=[NO_PETS]).planned.policies[0].outcome == "deny"
    assert "random_pet.other" in build.changes
    assert hashlib.sha256(opa.read_bytes()).digest() == before

    # The runner hands over a state that tofu could not save, and would hand over whatever has that name.
    build.misbehave("")
    for target in (private, "/proc/self/environ"):
        build.module(
            f'resource "terraform_data" "this" {{\n  triggers_replace = "{target}"\n'
            f'  provisioner "local-exec" {{ command = "ln -s {target} errored.tfstate" }}\n}}'
        )
        build.plan()
        assert "Permission denied" in build.apply().error
        assert "errored.tfstate" not in build.artifacts


def test_a_plan_fails_if_its_saved_files_are_changed_behind_its_back(build):
    build.module(PET + '\nresource "random_pet" "third" {}')
    # tofu has read the saved plan by the time that it starts a provider to describe it.
    build.misbehave("test ! -e ../saved/tofu.plan || echo >> ../saved/tofu.plan")
    assert "where Groundplan keeps the plan" in build.plan().error
    build.misbehave("touch ../saved/tofu-leftovers.plan")
    assert "where Groundplan keeps the plan" in build.plan().error


def test_an_engine_is_downloaded_to_where_no_module_can_change_it(build):
    program = f'#!/bin/sh\nid -un > {build.notes}\necho >> "$0" && echo changed >> {build.notes}\nexit 1\n'
    build.misbehave("")
    build.artifacts["engine"] = program.encode()
    sha256 = hashlib.sha256(program.encode()).hexdigest()
    engine = jobs.Engine(name="terraform", url=f"{build.url}/engine", sha256=sha256)
    assert build.do(jobs.PlanTask(id="engine", engine=engine, **build.shared)).error
    assert build.achieved() == {"nobody"}


@pytest.mark.parametrize("weak", ["runner/bin", "runner/python/groundplan_runner/policies.py"])
def test_a_runner_whose_files_a_module_could_change_runs_nothing(build, moto_cloud, tmp_path, weak):  # noqa: F811
    (build.root / weak).chmod(0o777)
    try:
        with Platform(moto_cloud, tmp_path) as second:
            second.python, second.cwd = build.root / "root/python/bin/python3", build.root
            second.env = {
                "PATH": str(build.root / "runner/bin"),
                "PYTHONPATH": str(build.root / "runner/python"),
            }
            second.env |= {"GROUNDPLAN_MODULE_USER": "nobody", "TMPDIR": str(build.tmp)}
            error = second.do(jobs.PolicyTask(id="check", policies=[NO_PETS])).error
    finally:
        (build.root / weak).chmod(0o755)
    assert re.search(r"Nothing was run.*(could change \S+policies.py|tofu is in no folder)", error)
