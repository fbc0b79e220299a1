"""What CloudFormation would do to a stack of an earlier release, going by cfn-lint's schemas of the types.

released/ holds the templates that each release synthesized for the variants in conftest.py, without bundling.
They stand for stacks that exist, so they are never made again.
"""

import copy
import json
import re
from functools import cache
from pathlib import Path

import pytest
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from groundplan_infra.deployment import DATA_TYPES

RELEASED = sorted(Path(__file__).with_name("released").glob("*/*.json"))

# Replacing any other type loses something: data, an address, an identity, or a position in a stream.
DISPOSABLE = {
    "AWS::ECS::TaskDefinition",
    "AWS::Lambda::EventInvokeConfig",
    "AWS::Lambda::LayerVersion",
    "AWS::Lambda::Permission",
    "AWS::Lambda::Version",
}
# The API's first access log. CloudFormation lets go of it, and its entries stay until they expire.
LET_GO = {"GroundplanGatewayLogs75CDBB51"}
# What must be unique, for the types whose schema identifies them by something that AWS assigns.
UNIQUE = {
    "AWS::ApiGatewayV2::Route": ["ApiId", "RouteKey"],
    "AWS::Lambda::Alias": ["FunctionName", "Name"],
    "AWS::Lambda::EventSourceMapping": ["EventSourceArn"],
    "AWS::Events::Rule": ["Name"],
    "AWS::SNS::Topic": ["TopicName"],
    "AWS::SQS::Queue": ["QueueName"],
    "AWS::StepFunctions::StateMachine": ["StateMachineName"],
}


@cache
def schema_paths(type, *lists):
    schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("eu-west-1", type).schema
    return [path.split("/")[2] for name in lists for path in schema.get(name, [])]


def references(value):
    return set(re.findall(r'"(?:Ref": |Fn::GetAtt": \[)"(\w+)"', json.dumps(value)))


def replaced(old, new):
    """A property that may force a replacement counts, and so does one that refers to what is replaced."""
    found = set()
    while True:
        before = len(found)
        for id in old.keys() & new.keys():
            forcing = schema_paths(old[id]["Type"], "createOnlyProperties", "conditionalCreateOnlyProperties")
            was, now = ([each[id].get("Properties", {}).get(name) for name in forcing] for each in (old, new))
            if old[id]["Type"] != new[id]["Type"] or was != now or references(now) & found:
                found.add(id)
        if len(found) == before:
            return found


def losses(old, new):
    gone = replaced(old, new) | (old.keys() - new.keys())
    return {id for id in gone if old[id]["Type"] not in DISPOSABLE}


def physical_name(resource):
    """None if AWS or CloudFormation chooses a part of it."""
    type = resource["Type"]
    parts = [
        resource.get("Properties", {}).get(each)
        for each in UNIQUE.get(type) or schema_paths(type, "primaryIdentifier")
    ]
    return json.dumps([type, parts]) if all(parts) else None


def collisions(old, new):
    """CloudFormation creates all that is new before it deletes anything."""
    taken = {physical_name(each) for each in old.values()} - {None}
    return {id for id in replaced(old, new) | (new.keys() - old.keys()) if physical_name(new[id]) in taken}


def waits_for(resources, id):
    direct = (references(resources[id]) | set(resources[id].get("DependsOn", []))) & resources.keys()
    return direct.union(*(waits_for(resources, each) for each in direct))


def ids(resources, *types):
    found = {id for id, each in resources.items() if each["Type"].removeprefix("AWS::") in types}
    assert found
    return found


