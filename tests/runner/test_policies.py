import json
from pathlib import Path

from groundplan.domain.runs.plans import Summary
from groundplan.wire import jobs

EXAMPLES = Path(__file__).parents[2] / "examples" / "policies"
HEAD = "package groundplan\n"


def policies(**sources):
    return [
        jobs.PolicySource(name=name, rego=rego, may_approve=name != "unprivileged")
        for name, rego in sources.items()
    ]


def test_policies_judge_the_redacted_plan_and_its_context(stand_in):
    stand_in.module('variable "key" {}\nresource "terraform_data" "a" { input = var.key }')
    sources = policies(
        peeks=HEAD + "warn contains input.plan.resource_changes[0].change.after.input",
        refuses=HEAD + "deny contains input.requester if input.summary.add == 1\napprove := true",
        approves="\ufeff" + HEAD + "approve if input.summary.destroy == 0\r\n",
        unprivileged=HEAD + "approve := true",
        fails=HEAD + "\ndeny contains to_number(input.requester)",
    )
    planned = stand_in.plan(
        variables={"key": "planted-key"},
        sensitive=["key"],
        policies=sources,
        policy_context={"requester": "dev"},
    ).planned
    assert [(one.outcome, one.messages) for one in planned.policies[:4]] == [
        ("warn", ["(sensitive)"]),
        ("deny", ["dev"]),
        ("auto_approve", []),
        ("pass", []),
    ]
    assert planned.policies[4].outcome == "deny" and "line 3" in planned.policies[4].messages[0]


def test_a_broken_policy_is_refused_with_its_line(stand_in):
    request = json.dumps({"method": "GET", "url": stand_in.url})
    broken = policies(
        syntax=HEAD + "deny contains if if",
        network=HEAD + f"deny contains http.send({request})",
        runtime=HEAD + "deny contains opa.runtime()",
        package="\npackage main\ndeny contains 1",
    )
    sources = [*broken, *policies(typo=HEAD + "denny contains 1", sound=HEAD + "deny contains 1")]
    *refused, typo, sound = stand_in.do(jobs.PolicyTask(id="check", policies=sources)).policies
    assert [(one.outcome, "line 2" in one.messages[0]) for one in refused] == [("deny", True)] * 4
    assert (typo.outcome, sound.outcome) == ("deny", "pass")


def test_the_example_policies_do_what_they_say(stand_in):
    def outcome(example, kind, actions, before=None, after=None, unknown=None, **context):
        change = {"actions": actions, "before": before, "after": after, "after_unknown": unknown or {}}
        plan = {"resource_changes": [{"address": f"{kind}.x", "type": kind, "change": change}]}
        stand_in.artifacts["plan.json"] = json.dumps(plan).encode()
        context = {
            "summary": Summary(change=1).model_dump(),
            "resource": {"name": "shop"},
            "tags": {},
        } | context
        source = policies(example=(EXAMPLES / f"{example}.rego").read_text())
        result = stand_in.do(jobs.PolicyTask(id="try", policies=source, context=context)).policies[0]
        assert "broken" not in str(result.messages)
        return result.outcome

    def bucket(kind, **after):
        return outcome("no-public-bucket", f"aws_s3_bucket_{kind}", ["create"], after=after)

    assert (bucket("acl", acl="public-read"), bucket("acl", acl="private")) == ("deny", "pass")
    assert (
        bucket("policy", policy='{"Statement": {"Effect": "Allow", "Principal": {"AWS": ["*"]}}}') == "deny"
    )
    assert bucket("acl", acl="(sensitive)") == "deny"
    assert bucket("policy") == "warn"

    assert outcome("required-tags", "aws_vpc", ["update"], tags={"Team": "a"}) == "deny"
    assert outcome("required-tags", "aws_vpc", ["update"], tags={"Team": "a", "CostCenter": "1"}) == "pass"

    assert outcome("no-replacing-a-database", "aws_db_instance", ["delete", "create"]) == "deny"
    assert outcome("no-replacing-a-database", "aws_db_instance", ["delete"], action="destroy") == "pass"

    def update(after, unknown=None):
        before = {"tags": {}, "password": "(sensitive)"}
        return outcome("tag-only-changes", "aws_db_instance", ["update"], before, before | after, unknown)

    assert update({"tags": {"a": "b"}}, {"tags_all": True}) == "auto_approve"
    assert update({"password": "(sensitive, changed)"}) == update({}, {"policy": True}) == "pass"
