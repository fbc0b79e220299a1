"""Which secrets a prefix allows, and what a secret's text becomes."""

import random
from fnmatch import fnmatchcase

import pytest

from groundplan.adapters.clouds.target_role import role_template
from groundplan.domain.integrations.kinds import AwsConfig
from groundplan.domain.integrations.secret_arns import SecretArn, is_allowed
from groundplan.domain.resources.secret_references import SecretText, Unusable, value_of
from groundplan.domain.resources.settings import SecretReference
from groundplan.domain.templates.module_schema import Variable

SECRET = "arn:aws:secretsmanager:eu-west-1:111111111111:secret:"
PARAMETER = "arn:aws:ssm:eu-west-1:111111111111:parameter/"


@pytest.mark.parametrize(
    ("prefix", "arn", "allowed"),
    [
        (f"{SECRET}shop/", f"{SECRET}shop/db-AbCdEf", True),
        (f"{SECRET}shop/", f"{SECRET}shop/db", True),
        (f"{SECRET}shop", f"{SECRET}shop/db-AbCdEf", True),
        (f"{SECRET}shop", f"{SECRET}shop-AbCdEf", True),
        (f"{SECRET}shop-", f"{SECRET}shop-db-AbCdEf", True),
        (f"{SECRET}shop-AbCdEf", f"{SECRET}shop-AbCdEf", True),
        (SECRET, f"{SECRET}anything-AbCdEf", True),
        (f"{PARAMETER}shop", f"{PARAMETER}shop/db", True),
        (f"{SECRET}shop", f"{SECRET}shopping/db-AbCdEf", False),
        (f"{SECRET}shop", f"{SECRET}shop-admin-AbCdEf", False),
        (f"{SECRET}shop-", f"{SECRET}shop-AbCdEf", False),
        (f"{SECRET}shop-AbCdEf", f"{SECRET}shop-GhIjKl", False),
        (f"{SECRET}shop/", f"{SECRET}Shop/db-AbCdEf", False),
        (f"{PARAMETER}shop", f"{PARAMETER}shop-orders", False),
        (SECRET, f"{PARAMETER}shop/db", False),
        (SECRET, f"{SECRET.replace('eu-west-1', 'eu-west-10')}db", False),
        (SECRET, f"{SECRET.replace('111:', '112:')}db", False),
        (SECRET, f"{SECRET.replace(':aws:', ':aws-cn:')}db", False),
    ],
)
def test_a_prefix_allows_only_what_is_under_it(prefix, arn, allowed):
    assert is_allowed(SecretArn.parse(arn), [prefix]) == allowed


@pytest.mark.parametrize(
    "text",
    [
        "hunter2-by-mistake",
        SECRET,
        f"{SECRET}shop/../bank/db",
        f"{SECRET}shop/db-AbCdEf:password:AWSPREVIOUS:",
        f"{SECRET}shop/db\n",
        f"{SECRET}shop/*",
        f"{SECRET}shöp",
        SECRET + "a" * 3000,
        f"{PARAMETER}shop/db:3",
        f"{PARAMETER}shop/",
        f"{PARAMETER}shop//db",
        f"{PARAMETER}aws/reference/secretsmanager/bank",
        f"{PARAMETER}AWS/reference/secretsmanager/bank",
        f"{PARAMETER}/aws/reference/secretsmanager/bank",
        "arn:aws:ssm:eu-west-1:111111111111:secret:db",
        "arn:aws:ssm:example.com/:111111111111:parameter/db",
    ],
)
def test_what_is_not_plainly_one_secret_is_refused_without_being_repeated(text):
    with pytest.raises(ValueError, match=r"ARN|current value|/aws/|parameter") as refused:
        SecretArn.parse(text)
    assert "hunter2" not in str(refused.value)


def test_the_roles_patterns_cover_all_that_a_prefix_allows():
    chance, allowed = random.Random(1), 0
    for _ in range(3000):
        start, suffix = chance.choice([(SECRET, "-AbCdEf"), (PARAMETER, "")])
        prefix, name = ("".join(chance.choices(["a", "b-", "a/"], k=chance.randint(0, 3))) for _ in "12")
        arn, prefix = SecretArn.parse(f"{start}{name}a{suffix}"), SecretArn.parse_prefix(start + prefix)
        if arn.is_under(prefix):
            allowed += 1
            assert f"{name}a".startswith(prefix.name)
            assert any(fnmatchcase(str(arn), pattern) for pattern in prefix.iam_patterns)
    assert 500 < allowed < 2500


@pytest.mark.parametrize("read_only", [None, "arn:aws:iam::111111111111:role/plan"])
def test_the_role_that_plans_may_read_what_the_prefixes_allow(read_only):
    config = AwsConfig(
        region="eu-west-1",
        role_arn="arn:aws:iam::111111111111:role/deploy",
        read_only_role_arn=read_only,
        secret_prefixes=f"{SECRET}shop/, {PARAMETER}shop/",
    )
    roles = role_template("shop", config, {}, read_secrets=False)["Resources"]
    _, with_roles, without = roles["Role"]["Properties"]["Policies"]["Fn::If"]
    (policy,) = roles["ReadOnlyRole"]["Properties"]["Policies"] if read_only else without
    assert (policy in with_roles) == (read_only is None)
    assert {each["Action"]: each["Resource"] for each in policy["PolicyDocument"]["Statement"]} == {
        "secretsmanager:GetSecretValue": [f"{SECRET}shop/*"],
        "ssm:GetParameter": [f"{PARAMETER}shop/*"],
        "kms:Decrypt": ["arn:aws:kms:eu-west-1:111111111111:key/*"],
    }


def _value(text, type, key=None, is_list=False, **rules):
    reference = SecretReference(arn=f"{SECRET}db", key=key)
    return value_of(SecretText(text, is_list), reference, Variable(type=type, **rules))


def test_a_secrets_text_takes_the_variables_type():
    assert _value('{"a": 1}\n', "string") == '{"a": 1}\n'
    assert _value("007", "any") == "007"
    assert _value("5432\n", "number") == 5432
    assert _value("true", "bool") is True
    assert _value('{"port": 5432}', "string", key="port") == "5432"
    assert _value('{"hosts": ["a"]}', "list(string)", key="hosts") == ["a"]
    assert _value("a,b", "list(string)", is_list=True) == ["a", "b"]
    assert _value('{"user": "u", "host": "h"}', "object({user = string})") == {"user": "u"}


@pytest.mark.parametrize(
    ("text", "type", "more", "cause"),
    [
        ("hunter2", "number", {}, "does not fit"),
        ("hunter2", "map(string)", {}, "not JSON"),
        ("hunter2", "string", {"key": "password"}, "not a JSON object"),
        ("hunter2", "string", {"options": ["a"]}, "options"),
        ('["hunter2"]', "string", {"key": "password"}, "not a JSON object"),
        ('{"hunter2": 1}', "string", {"key": "password"}, 'no key "password"'),
        ('{"hunter2": []}', "map(string)", {}, "does not fit"),
        ('{"password": null}', "string", {"key": "password"}, "null"),
        ('{"password": NaN}', "number", {"key": "password"}, "does not fit"),
        ("[" * 60_000, "list(any)", {}, "not JSON"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_value_that_does_not_fit_is_refused_without_being_shown(text, type, more, cause):
    with pytest.raises(Unusable, match=cause) as refused:
        _value(text, type, **more)
    assert "hunter2" not in str(refused.value)
