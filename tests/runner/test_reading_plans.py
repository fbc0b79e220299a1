"""Plans of cloud providers, which are too slow to make for every rule."""

import json

import pytest

from groundplan.domain.graph.objects import cloud_id_of, plane_of, terraform_id
from groundplan_runner.masking import Secrets
from groundplan_runner.tofu import changes, tags
from groundplan_runner.tofu.redaction import redacted


def resource(before, after, kind="aws_vpc", **more):
    change = {"actions": ["update"], "before": before, "after": after, **more}
    provider = f"registry.opentofu.org/hashicorp/{kind.partition('_')[0]}"
    return {
        "address": f"{kind}.x",
        "mode": "managed",
        "type": kind,
        "provider_name": provider,
        "change": change,
    }


def drifted(applied, found, planned):
    plan = {"resource_drift": [resource(applied, found)], "resource_changes": [resource(found, planned)]}
    return [
        (attribute.path, attribute.before, attribute.after)
        for change in changes.drifted_changes(redacted(plan, Secrets(), []))
        for attribute in change.attributes
    ]


def test_drift_leaves_out_noise_and_what_the_plan_would_not_put_back():
    applied = {"tags": {"team": "a"}, "rules": None, "note": None, "size": 1, "dns": True}
    found = {"tags": {"team": "b"}, "rules": [], "note": "", "size": 2, "dns": False}
    assert drifted(applied, found, applied | {"size": 2}) == [("dns", True, False), ("tags.team", "a", "b")]
    assert drifted(applied, applied | {"rules": [], "note": ""}, applied | {"size": 9}) == []


def test_the_keys_of_a_secret_map_and_a_providers_constants_are_hidden():
    marks = {"after_sensitive": {"data": True}, "after_unknown": {"data": {"planted-key": False}}}
    plan = {
        "resource_changes": [resource({"data": None}, {"data": {"planted-key": "v"}}, **marks)],
        "configuration": {
            "provider_config": {"db": {"expressions": {"password": {"constant_value": "planted"}}}},
            "root_module": {
                "module_calls": {"m": {"source": "git::https://u:planted@host/m?sshkey=planted"}}
            },
        },
        "a_part_of_a_later_format": "planted",
    }
    assert "planted" not in json.dumps(redacted(plan, Secrets(), []))


def test_a_secret_that_reads_like_an_attributes_name_does_not_hide_the_object():
    secrets = Secrets()
    secrets.add("bucket")
    plan = {"resource_changes": [resource(None, {"bucket": "logs", "acl": "public-read"})]}
    assert redacted(plan, secrets, [])["resource_changes"][0]["change"]["after"]["acl"] == "public-read"


def test_a_marked_attribute_hides_a_password_everywhere_but_not_an_id():
    marks = {"after_sensitive": {"value": True, "password": True}}
    plan = {
        "resource_changes": [
            resource(None, {"value": "vpc-0123456789", "password": "planted-word"}, **marks)
        ],
        "output_changes": {
            name: {"actions": ["create"], "after": value}
            for name, value in {"vpc": "vpc-0123456789", "url": "db://app:planted-word@host"}.items()
        },
    }
    outputs = changes.planned_changes(redacted(plan, Secrets(), []))[1:]
    assert [output.attributes[0].sensitive for output in outputs] == [False, True]


@pytest.mark.parametrize(
    ("kind", "after", "missed"),
    [
        ("aws_vpc", {"tags": None, "tags_all": {"Team": "A"}}, False),
        ("aws_vpc", {"tags_all": {"Team": "other"}}, True),
        ("aws_autoscaling_group", {"tag": []}, True),
        ("aws_route", {}, False),
        ("azurerm_resource_group", {"tags": None}, True),
        ("google_storage_bucket", {"terraform_labels": {"team": "a"}}, False),
        ("google_storage_bucket", {"terraform_labels": {}}, True),
    ],
)
def test_a_taggable_object_that_would_miss_a_tag_is_named(kind, after, missed):
    plan = {"resource_changes": [resource(None, after, kind)]}
    assert tags.untagged(plan, {"Team": "A"}) == [f"{kind}.x"] * missed


def test_an_object_has_kusions_id_plane_and_cloud_id():
    provider = "registry.opentofu.org/hashicorp/aws"
    assert terraform_id(provider, "aws_vpc", "main") == "hashicorp:aws:aws_vpc:main"
    assert (
        terraform_id(provider, "aws_vpc", "this", "module.a", "[0]")
        == "hashicorp:aws:aws_vpc:module.a.this[0]"
    )
    planes = [plane_of(name) for name in (provider, "azure/azapi", "hashicorp/google-beta", "random")]
    assert planes == ["aws", "azure", "google", "custom"]
    assert [cloud_id_of(plane, {"id": "i", "arn": "a"}) for plane in planes] == ["a", "i", "i", ""]


@pytest.mark.parametrize(
    ("module", "labelled"),
    [("", True), ("# default_labels = {}", True), ('provider "google" {\n  default_labels = {}\n}', False)],
)
def test_tags_become_googles_default_labels_unless_the_module_has_its_own(tmp_path, module, labelled):
    (tmp_path / "main.tf").write_text(module)
    blocks = tags.google_providers({"Cost Center": "R&D", "1st": "a"}, ["hashicorp/google"], tmp_path)
    expected = {"google": {"default_labels": {"cost_center": "r_d", "tag_1st": "a"}}}
    assert blocks == (expected if labelled else {})
