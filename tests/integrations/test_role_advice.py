import pytest

from support import toy
from support.api import Api
from support.memory import tofu

ROLES = {"role_arn": "arn:aws:iam::210987654321:role/deploy"}
READER = {"read_only_role_arn": "arn:aws:iam::210987654321:role/read"}
# As the AWS provider reports them.
REFUSED = (
    "reading Secrets Manager Secret Version: operation error Secrets Manager: GetSecretValue, api error "
    "AccessDeniedException: User: arn:aws:sts::210987654321:assumed-role/read/run is not authorized to\n"
    "perform: secretsmanager:GetSecretValue on resource: db"
)
KEY_REFUSED = "api error AccessDeniedException: Access to KMS is not allowed"


@pytest.mark.parametrize(
    ("config", "error", "advised"),
    [
        (ROLES | READER, REFUSED, True),
        (ROLES | READER, KEY_REFUSED, True),
        pytest.param(ROLES | READER, REFUSED * 100, True, id="long"),
        (ROLES | READER, "is not authorized to perform: s3:GetObject", False),
        (ROLES, REFUSED, False),
    ],
)
def test_a_plan_that_may_not_read_a_secret_names_the_option(memory, monkeypatch, config, error, advised):
    def refuse(*_):
        raise tofu.TofuFailed(error)

    api = Api(memory)
    api.post("integrations", {"name": "prod", "kind": "aws", "config": {"region": "us-east-1", **config}})
    resource = api.create(api.template(toy.source()), integrations=["prod"])
    monkeypatch.setattr(tofu, "plan", refuse)
    said = api.wait(api.start(resource), "error")["error"]
    assert said.startswith(error[:100])
    assert ("role-template prod --read-secrets" in said) == advised
