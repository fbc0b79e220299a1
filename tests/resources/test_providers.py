"""A resource's `providers`: each alias's integration and region, and the refusal to move objects."""

import pytest

from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.aws_providers import AwsProviders, ProviderConfiguration
from groundplan.domain.templates.template import Version, version_id
from integrations.making import integration, messages
from support import toy
from support.api import Api, fields

FIRST, SECOND = "111111111111", "222222222222"
OPEN = ProviderConfiguration()
FIXED = ProviderConfiguration(sets_region=True, region="us-east-1")


def aws(api, account=FIRST, region="eu-west-1", role="deploy", **body):
    config = {"region": region, "role_arn": f"arn:aws:iam::{account}:role/{role}"}
    return integration(api, "aws", config, **body)["name"]


def keys(api):
    secrets = {"access_key_id": "AKIAFIRSTKEY", "secret_access_key": "first-secret-key"}
    return integration(api, "aws", {"region": "eu-west-1"}, secrets)["name"]


def declare(api, template, configurations, label="1", **more):
    """The simulated runner imports only the toy, so this says what a real import would have found."""
    store = api.platform.services.store
    version = store.must(Version, version_id(template, label))
    version.providers = ["hashicorp/aws"]
    version.aws_providers = configurations and AwsProviders(configurations=configurations, **more)
    store.save(version)


def stored(api, resource):
    return api.platform.services.store.must(Resource, resource["id"])


@pytest.fixture
def api(memory):
    return Api(memory)


@pytest.fixture
def template(api):
    name = api.template(toy.source())
    declare(api, name, {"aws": OPEN, "aws.peer": OPEN, "aws.edge": FIXED}, profiles=["dns"])
    return name


@pytest.fixture
def peered(api, template):
    providers = {"aws.peer": {"integration": aws(api, SECOND, "us-west-2")}}
    return api.provisioned(template, integrations=[aws(api)], providers=providers)


def test_each_bad_entry_is_named(api, template):
    git = integration(api, "git", {"host": "git.example.com"}, {"token": "a-git-token"})["name"]
    elsewhere = aws(api, scope=api.create(api.template(None))["id"])
    for address, setting, field, words in [
        ("aws.pear", {"region": "eu-west-1"}, "", 'Did you mean "aws.peer"'),
        ("aws", {"integration": aws(api)}, ".integration", "Name it there"),
        ("aws", {"region": "eu-west-1\n[default]"}, ".region", "Must be a region"),
        ("aws.edge", {"region": "eu-west-1"}, ".region", "to us-east-1"),
        ("aws.peer", {"integration": git}, ".integration", "of the kind git"),
        ("aws.peer", {"integration": elsewhere}, ".integration", "only within"),
        ("aws.peer", {"integration": "absent"}, ".integration", "no integration"),
        ("profile.dns", {"region": "eu-west-1"}, ".integration", "stands for this profile"),
    ]:
        refusal = api.create(template, status=422, providers={address: setting})
        assert fields(refusal) == [f"providers.{address}{field}"]
        assert words in messages(refusal)


def test_an_aliass_integration_is_in_use_and_its_edit_voids_a_plan(api, peered):
    name = peered["providers"]["aws.peer"]["integration"]
    assert api.delete(f"integrations/{name}", 409)["code"] == "in_use"
    assert api.patch(f"integrations/{name}", {"config": {"region": "us-west-1"}}, 409)["code"] == "in_use"
    api.edit(peered, variables={"size": "large"})
    run = api.plan(peered, "update")
    api.patch(f"integrations/{name}", {"config": {"role_arn": f"arn:aws:iam::{SECOND}:role/other"}})
    assert api.approve(run, 409)["code"] == "plan_outdated"


def test_no_edit_moves_objects_but_another_role_in_the_same_place_is_allowed(api, peered):
    peer = peered["providers"]["aws.peer"]
    for change, field in [
        ({"providers": {"aws.peer": peer | {"region": "us-west-1"}}}, "providers.aws.peer"),
        ({"providers": {"aws.peer": peer, "aws": {"region": "eu-west-2"}}}, "providers.aws"),
        ({"providers": {"aws.peer": {"integration": aws(api, FIRST, "us-west-2")}}}, "providers.aws.peer"),
        ({"providers": {"aws.peer": peer, "profile.dns": peer}}, "providers.profile.dns"),
        ({"providers": {}}, "providers.aws.peer"),
        ({"integrations": [aws(api, SECOND)]}, "integrations"),
        ({"integrations": [aws(api, FIRST, "eu-west-2")]}, "integrations"),
        ({"integrations": [keys(api)]}, "integrations"),
    ]:
        refusal = api.edit(peered, 422, **change)
        assert field in fields(refusal) and "would move from" in messages(refusal)
    other = {"integration": aws(api, SECOND, "eu-north-1", "other"), "region": "us-west-2"}
    api.edit(peered, integrations=[aws(api, role="other")], providers={"aws.peer": other})
    changes = api.run(peered, "update")["changes"]
    assert [(each["before"], each["after"]) for each in changes if each["kind"] == "provider"] == [
        (peer, other)
    ]


