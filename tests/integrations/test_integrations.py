import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from cfnlint.api import lint

from integrations.emulators import google_key, kubeconfig, pem
from integrations.making import READER, ROLE, aws, bucket, git, integration, messages
from support.api import ECHO, Api, fields, unique
from support.platform import LocalPlatform

SECRET = "planted-secret-c41f77e0"
REGION = {"region": "us-east-1"}


def test_a_secret_goes_in_and_does_not_come_out(api, platform):
    name = git(api, token=SECRET)["name"]
    changed = api.patch(f"integrations/{name}", {"secrets": {"token": SECRET + "-rotated"}})
    api.patch(f"integrations/{name}", {"config": {"token": SECRET}, "secrets": {"ssh_key": SECRET}}, 422)
    assert api.post(f"integrations/{name}/check")["status"] == "unverified"
    history = [
        each for each in api.all("audit", since=changed["created_at"]) if each["subject"].endswith(name)
    ]
    assert [each["type"].rpartition(".")[2] for each in history] == ["created", "updated", "checked"]
    assert history[1]["changes"] == {"secrets.token": {"before": None, "after": None, "sensitive": True}}
    assert changed["secrets"] == {"token": None}
    assert SECRET not in f"{api.replies} {platform.items()} {platform.output.read_text()}"


def test_a_read_written_back_erases_no_secret(api):
    made = git(api)
    api.patch(f"integrations/{made['name']}", {"secrets": made["secrets"]}, 422)
    assert api.patch(f"integrations/{made['name']}", {"config": made["config"]}) == made


def test_a_secret_does_not_follow_its_integration_to_another_host(api):
    path, moved = f"integrations/{git(api)['name']}", {"config": {"host": "Other.example.com:443"}}
    assert fields(api.patch(path, moved, 422)) == ["secrets"]
    assert api.patch(path, {**moved, "secrets": {"token": "new"}})["config"] == {"host": "other.example.com"}


def test_an_edit_from_an_outdated_read_is_refused(api):
    path = f"integrations/{git(api)['name']}"
    seen = {"If-Match": api.send("GET", path).headers["ETag"]}
    api.patch(path, {"description": "first"}, headers=seen)
    api.patch(path, {"description": "second"}, 412, headers=seen)


def test_members_see_names_and_kinds_and_only_admins_manage(api):
    name, member = aws(api)["name"], api.person("write")
    seen = member.get(f"integrations/{name}")
    assert (seen["kind"], seen["config"], seen["external_id"], seen["trust_policy"]) == (
        "aws",
        None,
        None,
        None,
    )
    assert seen in member.all("integrations")
    aws(member, status=403)
    member.patch(f"integrations/{name}", {"description": "mine"}, 403)
    member.post(f"integrations/{name}/check", status=403)
    member.get(f"integrations/{name}/role-template", 403)
    member.delete(f"integrations/{name}", 403)
    api.person().get("integrations", 403)


def test_a_role_trusts_the_functions_with_an_external_id_that_nobody_chose(api, platform):
    made = integration(api, "aws", {**REGION, "role_arn": ROLE, "read_only_role_arn": READER})
    assert made["external_id"] != aws(api)["external_id"]
    condition = made["trust_policy"]["Statement"][0]["Condition"]
    assert condition["StringEquals"] == {"sts:ExternalId": made["external_id"]}
    functions = f":role{platform.environment['GROUNDPLAN_ROLE_PATH']}functions/*"
    assert condition["ArnLike"]["aws:PrincipalArn"].endswith(functions)
    api.patch(f"integrations/{made['name']}", {"config": {"external_id": "mine"}}, 422)

    generated = api.get(f"integrations/{made['name']}/role-template")
    roles = [each["Properties"] for each in generated["template"]["Resources"].values()]
    assert [f"arn:aws:iam::{generated['account']}:role{r['Path']}{r['RoleName']}" for r in roles] == [
        ROLE,
        READER,
    ]
    assert all(role["AssumeRolePolicyDocument"] == made["trust_policy"] for role in roles)
    assert lint(json.dumps(generated["template"])) == []


