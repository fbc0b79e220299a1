import json

import pytest

from groundplan.domain.base.errors import Invalid
from groundplan_infra.settings import LOG_DAYS, Settings, read_settings

CLEAN = "max_jobs: 4\nsign_in:\n  issuer: https://id.example.com\n  client_id: '123'\n"
SAME = {"max_jobs": 4, "sign_in": {"issuer": "https://id.example.com", "client_id": "123"}}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("'", "").encode(),
        json.dumps(SAME, indent="\t").encode(),
    ],
)
def test_an_ordinary_file_reads_like_a_clean_one(tmp_path, content):
    (tmp_path / "settings").write_bytes(content)
    assert read_settings(tmp_path / "settings") == Settings(**SAME)


def test_an_empty_file_means_the_defaults(tmp_path):
    (tmp_path / "settings").write_text("# nothing\n")
    assert read_settings(tmp_path / "settings") == Settings()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("max_job: 3", 'Did you mean "max_jobs"'),
        ("runner: fargate", "needs vpc"),
        ("vpc: {id: vpc-1a, subnets: [subnet-1a], public_ip: true}", "NAT gateway"),
        ("vpc: {id: vpc-1a, subnets: []}", "vpc.subnets"),
        ("domain: {name: a.example.com}", "domain.certificate_arn"),
        ("log_days: 45", "one of 7, 14"),
        ("opentofu: {version: 1.12}", "must be exact"),
        ("opentofu: {url: https://example.com/tofu.zip}", "`url` and `sha256`"),
        ("max_jobs: yes", "max_jobs"),
        ("a: [", "line 1"),
        ("- a list", "dictionary"),
        ("audit_days: 2026-13-45", "not valid YAML"),
        pytest.param("[" * 20_000, "not valid YAML", id="deep"),
        pytest.param("#" * 100_000, "larger than", id="large"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "settings").write_text(content)
    with pytest.raises(Invalid, match=cause):
        read_settings(tmp_path / "settings")


def test_each_retention_is_one_that_cdk_knows(cdk):
    from aws_cdk.aws_logs import RetentionDays

    assert set(LOG_DAYS.values()) <= set(RetentionDays.__members__)
