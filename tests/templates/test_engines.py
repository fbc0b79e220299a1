"""Which build of OpenTofu a version, a plan and an apply get."""

import pytest

from groundplan.domain.templates.template import EngineSpec, Version
from groundplan.services.operations import doctor
from support import toy
from support.api import Api, fields, unique

HASH = "a" * 64


def requiring(constraint):
    return f'terraform {{\n  required_version = "{constraint}"\n}}\noutput "a" {{ value = 1 }}\n'


def test_a_module_that_excludes_the_default_gets_the_highest_opentofu_that_fits(api):
    source = {
        "main.tf": requiring(">= 1.6") + 'module "pinned" { source = "./pinned" }\n',
        "pinned/main.tf": requiring("~> 1.9.0, < 1.9.2"),
    }
    template = api.template(source)
    version = api.imported(template)
    assert version["engine"]["version"] == "1.9.1"
    assert "It runs on OpenTofu 1.9.1" in version["warnings"][0]
    resource = api.create(template)
    assert "OpenTofu 1.9.1" in api.logs(api.run(resource))
    assert api.outputs(resource) == {"a": 1}

    error = api.version(template, {"main.tf": requiring("~> 1.5.0")}, "2", expect="failed")["error"]
    assert all(part in error for part in ('"~> 1.5.0"', "1.9.1", "1.11.5"))


def test_the_next_version_does_not_inherit_an_engine_that_the_import_chose():
    version = Version.model_construct(engine=EngineSpec(version="1.9.1"))
    assert version.requested_engine.version == "1.9.1"
    version.engine_chosen = True
    assert version.requested_engine == EngineSpec()


@pytest.mark.parametrize(
    "engine",
    [
        {"version": "1.7.3"},
        {"url": "https://example.com/tofu.zip"},
        {"sha256": HASH},
        {"version": "1.9.1", "url": "https://example.com/tofu.zip", "sha256": HASH},
        {"url": "http://example.com/tofu.zip", "sha256": HASH},
        {"url": "https://me:secret@example.com/tofu.zip", "sha256": HASH},
        {"url": "https://[", "sha256": HASH},
        {"name": "terraform"},
    ],
)
def test_a_build_that_cannot_be_used_is_refused(memory, engine):
    api, name = Api(memory), unique()
    api.post("templates", {"name": name})
    new = {"version": "1", "source": {"upload": api.upload(toy.source())}, "engine": engine}
    assert list(fields(api.post(f"templates/{name}/versions", new, 422))) == ["engine"]


def next_engine(memory):
    """Of the one task that a held job is given next."""
    [job] = memory.jobs
    job.step()
    engine = job.task.engine
    memory.finish_jobs()
    return engine.version


def test_an_apply_uses_its_plans_build_though_the_default_has_changed(memory):
    api, deployment = Api(memory), memory.services.deployment
    resource = api.create(api.template(toy.source()))
    named = api.create(api.template(toy.source(), engine={"version": "1.9.1"}))
    deployment.opentofu_version = "1.12.0"
    run = api.plan(resource)
    deployment.opentofu_version = "1.13.0"
    memory.hold_jobs = True
    api.approve(run)
    assert next_engine(memory) == "1.12.0"
    api.start(resource, "update")
    assert next_engine(memory) == "1.13.0"
    api.start(named)
    assert next_engine(memory) == "1.9.1"


@pytest.mark.parametrize(("version", "status"), [("1.11.9", "warning"), ("1.12.0", "ok")])
def test_doctor_warns_of_a_default_that_is_out_of_support(memory, version, status):
    memory.services.deployment.opentofu_version = version
    assert doctor._opentofu(memory.services).status == status