def test_a_prefix_lets_the_role_make_the_examples_iam_role(api):
    """The calls are those of the AWS provider, as it creates, retags and destroys that role on moto."""
    calls = """
        CreateRole DeleteRole DeleteRolePolicy GetRole GetRolePolicy ListAttachedRolePolicies
        ListInstanceProfilesForRole ListRolePolicies PutRolePolicy TagRole UntagRole UpdateRoleDescription
    """
    name = integration(api, "aws", {**REGION, "role_arn": ROLE})["name"]
    template = api.get(f"integrations/{name}/role-template")["template"]
    _, (policy,), otherwise = template["Resources"]["Role"]["Properties"]["Policies"]["Fn::If"]
    (statement,) = policy["PolicyDocument"]["Statement"]
    assert set(statement["Action"]) >= {f"iam:{call}" for call in calls.split()}
    assert statement["Resource"]["Fn::Sub"].endswith(":role/${ManagedRolePrefix}*")
    assert (template["Parameters"]["ManagedRolePrefix"]["Default"], otherwise) == (
        "",
        {"Ref": "AWS::NoValue"},
    )


def test_the_read_only_role_reads_secrets_only_when_asked(api):
    name = integration(api, "aws", {**REGION, "role_arn": ROLE, "read_only_role_arn": READER})["name"]
    plain = api.get(f"integrations/{name}/role-template")["template"]
    asked = api.get(f"integrations/{name}/role-template", read_secrets="true")["template"]
    (policy,) = asked["Resources"]["ReadOnlyRole"]["Properties"]["Policies"]
    read, decrypt = policy["PolicyDocument"]["Statement"]
    assert (read["Action"], decrypt["Action"]) == ("secretsmanager:GetSecretValue", "kms:Decrypt")
    assert "secretsmanager.*.amazonaws.com" in decrypt["Condition"]["StringLike"]["kms:ViaService"]
    assert lint(json.dumps(asked)) == []
    del asked["Resources"]["ReadOnlyRole"]["Properties"]["Policies"]
    assert asked == plain

    single = integration(api, "aws", {**REGION, "role_arn": ROLE})["name"]
    refused = api.get(f"integrations/{single}/role-template", 409, read_secrets="true")
    assert "read_only_role_arn" in refused["detail"]


@pytest.mark.parametrize("field", ["role_arn", "read_only_role_arn"])
def test_none_of_the_platforms_own_roles_can_be_named(api, platform, field):
    state = platform.environment["GROUNDPLAN_STATE_ROLE_ARN"]
    account, path = state.partition(":role")[0], platform.environment["GROUNDPLAN_ROLE_PATH"]
    for role in (
        state,
        f"{account}:role/{state.rpartition('/')[2].upper()}",
        f"{account}:role{path}functions/x",
    ):
        refused = integration(api, "aws", {**REGION, "role_arn": ROLE, field: role}, status=422)
        assert "own roles" in messages(refused)


def test_a_check_retrieves_the_account_and_lasts_until_the_next_change(api, platform):
    own = platform.cloud("sts").get_caller_identity()["Account"]
    assert api.post("integrations/sandbox/check")["metadata"]["account"] == own
    path = f"integrations/{aws(api, f'arn:aws:iam::{own}:role/deploy')['name']}"
    checked = api.post(f"{path}/check")
    assert (checked["status"], ":assumed-role/deploy/" in checked["metadata"]["arn"]) == ("ok", True)
    assert api.get(path)["check"] == checked
    assert (
        api.patch(path, {"config": {"read_only_role_arn": f"arn:aws:iam::{own}:role/reader"}})["check"]
        is None
    )
    assert "/reader/" in api.post(f"{path}/check")["metadata"]["read_only_arn"]


def test_a_deleted_sandbox_stays_away(tmp_path):
    with LocalPlatform(tmp_path / "data") as platform:
        Api(platform).delete("integrations/sandbox")
    with platform:
        api = Api(platform)
        assert (api.all("integrations"), [each["name"] for each in api.all("storages")]) == ([], ["default"])


