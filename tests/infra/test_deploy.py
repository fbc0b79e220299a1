"""moto cannot create the whole stack, so a small one stands in wherever a change set is executed."""

import hashlib
import json
import os

import httpx2
import pytest

from groundplan.domain.base.errors import Conflict
from groundplan_infra.assembly import Assembly
from groundplan_infra.deployment import Deployment, failure_causes
from groundplan_infra.settings import METADATA_KEY, Settings

STATE = {"GroundplanDataState279EB9EA": {"Type": "AWS::S3::Bucket", "Properties": {}}}
TOPIC = {"Topic": {"Type": "AWS::SNS::Topic", "Properties": {"TopicName": "alarms"}}}


@pytest.fixture
def said():
    return []


@pytest.fixture
def deployment(session, said):
    httpx2.post(f"{os.environ['AWS_ENDPOINT_URL']}/moto-api/reset", trust_env=False, timeout=60)
    return Deployment(session, "groundplan", said.append)


@pytest.fixture
def small(tmp_path):
    def assemble(resources, **settings):
        template = {
            "Metadata": {METADATA_KEY: json.dumps(settings)},
            "Resources": resources,
            "Outputs": {"BootstrapFunction": {"Value": "bootstrap"}},
        }
        key = hashlib.sha256(json.dumps(template).encode()).hexdigest() + ".json"
        (tmp_path / key).write_text(json.dumps(template))
        return Assembly(template, key, {key: tmp_path / key})

    return assemble


def test_a_deployment_creates_then_updates_and_remembers_its_settings(deployment, small, session, said):
    assert deployment.settings() == Settings()
    first = deployment.preview(small(STATE, max_jobs=3))
    assert first.creates and not deployment.exists()
    deployment.apply(first)
    assert deployment.exists()
    assert "CREATE_COMPLETE      groundplan" in said
    assert deployment.settings() == Settings(max_jobs=3)

    second = deployment.preview(small(STATE | TOPIC, max_jobs=4))
    assert not second.creates
    assert ("add", "Topic") in [(change.action, change.name) for change in second.changes]
    assert session.client("sns").list_topics()["Topics"] == []
    deployment.apply(second)
    assert len(session.client("sns").list_topics()["Topics"]) == 1
    assert deployment.settings() == Settings(max_jobs=4)


def test_deploying_the_same_again_uploads_and_changes_nothing(deployment, small, said):
    deployment.apply(deployment.preview(small(STATE)))
    said.clear()
    assert deployment.preview(small(STATE)) is None
    assert said == []


def test_a_change_that_would_drop_the_data_is_refused(deployment, small, session):
    deployment.apply(deployment.preview(small(STATE | TOPIC)))
    with pytest.raises(Conflict, match="GroundplanDataState"):
        deployment.preview(small(TOPIC))
    kept = session.client("cloudformation").get_template(StackName="groundplan")["TemplateBody"]
    assert kept["Resources"].keys() == (STATE | TOPIC).keys()


def test_a_declined_first_deployment_leaves_no_stack(deployment, small, session):
    deployment.discard(deployment.preview(small(STATE)))
    stacks = session.client("cloudformation").list_stacks()["StackSummaries"]
    assert [stack["StackStatus"] for stack in stacks] == ["DELETE_COMPLETE"]


def test_someone_elses_stack_of_the_same_name_is_left_alone(deployment, session):
    body = json.dumps({"Resources": TOPIC})
    session.client("cloudformation").create_stack(StackName="groundplan", TemplateBody=body)
    with pytest.raises(Conflict, match="--name"):
        deployment.settings()


def test_a_failure_is_named_without_what_was_cancelled_because_of_it():
    events = [
        {"LogicalResourceId": id, "ResourceStatus": status, "ResourceStatusReason": reason}
        for id, status, reason in [
            ("Table", "CREATE_IN_PROGRESS", "Resource creation Initiated"),
            ("Project", "CREATE_FAILED", "Account limit exceeded"),
            ("Table", "CREATE_FAILED", "Resource creation cancelled"),
            ("Api", "UPDATE_FAILED", "Resource update cancelled"),
        ]
    ]
    assert failure_causes(events) == ["Project: Account limit exceeded"]


def test_the_token_is_the_one_that_the_bootstrap_function_returns(deployment, small, session):
    moto = f"{os.environ['AWS_ENDPOINT_URL']}/moto-api"
    httpx2.post(f"{moto}/config", json={"lambda": {"use_docker": False}}, trust_env=False)
    replies = [json.dumps({"token": "first", "created": True}), json.dumps({"token": None, "created": False})]
    queued = {"results": replies, "region": session.region_name}
    httpx2.post(f"{moto}/static/lambda-simple/response", json=queued, trust_env=False)
    # moto gives a stack no outputs when a change set creates it.
    body = json.dumps(small(STATE).template)
    session.client("cloudformation").create_stack(StackName="groundplan", TemplateBody=body)
    assert [deployment.bootstrap(email=None, new_token=False) for _ in replies] == ["first", None]
