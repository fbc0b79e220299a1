"""Secret references and run options, where they meet the other features. In memory."""

import pytest

from support import toy
from support.api import Api, fields
from support.memory.errors import aws_error

PREFIX = "arn:aws:secretsmanager:us-east-1:111111111111:secret:"
DB = f"{PREFIX}shop/db-AbCdEf"
OTHER = f"{PREFIX}bank/db-AbCdEf"
FIRST, ROTATED = "first-Secret-4711", "rotated-Secret-0815"
REFERENCE = {"password": {"arn": DB}}


@pytest.fixture
def api(memory):
    memory.secrets.values |= {DB: FIRST, OTHER: "other-Secret-1234"}
    return Api(memory)


@pytest.fixture
def template(api):
    return api.template(toy.source())


def _integration(api, *prefixes):
    config = {
        "region": "us-east-1",
        "role_arn": "arn:aws:iam::111111111111:role/deploy",
        "read_only_role_arn": "arn:aws:iam::111111111111:role/plan",
        "secret_prefixes": list(prefixes),
    }
    api.post("integrations", {"name": "shop", "kind": "aws", "config": config})
    return ["shop"]


def _applied(api, resource):
    return api.post(f"resources/{resource['id']}/outputs/password/reveal")["value"]


def _changes(run):
    return {(each["kind"], each["name"]): each for each in run["changes"]}


def test_each_plan_reads_the_secret_and_its_apply_uses_what_it_read(api, memory, template):
    resource = api.create(template, secret_references=REFERENCE)
    shown = resource["inputs"]["password"]
    assert (shown["value"], shown["sensitive"], shown["source"]["arn"]) == (None, True, DB)
    run = api.plan(resource)
    memory.secrets.values[DB] = ROTATED
    api.finish(run)
    assert _applied(api, resource) == FIRST
    assert not api.read(resource)["stale"]

    run = api.plan(resource, "update")
    assert list(_changes(run)) == [("variable", "password")]
    api.finish(run)
    assert _applied(api, resource) == ROTATED
    assert api.run(resource, "update")["changes"] == []


def test_the_value_is_in_no_reply_record_or_mail(api, memory, template):
    api.person("owner", email="owner@example.com")
    resource = api.provisioned(template, secret_references=REFERENCE)
    run = api.run(resource, "update", reason=f"It is {FIRST}")
    for path in ("audit", f"runs/{run['id']}/logs", f"resources/{resource['id']}/revisions"):
        api.get(path)
    assert memory.mail.sent
    assert FIRST not in repr([api.replies, memory.mail.sent, vars(memory.table)])
    assert DB in repr(vars(memory.table))


def test_approvers_see_another_secret_and_its_author_cannot_approve(api, template):
    resource, owner = api.provisioned(template, secret_references=REFERENCE), api.person("owner")
    owner.edit(resource, secret_references={"password": {"arn": OTHER}})
    run = api.plan(resource, "update")
    change = _changes(run)["secret_reference", "password"]
    assert (change["before"], change["after"], change["by"]) == (DB, OTHER, owner.name)
    assert owner.name in run["requesters"]


def test_a_variable_has_one_own_source_at_a_time(api, template):
    both = api.create(template, variables={"password": "x"}, secret_references=REFERENCE, status=422)
    assert fields(both) == ["secret_references.password"]
    unknown = api.create(template, secret_references={"pasword": {"arn": DB}}, status=422)
    assert 'Did you mean "password"' in unknown["detail"]
    resource = api.create(template, variables={"password": "typed-Secret-1"})
    edited = api.edit(resource, secret_references=REFERENCE)
    assert (edited["variables"], list(edited["secret_references"])) == ({}, ["password"])
    assert fields(api.edit(resource, 422, variables={"password": None})) == ["variables.password"]
    assert api.edit(resource, variables={"password": "typed-Secret-2"})["secret_references"] == {}
    restored = api.post(f"resources/{resource['id']}/revisions/{edited['revision']}/restore")
    assert (restored["variables"], list(restored["secret_references"])) == ({}, ["password"])
    assert api.edit(resource, unset=["password"])["secret_references"] == {}
    abstract = api.create(api.template(None), secret_references=REFERENCE, status=422)
    assert fields(abstract) == ["secret_references"]


def test_only_what_is_under_a_prefix_can_be_named(api, template):
    shop = _integration(api, f"{PREFIX}shop/")
    for integrations, cause in ((shop, "not under the secret_prefixes"), ([], "has none")):
        body = {"integrations": integrations, "secret_references": {"password": {"arn": OTHER}}}
        refused = api.create(template, status=422, **body)
        assert (fields(refused), cause in refused["detail"]) == (["secret_references.password"], True)
    in_sandbox = api.create(template, secret_references={"password": {"arn": OTHER}})
    assert fields(api.edit(in_sandbox, 422, integrations=shop)) == ["secret_references.password"]
    api.patch("integrations/sandbox", {"config": {"secret_prefixes": []}})
    api.start(in_sandbox, status=422)


def test_an_admin_of_the_integrations_scope_cannot_widen_its_prefixes(api):
    team = api.create(api.template(None))
    _integration(api, f"{PREFIX}shop/")
    api.patch("integrations/shop", {"scope": team["id"]})
    api.person("owner", team).patch("integrations/shop", {"config": {"secret_prefixes": [PREFIX]}}, 403)
    refused = api.patch("integrations/shop", {"config": {"secret_prefixes": [f"{PREFIX}*"]}}, 422)
    assert fields(refused) == ["config.secret_prefixes"]


