"""What a plan says will go wrong at its apply, and what it does not count as drift."""

from pathlib import Path

import pytest

from groundplan_runner.masking import Secrets
from groundplan_runner.tofu.plan_time_values import plan_time_warnings
from groundplan_runner.tofu.redaction import redacted
from groundplan_runner.tofu.tag_limits import refused_tags
from groundplan_runner.tofu.transient import drop_vanished

ROOT = Path("/work")
MODULE = ROOT / "source"
READER = "arn:aws:iam::123456789012:role/reader"


def change(kind, after, actions=("create",), **more):
    return {
        "address": f"{kind}.x",
        "mode": "managed",
        "type": kind,
        "provider_name": kind.partition("_")[0],
        "change": {"actions": list(actions), "after": after, **more},
    }


def numbered(count):
    return {f"tag{number}": "a" for number in range(count)}


def tag_warnings(resource, tags=None):
    return refused_tags(redacted({"resource_changes": [resource]}, Secrets(), []), tags or {}, [])


def reading(kind, values, *changes):
    data = {"address": f"data.{kind}.x[0]", "mode": "data", "type": kind, "values": values}
    return {"prior_state": {"values": {"root_module": {"resources": [data]}}}, "resource_changes": changes}


@pytest.mark.parametrize(
    ("kind", "tags", "said"),
    [
        ("aws_s3_object", numbered(10), None),
        ("aws_s3_object", numbered(11), "11 tags, and aws_s3_object takes at most 10"),
        ("aws_s3_object_copy", numbered(11), "at most 10"),
        ("aws_vpc", numbered(51), "at most 50"),
        ("aws_iam_role", {"Team": "R&D"}, "the tag \"Team\" holds '&'"),
        ("aws_lambda_function", {"a,b": "c"}, "holds ','"),
        ("aws_iam_role", {"Équipe": "研究 a@b.c/d:e=f+g-h_1"}, None),
        ("aws_subnet", {"Team": "R&D"}, None),
        ("aws_vpc", {"Team": "x" * 257}, "longer than 256"),
        ("aws_vpc", {"x" * 129: "a"}, "longer than 128"),
        ("azurerm_dns_zone", numbered(16), "at most 15"),
        ("azurerm_resource_group", {"a/b": "c"}, "holds '/'"),
        ("azurerm_resource_group", {"Team": "R&D"}, None),
    ],
)
def test_a_tag_that_the_cloud_refuses_is_named_without_its_value(kind, tags, said):
    warnings = tag_warnings(change(kind, {"tags_all" if kind.startswith("aws") else "tags": tags}))
    assert [said in one and f"{kind}.x" in one for one in warnings] == ([True] if said else [])
    assert "R&D" not in "".join(warnings)


def test_tags_count_while_one_is_unknown_and_not_when_they_are_secret_or_stay_as_they_are():
    unknown = {"tags_all": True, "tags": {"own": True}}
    assert tag_warnings(change("aws_s3_object", {"tags": {}}, after_unknown=unknown), numbered(10))
    odd = {"tags_all": {"Team": "R&D"}}
    assert not tag_warnings(change("aws_iam_role", odd, after_sensitive={"tags_all": {"Team": True}}))
    assert not tag_warnings(change("aws_iam_role", odd, ["update"], before=odd))
    assert tag_warnings(change("aws_iam_role", odd, ["delete", "create"], before=odd))


@pytest.mark.parametrize("kind", ["aws_eks_cluster_auth", "aws_ecr_authorization_token"])
def test_a_token_that_the_plan_read_is_warned_of_unless_the_apply_reads_it_again(kind):
    [warning] = plan_time_warnings(reading(kind, {}), MODULE, ROOT, False)
    assert warning.startswith(f"data.{kind}.x ") and f'ephemeral "{kind}"' in warning
    deferred = {"address": f"data.{kind}.x[0]", "mode": "data"}
    assert plan_time_warnings(reading(kind, {}, deferred), MODULE, ROOT, False) == []


def test_an_object_that_would_name_the_read_only_role_is_warned_of():
    def warnings(after, read_only_role=True):
        plan = reading("aws_iam_session_context", {"issuer_arn": READER}, change("aws_kms_key", after))
        return plan_time_warnings(plan, MODULE, ROOT, read_only_role)

    policy = {"policy": f'{{"Principal": "{READER}"}}'}
    assert warnings(policy)[0].startswith("aws_kms_key.x would name the integration's read-only role")
    assert warnings(policy, read_only_role=False) == warnings({"policy": "123456789012"}) == []


@pytest.mark.parametrize(("path", "warned"), [("/tmp/code.zip", True), ("./build/code.zip", False)])
def test_an_archive_outside_the_working_folder_is_warned_of(path, warned):
    plan = reading("archive_file", {"output_path": path})
    assert len(plan_time_warnings(plan, MODULE, ROOT, False)) == warned


@pytest.mark.parametrize(
    ("kind", "before", "on_aws", "is_drift"),
    [
        ("local_file", {"filename": "./a"}, False, False),
        ("local_file", {"filename": "/srv/a"}, False, True),
        ("local_file", {"filename": "/srv/a"}, True, False),
        ("time_rotating", {}, False, False),
        ("kubernetes_job_v1", {"spec": [{"ttl_seconds_after_finished": "0"}]}, False, False),
        ("kubernetes_job_v1", {"spec": [{"ttl_seconds_after_finished": ""}]}, False, True),
        ("aws_vpc", {}, True, True),
    ],
)
def test_only_what_is_meant_to_vanish_is_left_out_of_drift(monkeypatch, kind, before, on_aws, is_drift):
    monkeypatch.setenv("GROUNDPLAN_SIGN_CLAIM", str(int(on_aws)))
    plan = {"resource_drift": [change(kind, None, ["delete"], before=before)]}
    drop_vanished(plan, MODULE, ROOT)
    assert len(plan["resource_drift"]) == is_drift
