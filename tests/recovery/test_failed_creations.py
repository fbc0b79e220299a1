"""Rules for what a failed creation may have left, and for what an orphan's import found."""

import pytest

from groundplan_runner.tofu.commands import Diagnostic
from groundplan_runner.tofu.creations import made_nothing
from groundplan_runner.tofu.orphan_imports import mismatch

CREATE = "creating SQS Queue (jobs): operation error SQS: CreateQueue, "


@pytest.mark.parametrize(
    ("provider", "error", "nothing"),
    [
        ("aws", CREATE + "https response error StatusCode: 400, api error InvalidAttributeValue", True),
        ("aws", CREATE + "https response error StatusCode: 403, api error AccessDenied", True),
        ("google", "Error creating Topic: googleapi: Error 409: Resource already exists", True),
        ("azurerm", "creating Resource Group: unexpected status 403 (403 Forbidden)", True),
        ("random", "Create Random Integer Error", True),
        ("local", "Create local file error", True),
        ("aws", CREATE + "https response error StatusCode: 500, api error InternalError", False),
        ("aws", CREATE + "https response error StatusCode: 408", False),
        ("aws", CREATE + "https response error StatusCode: 0, request send failed, EOF", False),
        ("aws", CREATE + "context deadline exceeded", False),
        ("aws", "waiting for Collection (x) create: https response error StatusCode: 403", False),
        (
            "aws",
            "creating Index (x): operation error S3: GetIndex, https response error StatusCode: 403",
            False,
        ),
        ("aws", "Provider produced inconsistent result after apply", False),
        ("acme", "Something went wrong", False),
        ("local", "Plugin did not respond", False),
    ],
)
def test_only_a_refusal_proves_that_nothing_was_made(provider, error, nothing):
    assert made_nothing(provider, [Diagnostic(error)]) == nothing


def test_a_creation_that_ends_without_a_word_may_have_made_something():
    assert not made_nothing("random", [])


def reason(id, found, wanted, replaced=()):
    change = {"actions": ["update"], "before": found, "replace_paths": [[name] for name in replaced]}
    imported = {"provider_name": "registry.opentofu.org/hashicorp/aws", "change": change}
    return mismatch(id, imported, {"actions": ["create"], "after": wanted})


def test_an_id_that_an_import_reads_as_another_objects_is_refused():
    assert "another id" in reason("logs/today", {"id": "today", "bucket": "logs"}, {"key": "logs/today"})


def test_a_namesake_in_another_place_or_of_another_kind_is_refused():
    wanted = {"name": "jobs", "region": "eu-west-1", "hash_key": "a"}
    assert "`region`" in reason("jobs", wanted | {"id": "jobs", "region": "us-east-1"}, wanted)
    assert "`hash_key`" in reason("jobs", wanted | {"id": "jobs", "hash_key": "b"}, wanted, ["hash_key"])


def test_the_very_object_is_imported_after_an_edit_and_without_what_an_import_cannot_read():
    assert not reason("vpc-1", {"id": "vpc-1", "cidr": "10.0.0.0/16"}, {"cidr": "10.1.0.0/16"}, ["cidr"])
    assert not reason("db", {"id": "db", "name": "db", "seed": None}, {"name": "db", "seed": "x"}, ["seed"])
    assert not reason("/Groups/A", {"id": "/groups/a", "location": "westeurope"}, {"location": "West Europe"})
    assert not reason("web", {"name": "web"}, {"name": "web"})