def test_what_aws_finds_for_a_partial_arn_must_be_under_a_prefix_too(api, memory, template):
    memory.secrets.values[f"{PREFIX}shop-master-AbCdEf"] = FIRST
    partial = {"password": {"arn": f"{PREFIX}shop-master"}}
    resource = api.create(
        template, integrations=_integration(api, f"{PREFIX}shop"), secret_references=partial
    )
    assert "not under the secret_prefixes" in api.run(resource, expect="error")["error"]


def test_narrowed_prefixes_stop_plans_but_not_edits_checks_or_a_destroy(api, memory, template):
    shop = _integration(api, f"{PREFIX}shop/")
    resource = api.provisioned(template, integrations=shop, secret_references=REFERENCE)
    memory.hold_jobs = True
    queued = api.start(resource, "dry_run")
    api.patch("integrations/shop", {"unset": ["secret_prefixes"]})
    memory.hold_jobs = False
    assert "not under the secret_prefixes" in api.wait(queued, "error")["error"]
    assert "not under the secret_prefixes" in api.edit(resource, labels=["kept"])["warnings"][0]
    assert fields(api.start(resource, "update", 422)) == ["secret_references.password"]
    for action in ("check_drift", "destroy"):
        assert "The value of the last apply is used" in api.run(resource, action)["plan"]["warnings"][0]


def test_a_secret_that_is_gone_stops_a_recreate_before_anything_is_destroyed(api, memory, template):
    resource = api.provisioned(template, secret_references=REFERENCE)
    objects = set(memory.objects)
    waiting = api.plan(resource, "recreate")
    del memory.secrets.values[DB]
    for run in (api.finish(waiting, "error"), api.run(resource, "recreate", "error")):
        assert f"{DB} does not exist" in run["error"]
    assert memory.objects == objects
    api.run(resource, "destroy")
    assert not memory.objects


def test_a_refused_read_names_the_role_and_the_permission(api, memory, template):
    memory.secrets.values[DB] = aws_error("AccessDeniedException")
    resource = api.create(template, integrations=_integration(api, PREFIX), secret_references=REFERENCE)
    error = api.run(resource, expect="error")["error"]
    assert "role/plan, which needs secretsmanager:GetSecretValue" in error


def test_frozen_holds_for_the_value_that_is_read_and_unique_is_refused(api, memory):
    template = api.template(toy.source(), variables={"password": {"frozen": True}, "size": {"unique": True}})
    assert "unique" in api.create(template, secret_references={"size": {"arn": DB}}, status=422)["detail"]
    resource = api.provisioned(template, variables={"password": FIRST})
    api.edit(resource, secret_references=REFERENCE)
    api.run(resource, "update")
    memory.secrets.values[DB] = ROTATED
    assert "frozen" in api.run(resource, "update", "error")["error"]
    api.run(resource, "recreate")
    assert _applied(api, resource) == ROTATED


def test_a_variables_rules_hold_for_a_secret_reference(api):
    rules = {
        "password": {"pattern": "[a-z]+"},
        "size": {"hidden": True},
        "region": {"locked": True},
        "upstream": {"derive": "{name}"},
    }
    template = api.template(toy.source(), variables=rules)
    for name in ("size", "region", "upstream"):
        refused = api.create(template, secret_references={name: {"arn": DB}}, status=422)
        assert fields(refused) == [f"secret_references.{name}"]
    error = api.run(api.create(template, secret_references=REFERENCE), expect="error")["error"]
    assert ("does not fit the variable" in error, FIRST in error) == (True, False)


def test_a_secret_cannot_carry_tags_past_a_lock(api):
    tag = {"name": "Team", "value": "shop", "inherited_by_children": True, "locked": True}
    team = api.create(api.template(None), dependency_tags=[tag])
    template = api.template(toy.source(), parents=[team["template"]])
    refused = api.create(template, team, secret_references={"tags": {"arn": DB}}, status=422)
    assert "locked a tag" in refused["detail"]


def test_an_entry_of_a_file_sets_and_removes_them(api, template):
    def apply(**entry):
        return api.post("resources/apply", {"resource": {"name": "db", "template": template, **entry}})

    entry = {"secret_references": REFERENCE, "run_options": {"parallelism": 2}}
    assert [apply(**entry)["result"] for _ in "12"] == ["created", "unchanged"]
    assert apply()["changes"] == ["secret_references.password"]


def test_only_an_admin_of_the_organization_sets_a_log_level(api, template):
    creator = api.person("create")
    creator.create(template, run_options={"log_level": "debug"}, status=403)
    for name, value in (("parallelism", 0), ("parallelism", True), ("log_level", "loud"), ("speed", 1)):
        assert fields(api.create(template, run_options={name: value}, status=422)) == [f"run_options.{name}"]
    resource = creator.create(template, run_options={"parallelism": 2})
    api.run(resource)
    debugged = api.edit(resource, run_options={"log_level": "debug"})
    creator.edit(resource, 403, run_options={"log_level": "trace"})
    creator.edit(resource, run_options={"log_level": "debug", "parallelism": 3})
    change = _changes(creator.run(resource, "update"))["run_option", "parallelism"]
    assert (change["before"], change["after"]) == (2, 3)
    creator.edit(resource, run_options={})
    restored = creator.post(f"resources/{resource['id']}/revisions/{debugged['revision']}/restore")
    assert restored["draft"]["run_options"]["log_level"] is None