def test_a_staged_move_is_applied_only_by_a_recreate_which_destroys_in_the_old_place(api, peered):
    api.edit(peered, providers={"aws.peer": {"region": "eu-west-3"}}, relocate=True)
    api.edit(peered, variables={"size": "large"})
    assert fields(api.start(peered, "update", 422)) == ["providers.aws.peer"]
    run = api.plan(peered, "recreate")
    api.approve(run)
    api.finish(run)
    location = stored(api, peered).used.locations["aws.peer"]
    assert (location.account, location.region) == (FIRST, "eu-west-3")
    api.run(peered, "destroy")
    api.edit(peered, providers={})


def test_keys_of_another_account_are_refused_at_their_edit_or_before_the_plan(api, template, memory):
    name = keys(api)
    resource = api.provisioned(template, integrations=[name])
    rotated = {"secrets": {"access_key_id": "AKIASECONDKEY", "secret_access_key": "second-secret-key"}}
    own, memory.roles.account = memory.roles.account, SECOND
    assert api.patch(f"integrations/{name}", rotated, 409)["code"] == "in_use"
    assert f"are in {own}" in api.run(resource, "destroy", "error")["error"]
    memory.roles.account = own
    api.patch(f"integrations/{name}", rotated)
    api.run(resource, "destroy")


def test_an_upgrade_keeps_a_dropped_alias_for_one_apply_and_refuses_a_renamed_one_elsewhere(api, peered):
    template, peer = peered["template"], peered["providers"]["aws.peer"]
    for label, alias in (("2", {"aws.accepter": OPEN}), ("3", {})):
        api.version(template, toy.source(label), label)
        declare(api, template, {"aws": OPEN, "aws.edge": FIXED, **alias}, label)
    assert "aws.accepter would move" in messages(api.edit(peered, 422, version="2"))
    api.edit(peered, version="2", providers={"aws.accepter": peer})
    assert api.edit(peered, version="3")["draft"]["providers"] == {}
    api.run(peered, "update")
    assert stored(api, peered).used.retired_providers["aws.peer"].integration == peer["integration"]
    assert not api.read(peered)["stale"]
    api.edit(peered, variables={"size": "large"})
    api.run(peered, "update")
    api.delete(f"integrations/{peer['integration']}")


def test_an_old_version_and_an_old_record_keep_working_and_are_guarded(api):
    template = api.template(toy.source())
    declare(api, template, None)
    assert "import it again" in messages(
        api.create(template, status=422, providers={"aws.x": {"region": "eu-west-1"}})
    )
    resource = api.provisioned(template, integrations=[aws(api)], providers={"aws": {"region": "eu-west-2"}})
    old = stored(api, resource)
    old.used.locations = None
    api.platform.services.store.save(old)
    assert fields(api.edit(resource, 422, integrations=[aws(api, SECOND)])) == ["integrations"]
    api.run(resource, "check_drift")
    api.run(resource, "destroy")


def test_a_revision_and_a_file_bring_their_providers(api, template):
    providers = {"aws.peer": {"region": "eu-west-3"}}
    resource = api.create(template, providers=providers)
    api.edit(resource, providers={})
    assert api.post(f"resources/{resource['id']}/revisions/1/restore")["providers"] == providers
    api.post("resources/apply", {"resource": {"name": resource["name"], "template": template}})
    assert api.read(resource)["providers"] == {}


def test_retry_settings_can_be_set_and_no_refusal_points_to_a_kind_that_refuses(api):
    integration(api, "variables", {"AWS_MAX_ATTEMPTS": "5", "AWS_RETRY_MODE": "adaptive"})
    for config, words in [
        ({"AWS_MAX_ATTEMPTS": "many"}, "whole number"),
        ({"AWS_REGION": "eu-west-1"}, "`config.region`"),
        ({"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}, "No integration can"),
    ]:
        assert words in messages(integration(api, "variables", config, status=422))
    assert "kind variables" in messages(integration(api, "aws", {"AWS_MAX_ATTEMPTS": "5"}, status=422))