@pytest.fixture(params=RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def old_and_new(request, templates):
    """A template made without bundling has fixed keys, so this gives the new one other code."""
    new = re.sub(r"\b[0-9a-f]{64}\.zip", "next.zip", json.dumps(templates[request.param.stem]["Resources"]))
    return json.loads(request.param.read_text())["Resources"], json.loads(new)


@pytest.fixture
def resources(templates):
    return templates["plain"]["Resources"]


def test_every_variant_has_a_released_template(variants):
    assert {path.stem for path in RELEASED} == variants.keys()


def test_an_update_replaces_nothing_that_holds_data(old_and_new):
    old, new = old_and_new
    assert replaced(old, new) >= ids(old, "Lambda::LayerVersion")
    assert losses(old, new) == LET_GO
    assert all(old[id]["DeletionPolicy"] == "Retain" for id in LET_GO)


def test_an_update_needs_no_name_that_is_taken(old_and_new):
    assert collisions(*old_and_new) == set()


def test_an_update_changes_only_the_lifecycle_of_what_holds_data(old_and_new):
    old, new = old_and_new
    for id in (id for id, each in old.items() if each["Type"] in (*DATA_TYPES, "AWS::Cognito::UserPool")):
        was, now = (each[id]["Properties"] | {"LifecycleConfiguration": None} for each in (old, new))
        assert was == now


def test_the_comparison_sees_a_replacement_what_follows_from_it_and_a_collision(resources):
    (archive,), (key,), (table,) = (
        ids(resources, each) for each in ("Events::Archive", "KMS::Key", "DynamoDB::Table")
    )
    (bus,) = ids(resources, "Events::EventBus")
    edited = copy.deepcopy(resources)
    edited[bus]["Properties"]["Name"] = "another"
    edited[table]["Properties"]["KeySchema"].pop()
    assert losses(resources, edited) >= {bus, archive, table} and key not in losses(resources, edited)
    assert collisions(resources, resources | {"Moved": resources[bus]}) == {"Moved"}


def test_every_trigger_calls_an_alias_which_moves_after_every_function_is_published(resources):
    aliases, versions = ids(resources, "Lambda::Alias"), ids(resources, "Lambda::Version")
    triggers = ("ApiGatewayV2::Integration", "Events::Rule", "Lambda::EventSourceMapping")
    for id in ids(resources, *triggers, "Lambda::Permission", "StepFunctions::StateMachine"):
        assert references(resources[id]) & aliases
        assert not references(resources[id]) & ids(resources, "Lambda::Function")
    assert all(waits_for(resources, alias) >= versions for alias in aliases)


def test_no_request_or_event_reaches_an_alias_before_it_is_permitted(resources):
    rules = {id for id in ids(resources, "Events::Rule") if "EventBusName" in resources[id]["Properties"]}
    assert rules
    for id in ids(resources, "ApiGatewayV2::Integration") | rules:
        (alias,) = references(resources[id]) & ids(resources, "Lambda::Alias")
        permissions = {
            each for each in ids(resources, "Lambda::Permission") if alias in references(resources[each])
        }
        assert permissions and waits_for(resources, id) >= permissions


def test_executions_of_an_earlier_release_may_still_call_their_function(old_and_new):
    old, new = old_and_new
    (machine,) = ids(old, "StepFunctions::StateMachine")
    (role,) = references(new[machine]["Properties"]["RoleArn"])
    called = references(old[machine]["Properties"]["DefinitionString"])
    assert called & ids(new, "Lambda::Function") and called - {"AWS::Partition"} <= references(new[role])


def test_a_job_of_an_earlier_release_may_still_start(templates):
    """The roles name no bundle and no revision, and the revision stays registered."""
    for template in templates.values():
        resources = template["Resources"]
        roles = [resources[id] for id in ids(resources, "IAM::Role")]
        assert set(re.findall(r"[\w*]+\.zip", json.dumps(roles))) == {"*.zip"}
    resources = templates["everything"]["Resources"]
    (task,) = ids(resources, "ECS::TaskDefinition")
    assert resources[task]["UpdateReplacePolicy"] == "Retain"
    roles = [resources[id] for id in ids(resources, "IAM::Role")]
    assert task not in references(roles)
    assert f":task-definition/{resources[task]['Properties']['Family']}:*" in json.dumps(roles)


@pytest.mark.parametrize("bundle", ["layer", "runner"])
def test_a_new_layer_or_runner_alone_publishes_every_function_again(
    cdk, resources, tmp_path, monkeypatch, bundle
):
    from groundplan_infra import assets
    from groundplan_infra.settings import Settings

    asset = assets.Asset

    def with_other_code(scope, id, **given):
        return asset(scope, id, **given | ({"asset_hash": "other"} if id == bundle else {}))

    monkeypatch.setattr(assets, "Asset", with_other_code)
    stack = cdk.configured_stack("groundplan", Settings(), tmp_path, bundling=False)
    new = cdk.synthesize(stack).template["Resources"]
    assert not ids(new, "Lambda::Version") & ids(resources, "Lambda::Version")
    # Lambda refuses to publish a function that has not changed.
    for id in ids(new, "Lambda::Function"):
        assert new[id]["Properties"]["Description"] != resources[id]["Properties"]["Description"]
