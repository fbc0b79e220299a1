"""What a check learns from each cloud, and what a run is given."""

import json
from fnmatch import fnmatchcase

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from groundplan.domain.base.errors import Faults
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.integrations.kinds import cleaned
from groundplan.services.integrations.selection import require_clouds
from integrations import emulators
from integrations.making import READER, ROLE, azure, bucket, git, google, integration
from support.api import unique
from support.git_server import GitServer


def check(api, made):
    return api.post(f"integrations/{made['name']}/check")


def test_a_check_retrieves_the_subscription_the_project_and_the_cluster(admin, sign_in, registry):
    assert check(admin, azure(admin, sign_in.url))["metadata"]["subscription"] == emulators.SUBSCRIPTION
    assert check(admin, google(admin, sign_in.url))["metadata"]["number"] == "4711"
    secrets = {"kubeconfig": emulators.kubeconfig(sign_in.url, registry.certificate)}
    found = check(admin, integration(admin, "kubernetes", secrets=secrets))["metadata"]
    assert found == {"server": sign_in.url, "version": "v1.34.3", "user": "ci"}


def test_a_failed_check_names_the_cause_and_not_the_secret(admin, sign_in):
    with emulators.serving(emulators.SignIn) as gone:
        pass
    cluster = {"kubeconfig": emulators.kubeconfig(sign_in.url, token="expired")}
    for made, said in (
        (azure(admin, sign_in.url, secret="wrong-secret-52e1"), "AADSTS7000215"),
        (azure(admin, sign_in.url, subscription=emulators.TENANT), "subscription: the answer was HTTP 404"),
        (azure(admin, gone.url), "did not answer"),
        (google(admin, sign_in.url, rsa.generate_private_key(65537, 2048)), "Invalid JWT Signature"),
        (integration(admin, "kubernetes", secrets=cluster), "HTTP 401"),
        (
            integration(admin, "aws", {"region": "us-east-1", "profile": "absent"}),
            "(absent) could not be found",
        ),
    ):
        found = check(admin, made)
        assert found["status"] == "failed"
        assert said in found["error"]
    assert "wrong-secret-52e1" not in str(admin.replies)


@pytest.fixture
def recorded(trusting):
    """The user's profile `work`, whose requests pass a recorder on their way to the simulated cloud."""
    with emulators.serving(emulators.Recorder) as server:
        server.calls, server.upstream = [], trusting.cloud_url
        keys = "aws_access_key_id = dummy\naws_secret_access_key = dummy-profile-secret"
        at = f"endpoint_url = {server.url}"
        trusting.aws_config.write_text(f"[profile work]\n{keys}\n{at}\n[profile empty]\n{at}\n")
        yield server.calls


def allows(call, action, resource):
    return any(
        action in each["Action"] and any(fnmatchcase(resource, pattern) for pattern in each["Resource"])
        for each in json.loads(call["Policy"])["Statement"]
    )


def test_a_plan_reads_and_an_apply_writes_one_state_alone(admin, recorded):
    config = {"region": "us-east-1", "profile": "work", "role_arn": ROLE, "read_only_role_arn": READER}
    made = integration(admin, "aws", config)
    storage = bucket(admin, made["name"])
    resource = admin.create(
        admin.template(), integrations=[made["name"]], storage=storage["name"], storage_path="a/b.tfstate"
    )
    run = admin.plan(resource)
    planning = [call for call in recorded if run["id"] in call["RoleSessionName"]]
    recorded.clear()
    admin.finish(run)
    applying = [call for call in recorded if run["id"] in call["RoleSessionName"]]

    assert {call["ExternalId"] for call in planning + applying} == {made["external_id"]}
    state = f"arn:aws:s3:::{storage['config']['bucket']}/a/b.tfstate"
    for calls, role, writes in ((planning, READER, False), (applying, ROLE, True)):
        assert {call["RoleArn"] for call in calls if "Policy" not in call} == {role}
        [backend] = [call for call in calls if "Policy" in call]
        assert allows(backend, "s3:GetObject", state)
        assert [allows(backend, "s3:PutObject", key) for key in (state, f"{state}.tflock")] == [writes] * 2
        assert not any(allows(backend, action, f"{state}2") for action in ("s3:GetObject", "s3:PutObject"))

    path = f"integrations/{made['name']}"
    elsewhere = {"config": {"role_arn": ROLE.replace("21", "11")}, "unset": ["read_only_role_arn"]}
    assert resource["name"] in admin.patch(path, elsewhere, 409)["detail"]
    admin.patch(path, {"config": {"role_arn": f"{ROLE}-renamed"}})


