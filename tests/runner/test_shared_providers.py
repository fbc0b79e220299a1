"""A shared provider process changes nothing but the time. Most tests here run with it and without it."""

import json
import os
import re
import threading
from contextlib import closing
from functools import cache
from hashlib import sha256
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import psutil
import pytest

from groundplan.adapters.tools import toolchain
from groundplan.wire import jobs
from groundplan_runner.archives import sha256_of
from groundplan_runner.tofu.provider_packages import Locked, package_hash, verified_program
from groundplan_runner.tofu.provider_process import ProviderProcess
from groundplan_runner.tofu.shared_providers import SharedProviders, why_not_shared

SHARING = "Sharing one process of"
PET = 'resource "random_pet" "this" {}\n'
SLOW = (
    PET + 'resource "time_sleep" "slow" {\n  create_duration = "300s"\n  depends_on = [random_pet.this]\n}\n'
)


def package(name):
    return Locked(f"registry.opentofu.org/hashicorp/{name}", toolchain.PROVIDERS[name], ())


@cache
def lock_entry(name):
    """With sharing off, OpenTofu itself confirms this hash."""
    files = (toolchain.provider_mirror(name) / package(name).build).iterdir()
    h1 = package_hash({each.name: sha256_of(each) for each in files})
    address, version = package(name).address, package(name).version
    return f'provider "{address}" {{\n  version = "{version}"\n  hashes = ["{h1}"]\n}}\n'


def locked(*names):
    return {".terraform.lock.hcl": "".join(map(lock_entry, names))}


def providers_of(stand_in):
    below = psutil.Process(stand_in.process.pid).children(recursive=True)
    return [each for each in below if each.name().startswith("terraform-provi")]


@pytest.fixture(params=[True, False], ids=["shared", "not shared"])
def sharing(request, stand_in):
    stand_in.shared["share_providers"] = request.param
    return request.param


def start_slow_apply(stand_in, sharing):
    stand_in.module(SLOW, locked("random", "time"))
    stand_in.plan()
    stand_in.start_apply()
    stand_in.wait_until(lambda: "time_sleep.slow: Creating" in stand_in.log)
    assert (SHARING in stand_in.log) == sharing


def test_no_provider_outlives_its_task_and_a_later_job_can_apply_either_way(stand_in, sharing):
    stand_in.module(PET, locked("random"))
    assert stand_in.plan().planned.summary.add == 1
    assert (SHARING in stand_in.log) == sharing and not providers_of(stand_in)
    stand_in.end_job()
    assert stand_in.apply(share_providers=not sharing).applied.object_count == 1
    assert (SHARING in stand_in.log) != sharing and not providers_of(stand_in)


def test_a_cancel_saves_what_was_made_and_frees_the_lock(stand_in, sharing):
    start_slow_apply(stand_in, sharing)
    stand_in.cancel = True
    report = stand_in.report()
    assert report.cancelled and report.applied.object_count == 1
    assert [each.address for each in report.applied.orphans] == ["time_sleep.slow"]
    assert stand_in.state_files() == [stand_in.key] and not providers_of(stand_in)


def test_a_providers_crash_names_the_object_that_it_was_making(stand_in, sharing):
    start_slow_apply(stand_in, sharing)
    [crashing] = (each for each in providers_of(stand_in) if "-time_" in each.cmdline()[0])
    crashing.kill()
    report = stand_in.report()
    assert "Plugin did not respond" in report.error and report.applied.object_count == 1
    assert [each.address for each in report.applied.orphans] == ["time_sleep.slow"]
    assert stand_in.state_files() == [stand_in.key] and not providers_of(stand_in)


@pytest.mark.parametrize("victim", ["tofu", "runner"])
def test_a_provider_dies_with_tofu_and_with_the_runner(stand_in, victim):
    start_slow_apply(stand_in, sharing=True)
    providers = providers_of(stand_in)
    below = psutil.Process(stand_in.process.pid).children()
    (stand_in.process if victim == "runner" else next(each for each in below if each.name() == "tofu")).kill()

    def is_dead(process):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    assert len(providers) == 2
    stand_in.wait_until(lambda: all(map(is_dead, providers)))


def test_a_binary_that_the_lock_file_does_not_name_never_runs(stand_in, sharing):
    other_hash = re.sub(r"h1:....", "h1:AAAA", lock_entry("random"))
    stand_in.module(PET, {".terraform.lock.hcl": other_hash})
    assert "match any of the checksums" in " ".join(stand_in.plan().error.split())
    assert SHARING not in stand_in.log