def test_a_file_saved_on_windows_is_stored_like_a_clean_one(api):
    key, config = pem(google_key()), {"host": "git.example.com"}
    made = integration(api, "git", config, {"ssh_key": key})
    saved = {"ssh_key": "\ufeff" + key.replace("\n", "\r\n") + "\r\n"}
    assert api.patch(f"integrations/{made['name']}", {"secrets": saved})["revision"] == 1


SERVER = "https://127.0.0.1:6443"
HIDDEN = kubeconfig(SERVER).replace('"token"', '"exec": {"command": "x"}, "exec": null, "token"')


@pytest.mark.parametrize(
    ("kind", "config", "secrets", "said"),
    [
        ("aws", {"regoin": "us-east-1"}, {}, 'Did you mean "region"'),
        ("aws", REGION, {}, "config.role_arn: Give a role"),
        ("aws", {**REGION, "role_arn": "deploy"}, {}, "config.role_arn: Must be a role's ARN"),
        ("aws", {"region": "us-east-1\nx = y", "role_arn": ROLE}, {}, "config.region"),
        (
            "aws",
            {**REGION, "role_arn": ROLE, "read_only_role_arn": READER.replace("21", "11")},
            {},
            "account",
        ),
        ("aws", REGION, {"access_key_id": "AKIAX"}, "Give both"),
        ("aws", REGION, {"access_key_id": "ASIAX", "secret_access_key": "x"}, "temporary"),
        ("azure", {"tenant_id": "x"}, {}, "secrets.client_secret: Is required"),
        (
            "google",
            {"project": "shop-prod"},
            {"service_account_key": '{"type": "external_account"}'},
            "JSON key",
        ),
        ("google", {"project": "shop-prod", "endpoint": "ftp://127.0.0.1"}, {}, "config.endpoint"),
        ("git", {"host": "https://git.example.com"}, {"token": "x"}, "without a scheme"),
        ("git", {"host": "git.example.com"}, {"token": "a\nhost=b"}, "secrets.token"),
        ("git", {"host": "git.example.com"}, {"ssh_key": "ssh-ed25519 AAAA"}, "a private key"),
        ("kubernetes", {}, {"kubeconfig": "~/.kube/config"}, "not its path"),
        ("kubernetes", {}, {"kubeconfig": "a: [b"}, "not valid YAML"),
        ("kubernetes", {}, {"kubeconfig": "a: &a [1]\nb: *a"}, "aliases"),
        ("kubernetes", {}, {"kubeconfig": "[" * 100_000}, "levels deep"),
        ("kubernetes", {}, {"kubeconfig": kubeconfig("https://[x")}, "needs a `server`"),
        ("kubernetes", {}, {"kubeconfig": HIDDEN}, "appears twice"),
        ("kubernetes", {}, {"kubeconfig": kubeconfig(SERVER, exec={"command": "x"})}, "run a command"),
        ("kubernetes", {}, {"kubeconfig": kubeconfig(SERVER, **{"auth-provider": {}})}, "run a command"),
        (
            "kubernetes",
            {"allow_sign_in_command": True},
            {"kubeconfig": kubeconfig(SERVER, tokenFile="t")},
            "read a file",
        ),
        ("kubernetes", {}, {"kubeconfig": kubeconfig(SERVER, **{"client-key": "k"})}, "read a file"),
        ("variables", {}, {}, "between 1 and"),
        ("variables", {"A": 1}, {"B=C": "x"}, "config.A: Must be text"),
        ("variables", {}, {"AWS_SECRET_ACCESS_KEY": "x"}, "kind aws"),
        *(
            ("variables", {}, {name: "x"}, "cannot be set")
            for name in ("PATH", "LD_PRELOAD", "TF_CLI_ARGS", "https_proxy", "GIT_SSH_COMMAND", "BASH_ENV")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_integration_is_refused_with_its_cause(api, kind, config, secrets, said):
    assert said in messages(integration(api, kind, config, secrets, 422))


def test_a_kubeconfig_may_run_a_command_once_that_is_allowed(api):
    text = "\ufeff" + json.dumps(json.loads(kubeconfig(SERVER, exec={"command": "aws"})), indent="\t")
    made = integration(
        api, "kubernetes", {"allow_sign_in_command": True}, {"kubeconfig": text.replace("\n", "\r\n")}
    )
    assert api.post(f"integrations/{made['name']}/check")["status"] == "unverified"
    assert "run a command" in messages(
        api.patch(f"integrations/{made['name']}", {"unset": ["allow_sign_in_command"]}, 422)
    )


@pytest.fixture
def teams(api):
    """Two abstract resources without integrations, and an abstract template for their children."""
    team = api.template(None)
    return api.create(team, integrations=[]), api.create(team, integrations=[]), api.template(None, [team])


def test_an_integration_is_used_only_within_its_scope(api, teams):
    ours, theirs, child = teams
    name = aws(api, scope=ours["id"])["name"]
    api.create(child, ours, integrations=[name])
    assert ours["id"] in messages(api.create(child, theirs, integrations=[name], status=422))
    assert api.patch(f"integrations/{name}", {"scope": theirs["id"]}, 409)["code"] == "in_use"
    api.patch(f"integrations/{name}", {"scope": "organization"})
    api.create(child, theirs, integrations=[name])
    assert fields(aws(api, scope="nowhere", status=422)) == ["scope"]


def test_the_narrowest_default_wins_and_a_scope_has_one_for_each_cloud(api, teams):
    ours, theirs, _ = teams
    child = api.template(parents=[ours["template"]])
    name = aws(api, scope=ours["id"], default=True)["name"]
    assert aws(api, scope=ours["id"], default=True, status=409)["code"] == "default_taken"
    assert api.create(child, ours)["integrations"] == [name]
    assert api.create(child, theirs)["integrations"] == ["sandbox"]


def test_a_resource_has_known_integrations_and_one_for_each_cloud(api, echo):
    assert 'Did you mean "sandbox"' in messages(api.create(echo, integrations=["sandbx"], status=422))
    assert "Keep one" in messages(api.create(echo, integrations=["sandbox", aws(api)["name"]], status=422))


def test_one_in_use_cannot_be_deleted(api, echo):
    name = aws(api)["name"]
    resource, storage = api.create(echo, integrations=[name]), bucket(api, name)
    detail = api.delete(f"integrations/{name}", 409)["detail"]
    assert resource["name"] in detail
    assert storage["name"] in detail
    api.delete(f"resources/{resource['id']}")
    api.delete(f"storages/{storage['name']}")
    api.delete(f"integrations/{name}", 204)
    api.get(f"integrations/{name}", 404)


def test_a_delete_and_a_first_use_at_the_same_moment_do_not_both_succeed(api):
    template = api.template(None)
    for _ in range(4):
        name = git(api)["name"]
        new = {"name": unique(), "template": template, "integrations": [name]}
        with ThreadPoolExecutor(2) as pool:
            using = pool.submit(api.send, "POST", "resources", new)
            deleting = pool.submit(api.send, "DELETE", f"integrations/{name}")
        assert (using.result().status_code, deleting.result().status_code) in ((201, 409), (422, 204))


def test_a_publisher_of_one_template_gets_only_the_credentials_meant_for_it(api):
    ours, theirs = unique(), unique()
    for name in (ours, theirs):
        api.post("templates", {"name": name})
    publisher = api.person("write", f"template:{ours}")
    for other in (git(api), git(api, scope=f"template:{theirs}"), aws(api)):
        new = {"version": "1", "source": {"upload": publisher.upload(ECHO)}, "integrations": [other["name"]]}
        assert fields(publisher.post(f"templates/{ours}/versions", new, 422)) == ["integrations"]
    meant = git(api, scope=f"template:{ours}")["name"]
    publisher.version(ours, integrations=[meant])
    assert ours in api.delete(f"integrations/{meant}", 409)["detail"]