def test_a_profile_without_credentials_does_not_become_the_platforms_identity(admin, recorded):
    made = integration(admin, "aws", {"region": "us-east-1", "profile": "empty"})
    assert "holds no credentials" in check(admin, made)["error"]
    assert recorded == []


def test_profiles_and_emulators_are_refused_on_aws():
    faults, url = Faults(), "http://127.0.0.1:9023"
    cleaned("aws", {"region": "us-east-1", "profile": "work"}, {}, False, faults)
    key = {"service_account_key": emulators.service_account(url)}
    cleaned("google", {"project": "shop-prod", "endpoint": url}, key, False, faults)
    assert [e.field for e in faults.errors] == [
        "config.profile",
        "config.endpoint",
        "secrets.service_account_key",
    ]


def test_each_cloud_that_a_version_uses_needs_an_integration():
    faults, has = Faults(), [Integration(id="a", kind="aws", creator="admin")]
    providers = [
        "hashicorp/aws",
        "hashicorp/random",
        "hashicorp/azurerm",
        "Azure/azapi",
        "hashicorp/google-beta",
    ]
    require_clouds(has, providers, faults)
    assert [error.message.split()[-1] for error in faults.errors] == ["azure.", "google."]


PRINTS = """
variable "into" { type = string }
resource "terraform_data" "this" {
  provisioner "local-exec" {
    command = <<-EOT
      { env; cat "$GOOGLE_APPLICATION_CREDENTIALS" "$KUBE_CONFIG_PATH"; } | tee ${var.into}
    EOT
  }
}
"""


def test_a_run_gets_what_its_integrations_give_and_its_log_shows_no_secret(admin, sign_in, tmp_path):
    secrets = {"kubeconfig": emulators.kubeconfig(sign_in.url)}
    made = [
        azure(admin, sign_in.url),
        google(admin, sign_in.url),
        integration(admin, "kubernetes", secrets=secrets),
        integration(admin, "variables", {"DD_SITE": "eu"}, {"DD_API_KEY": "a 'b' $c-6d1f09e3"}),
    ]
    resource = admin.create(
        admin.template(PRINTS),
        integrations=[each["name"] for each in made],
        variables={"into": str(tmp_path / "seen")},
    )
    log, seen = admin.logs(admin.run(resource)), (tmp_path / "seen").read_text()
    for plain in ("DD_SITE=eu", "GOOGLE_PROJECT=shop-prod", f"ARM_SUBSCRIPTION_ID={emulators.SUBSCRIPTION}"):
        assert plain in log
    key_line = emulators.pem(emulators.google_key()).splitlines()[3]
    for secret in ("a 'b' $c-6d1f09e3", emulators.CLIENT_SECRET, emulators.TOKEN, key_line):
        assert secret in seen
        assert secret not in log


def test_a_private_repository_and_a_private_registry_each_get_their_own_token(admin, registry, tmp_path):
    address = registry.publish("acme/labels/aws", "1.2.0", {"main.tf": 'output "word" { value = "nested" }'})
    template = unique()
    admin.post("templates", {"name": template})
    with GitServer(tmp_path, "git-token-3fa8d215") as server:
        repository = server.repository("network")
        main = f'module "m" {{ source = "{address}" }}\noutput "word" {{ value = module.m.word }}\n'
        repository.commit({"main.tf": main})

        def imported(*names):
            new = {"version": "1", "source": {"git": repository.url}, "integrations": names}
            admin.post(f"templates/{template}/versions", new, 202)
            return admin.imported(template)

        for_git = git(admin, server.host, server.token)["name"]
        for_registry = integration(admin, "registry", {"host": registry.host}, {"token": registry.token})[
            "name"
        ]
        assert "git integration" in imported(for_registry)["error"]
        assert "token for that registry" in imported(for_git)["error"]
        assert imported(for_git, for_registry)["status"] == "ready"
    assert server.passwords == {server.token}
    assert admin.outputs(admin.provisioned(template)) == {"word": "nested"}
    admin.get(f"templates/{template}/versions/1/logs")
    everything = f"{admin.replies} {admin.platform.items()}"
    assert server.token not in everything
    assert registry.token not in everything