def test_a_binary_that_was_swapped_after_the_plan_never_runs(stand_in, sharing, tmp_path):
    stand_in.module(PET, locked("random"))
    stand_in.plan()
    [installed] = tmp_path.glob(f"job-*/groundplan-bundle-*/providers/{package('random').build}")
    [name] = (each.name for each in installed.iterdir())
    installed.unlink()
    installed.mkdir()
    (installed / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (installed / name).chmod(0o755)
    report = stand_in.apply()
    assert "does not match any of the checksums" in " ".join(report.error.split())
    assert report.untouched and not (tmp_path / "ran").exists()


def test_a_change_that_keeps_a_files_size_and_time_is_noticed(tmp_path):
    h1 = package_hash({"terraform-provider-b": sha256(b"genuine").hexdigest()})
    provider = Locked("example.com/a/b", "1.0.0", (h1,))
    program = tmp_path / provider.place / "terraform-provider-b"
    program.parent.mkdir(parents=True)
    program.write_bytes(b"genuine")
    assert verified_program(provider, tmp_path) == program
    before = program.stat()
    while program.stat().st_ctime_ns == before.st_ctime_ns:
        program.write_bytes(b"swapped")
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert verified_program(provider, tmp_path) is None


def test_only_a_crash_reaches_the_log_and_a_provider_that_never_listens_is_left_to_tofu(tmp_path):
    program = tmp_path / "terraform-provider-b"
    program.write_text(
        "#!/bin/sh\necho '[DEBUG] a request'; echo 'panic: oh no' >&2; echo 'goroutine 1' >&2\n"
    )
    program.chmod(0o755)
    logged = []
    process = ProviderProcess(SimpleNamespace(log=logged.append, check_cancelled=bool), program)
    with process.running("b", tmp_path, {}):
        assert process.attachment() is None
    assert logged == ["Stack trace from the terraform-provider-b plugin:\n\npanic: oh no\ngoroutine 1\n"]


PROVISIONER = 'resource "null_resource" "a" {\n  provisioner "local-exec" { command = "tofu apply" }\n}\n'
CALLED = {
    "m/main.tf": 'provider "aws" {}',
    ".terraform/modules/modules.json": json.dumps({"Modules": [{"Dir": "m"}]}),
}


@pytest.mark.parametrize(
    ("files", "fields", "providers", "in_plan", "in_apply"),
    [
        ({"main.tf": 'provider "aws" { region = "eu-west-1" }'}, {}, ["aws", "random"], True, True),
        ({"main.tf": PROVISIONER}, {}, ["null"], True, False),
        ({"main.tf": 'provider "aws" { alias = "east" }'}, {}, ["aws"], False, False),
        ({"a.tofu.json": '{"provider": {"aws": [{}, {"alias": "east"}]}}'}, {}, ["aws"], False, False),
        (CALLED, {}, ["aws"], False, False),
        ({"main.tf": 'provider "aws" { alias = '}, {}, ["aws"], False, False),
        ({}, {}, ["aws", "external"], False, False),
        ({}, {}, ["registry.example.com/hashicorp/aws"], False, False),
        ({}, {"share_providers": False}, ["aws"], False, False),
        ({}, {"options": {"log_level": "debug"}}, ["aws"], False, False),
        ({}, {"engine": {"name": "terraform"}}, ["aws"], False, False),
        ({}, {"template_kind": "spec"}, ["aws"], False, False),
    ],
)
def test_where_a_provider_may_be_shared(tmp_path, files, fields, providers, in_plan, in_apply):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    backend = jobs.Backend(type="local", config={})
    task = {"id": "t", "source_sha256": "", "path": ".", "resource": "r", "backend": backend, "seconds": 1}
    tasks = jobs.PlanTask(**task, **fields), jobs.ApplyTask(**task, **fields, digest="")
    write_lock(tmp_path, *providers)
    assert [why_not_shared(each, tmp_path) is None for each in tasks] == [in_plan, in_apply]


def write_lock(module, *providers):
    addresses = (each if "/" in each else f"registry.opentofu.org/hashicorp/{each}" for each in providers)
    entries = (f'provider "{address}" {{\n  version = "1.0.0"\n}}\n' for address in addresses)
    (module / ".terraform.lock.hcl").write_text("".join(entries))


def test_sharing_ends_when_init_adds_a_provider_that_may_not_be_shared(tmp_path):
    (tmp_path / ".terraform.lock.hcl").write_text(lock_entry("random"))
    (tmp_path / package("random").place).parent.mkdir(parents=True)
    (tmp_path / package("random").place).symlink_to(toolchain.provider_mirror() / package("random").build)
    with closing(SharedProviders(SimpleNamespace(log=bool, check_cancelled=bool), tmp_path)) as shared:
        with shared.serving("init", {}) as env:
            assert list(json.loads(env["TF_REATTACH_PROVIDERS"])) == [package("random").address]
        added = 'provider "registry.opentofu.org/hashicorp/external" {\n  version = "1.0.0"\n}\n'
        (tmp_path / ".terraform.lock.hcl").write_text(lock_entry("random") + added)
        with shared.serving("plan", {}) as env:
            assert json.loads(env["TF_REATTACH_PROVIDERS"]) == {}


class Signatures(BaseHTTPRequestHandler):
    """Passes requests on to moto, and notes the key and the region that each was signed with."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        key, region = re.search(r"Credential=(\w+)/\d+/([\w-]+)/", self.headers["Authorization"]).groups()
        self.server.keys.add(key)
        if self.headers.get("X-Amz-Target", "").endswith("PutParameter"):
            self.server.created[json.loads(body)["Name"].rpartition("/")[2]] = key, region
        moto = HTTPConnection(self.server.moto.removeprefix("http://"))
        moto.request("POST", self.path, body, dict(self.headers))
        reply = moto.getresponse()
        content = reply.read()
        self.send_response(reply.status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def aws(stand_in, monkeypatch):
    """Keys are named for their task and their integration, such as PLANMAIN."""
    answer = stand_in.answer

    def with_own_keys(route, body):
        if route != "credentials" or json.loads(body)["purpose"] != "provider":
            return answer(route, body)
        key = f"{stand_in.task.kind}{json.loads(body)['integration'] or 'main'}".upper()
        return jobs.ProcessCredentials(AccessKeyId=key, SecretAccessKey=f"dummy-secret-of-{key}")

    monkeypatch.setattr(stand_in, "answer", with_own_keys)
    with ThreadingHTTPServer(("127.0.0.1", 0), Signatures) as server:
        server.moto, server.keys, server.created = stand_in.cloud.url, set(), {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def parameter(stand_in, name, provider="aws"):
    return (
        f'resource "aws_ssm_parameter" "{name}" {{\n  provider = {provider}\n'
        f'  name = "/{stand_in.key}/{name}"\n  type = "String"\n  value = "1"\n}}\n'
    )


@pytest.mark.long
def test_an_apply_in_the_plans_job_never_uses_the_plans_credentials(stand_in, sharing, aws):
    stand_in.module(parameter(stand_in, "home"), locked("aws"))
    assert stand_in.plan(access=jobs.Access(aws_region="us-east-1", aws_endpoint=aws.url)).error is None
    assert aws.keys == {"PLANMAIN"} and (SHARING in stand_in.log) == sharing
    aws.keys.clear()
    assert stand_in.apply().error is None
    assert aws.keys == {"APPLYMAIN"} and (SHARING in stand_in.log) == sharing
    assert aws.created == {"home": ("APPLYMAIN", "us-east-1")}


@pytest.mark.long
def test_two_configurations_and_two_accounts_each_get_their_own_objects(stand_in, sharing, aws):
    blocks = (
        'provider "aws" {\n  alias = "west"\n  region = "eu-west-1"\n}\nprovider "aws" { alias = "other" }\n'
    )
    objects = [("home", "aws"), ("west", "aws.west"), ("other", "aws.other")]
    stand_in.module(blocks + "".join(parameter(stand_in, *each) for each in objects), locked("aws"))
    other = jobs.AwsProviderAccess(integration="other", region="us-west-2", endpoint=aws.url)
    access = jobs.Access(aws_region="us-east-1", aws_endpoint=aws.url, aws_providers={"aws.other": other})
    stand_in.provision(access=access)
    assert ("because aws may have more than one configuration" in stand_in.log) == sharing
    assert SHARING not in stand_in.log
    assert aws.created == {
        "home": ("APPLYMAIN", "us-east-1"),
        "west": ("APPLYMAIN", "eu-west-1"),
        "other": ("APPLYOTHER", "us-west-2"),
    }
