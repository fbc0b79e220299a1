"""Grants, approval rules, integrations and policies."""

from promises import checks
from promises.model import INTEGRATION, ORGANIZATION, ROLES, Edit
from promises.operations.registry import operation
from promises.walk import PEOPLE
from support import toy


@operation(weight=3)
def grant(walk):
    grantee, resource = walk.pick(PEOPLE), walk.pick_resource()
    held = walk.model.grants[resource.id].get(grantee)
    _grant(walk, grantee, walk.pick(each for each in (*ROLES, *["owner"] * 4) if each != held), resource)


@operation(weight=10)
def demote_a_voter(walk):
    model = walk.model
    run = walk.pick(each for each in model.runs.values() if each.status == "approval_pending" and each.votes)
    voter, above = walk.pick(run.votes), [run.resource, *run.resource.ancestors]
    _grant(
        walk, voter, "write", walk.pick(each for each in above if model.grants[each.id].get(voter) == "owner")
    )


def _grant(walk, grantee, role, resource):
    model = walk.model
    person = walk.pick_person("owner", resource)
    body = {"principal": grantee, "role": role, "scope": resource.id}
    may = model.has_role(person, "owner", resource)
    walk.request(person, "POST", "grants", body, may=may, event="grant.created")
    model.grants[resource.id][grantee] = role


@operation(weight=1)
def revoke_grant(walk):
    model, resource = walk.model, walk.pick_resource()
    grantee = walk.pick(model.grants[resource.id])
    grants = walk.admin.all("grants", scope=resource.id)
    (id,) = (each["id"] for each in grants if (each["principal"], each["scope"]) == (grantee, resource.id))
    person = walk.pick_person("owner", resource)
    may = model.has_role(person, "owner", resource)
    walk.request(person, "DELETE", f"grants/{id}", may=may, event="grant.deleted")
    del model.grants[resource.id][grantee]


@operation(weight=5)
def change_approval_rules(walk):
    model = walk.model
    resource = walk.pick_resource() if walk.random.random() < 0.25 else None
    rules = model.rules(resource) if resource else model.approval[ORGANIZATION]
    if not rules["required"] or rules["allow_self"]:
        change = {"required": True, "allow_self": False}
    else:
        other_quorum = {"approvers": 3 - rules["approvers"]}
        other_way = {"by_forecast": not rules["by_forecast"]}
        change = walk.pick([{"required": False}, {"allow_self": True}, other_way, *[other_quorum] * 4])
    path = f"resources/{resource.id}/settings" if resource else "settings"
    walk.request("admin", "PATCH", path, {"approval": change}, may=True, event="settings.updated")
    model.approval.setdefault(resource.id if resource else ORGANIZATION, {}).update(change)


@operation(weight=3)
def edit_integration(walk):
    model, person = walk.model, walk.pick_person("admin")
    number = len(model.integration_edits) + 1
    body = walk.pick([{"config": {"FLAVOUR": str(number)}}, {"secrets": {"KEY": f"{checks.SECRET}{number}"}}])
    may = model.has_role(person, "admin")
    walk.request(person, "PATCH", f"integrations/{INTEGRATION}", body, may=may, event="integration.updated")
    model.integration_edits.append(Edit(model.tick(), frozenset([person])))


@operation(weight=14)
def edit_the_integration_of_a_waiting_plan(walk):
    waiting = (run for run in walk.model.runs.values() if run.status == "approval_pending")
    walk.pick(run for run in waiting if "integration" in run.values and not run.destroys)
    edit_integration(walk)


@operation(weight=3)
def attach_policy(walk):
    model = walk.model
    choices = {"keep-production": toy.KEEP_PRODUCTION, "approve-routine": toy.APPROVE_ROUTINE}
    name = walk.pick(each for each in choices if each not in model.policies)
    scope = walk.pick(walk.pick_resource().scopes)
    body = {"name": name, "scope": scope, "rego": choices[name], "auto_approve": name == "approve-routine"}
    walk.request("admin", "POST", "policies", body, may=True, event="policy.created")
    model.policies[name] = (scope, choices[name])


@operation(weight=1)
def detach_policy(walk):
    name = walk.pick(walk.model.policies)
    walk.request("admin", "DELETE", f"policies/{name}", may=True, event="policy.deleted")
    del walk.model.policies[name]
