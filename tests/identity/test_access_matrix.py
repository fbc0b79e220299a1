"""Every route, for every role in every scope.

Each request is one that passes authorization and then changes nothing that another needs: it reads, or
meets a wrong state, a taken name or an empty change. Whoever may make it gets the very status that the table
gives. Everyone else gets 403 or 404, and each such refusal is in the audit log once.
"""

from collections import Counter
from itertools import product

import pytest

from groundplan.domain.base.ids import now
from groundplan.domain.identity.roles import ROLES
from groundplan_functions.portal import routing
from support.api import ECHO, Api, unique
from support.browser import Visitor
from support.forecasts import Change
from support.git_hosts.github import GitHub
from support.platform import LocalPlatform, eventually

SCOPES = ("organization", "environment", "resource", "elsewhere")
NARROW = (("admin", "organization"), ("admin", "environment"), ("write", "resource"), ("admin", "elsewhere"))
REGO = "package groundplan\nwarn if false\n"


def at_least(role, needed):
    return role is not None and ROLES.index(role) >= ROLES.index(needed)


def on_resource(needed):
    return lambda role, scope: at_least(role, needed) and scope != "elsewhere"


def on_environment(needed):
    return lambda role, scope: at_least(role, needed) and scope in ("organization", "environment")


def on_organization(needed):
    return lambda role, scope: at_least(role, needed) and scope == "organization"


def member(role, scope):
    return role is not None


def anyone(role, scope):
    return True


def nobody(role, scope):
    return False


READ, WRITE, ADMIN, OWNER = map(on_resource, ("read", "write", "admin", "owner"))
ORG_READ, ORG_ADMIN, ORG_OWNER = map(on_organization, ("read", "admin", "owner"))
R, RUN = "resources/{resource}", "runs/{run}"
T, V, POD = "templates/{template}", "templates/{template}/versions/1", R + "/cluster/namespaces/a/pods/b"
TAKEN = {"name": "{name}", "template": "{template}", "parents": ["{environment}"]}
GRANT = {"group": "readers", "role": "read"}
CASCADE = {"action": "destroy", "root": "{resource}"}
MEMBER = "batches/{forecast}/members/{resource}"
BLUEPRINT = {"name": "{blueprint}", "version": "1", "definition": "resources:\n- name: a\n  template: {top}"}
GIT_HOST = {"name": "host", "kind": "gitea", "url": "http://127.0.0.1:1", "credentials": {}}
REPO, MERGE = "repositories/infra", "repositories/infra/merges/{merge}"
UPLOADED = {"version": "1", "source": {"upload": "none"}}

NEVER_NARROW = ("apply_repository", "allow_pull_request")

# operation: [(method and path, body, who may, the status that they get)]
TABLE = {
    "health": [("GET health", None, anyone, 200)],
    "openapi": [("GET openapi.json", None, anyone, 200)],
    "read_me": [("GET me", None, anyone, 200)],
    "exchange_token": [("POST token-exchange", {"principal": "admin"}, anyone, 401)],
    "create_principal": [
        ("POST principals", {"name": "admin"}, ORG_ADMIN, 409),
        ("POST principals", {"name": "admin", "groups": ["a"]}, ORG_OWNER, 409),
    ],
    "list_principals": [("GET principals?limit=1", None, member, 200)],
    "read_principal": [("GET principals/admin", None, member, 200)],
    "change_principal": [("PATCH principals/admin", {}, ORG_OWNER, 200)],
    "list_ownerless": [("GET principals/{other}/ownerless", None, ORG_ADMIN, 200)],
    "issue_token": [
        ("POST tokens", {"principal": "{me}"}, anyone, 201),
        ("POST tokens", {"principal": "{other}"}, ORG_OWNER, 201),
    ],
    "list_tokens": [
        ("GET tokens", None, anyone, 200),
        ("GET tokens?principal={other}", None, ORG_OWNER, 200),
    ],
    "revoke_token": [("DELETE tokens/{token}", None, ORG_OWNER, 204)],
    "create_grant": [
        ("POST grants", {**GRANT, "scope": "{resource}"}, OWNER, 201),
        ("POST grants", {**GRANT, "scope": "{environment}"}, on_environment("owner"), 201),
        ("POST grants", {**GRANT, "scope": "template:{template}"}, ORG_ADMIN, 201),
        ("POST grants", {"principal": "admin", "role": "owner", "scope": "organization"}, ORG_OWNER, 201),
    ],
    "list_grants": [
        ("GET grants?limit=1", None, ORG_READ, 200),
        ("GET grants?scope={resource}", None, READ, 200),
    ],
    "delete_grant": [("DELETE grants/{grant}", None, OWNER, 204)],
    "read_settings": [("GET settings", None, member, 200)],
    "change_settings": [("PATCH settings", {}, ORG_OWNER, 200)],
    "list_audit": [("GET audit?resource={resource}&limit=1", None, READ, 200)],
    "list_events": [("GET events?limit=1", None, anyone, 200)],
    "examine_deployment": [("GET doctor", None, ORG_ADMIN, 200)],
    "create_template": [("POST templates", {"name": "{template}"}, ORG_ADMIN, 409)],
    "list_templates": [("GET templates?limit=1", None, member, 200)],
    "read_template": [(f"GET {T}", None, member, 200)],
    "change_template": [(f"PATCH {T}", {}, ORG_ADMIN, 200)],
    "delete_template": [(f"DELETE {T}", None, ORG_ADMIN, 409)],
    "check_watch": [(f"POST {T}/watch/check", None, ORG_ADMIN, 409)],
    "count_resources": [(f"GET {T}/usage", None, member, 200)],
    "create_upload": [
        ("POST uploads", None, ORG_ADMIN, 201),
        ("POST uploads", {"purpose": "batch"}, member, 201),
    ],
    "create_version": [(f"POST {T}/versions", UPLOADED, ORG_ADMIN, 409)],
    "list_versions": [(f"GET {T}/versions", None, member, 200)],
    "read_version": [(f"GET {V}", None, member, 200)],
    "preview_rules": [(f"POST {V}/rules-preview", {}, ORG_ADMIN, 200)],
    "compare_versions": [(f"GET {V}/differences/1", None, member, 200)],
    "read_source": [(f"GET {V}/source", None, ORG_ADMIN, 200)],
    "apply_configuration": [
        ("POST configuration", {"entries": [{"template": {"name": "{template}"}}]}, member, 200)
    ],
    "read_dump": [("GET dump", None, ORG_ADMIN, 200), ("GET dump?root={resource}", None, READ, 200)],
    "read_import_logs": [(f"GET {V}/logs", None, ORG_ADMIN, 200)],
    "change_version": [(f"PATCH {V}", {}, ORG_ADMIN, 200)],
    "delete_version": [(f"DELETE {V}", None, ORG_ADMIN, 409)],
    "create_integration": [("POST integrations", {"name": "sandbox", "kind": "variables"}, ORG_ADMIN, 409)],
    "list_integrations": [("GET integrations?limit=1", None, member, 200)],
    "read_integration": [("GET integrations/sandbox", None, member, 200)],
    "change_integration": [("PATCH integrations/sandbox", {}, ORG_ADMIN, 200)],
    "delete_integration": [("DELETE integrations/sandbox", None, ORG_ADMIN, 409)],
    "check_integration": [("POST integrations/sandbox/check", None, ORG_ADMIN, 200)],
    "read_role_template": [("GET integrations/sandbox/role-template", None, ORG_ADMIN, 409)],
    "create_storage": [
        (
            "POST storages",
            {"name": "default", "kind": "s3", "integration": "sandbox", "config": {}},
            ORG_ADMIN,
            409,
        )
    ],
    "list_storages": [("GET storages?limit=1", None, member, 200)],
    "read_storage": [("GET storages/default", None, member, 200)],
    "change_storage": [("PATCH storages/default", {}, ORG_ADMIN, 200)],
    "delete_storage": [("DELETE storages/default", None, ORG_ADMIN, 409)],
    "create_git_host": [("POST git-hosts", GIT_HOST, ORG_OWNER, 409)],
    "list_git_hosts": [("GET git-hosts", None, member, 200)],
    "read_git_host": [("GET git-hosts/host", None, member, 200)],
    "change_git_host": [("PATCH git-hosts/host", {}, ORG_OWNER, 200)],
    "delete_git_host": [("DELETE git-hosts/host", None, ORG_OWNER, 409)],
    "connect_repository": [
        ("POST repositories", {"name": "infra", "url": "", "principal": "a"}, ORG_OWNER, 409)
    ],
    "list_repositories": [("GET repositories", None, member, 200)],
    "read_repository": [(f"GET {REPO}", None, member, 200)],
    "change_repository": [(f"PATCH {REPO}", {}, ORG_OWNER, 200)],
    "disconnect_repository": [("DELETE repositories/absent", None, ORG_OWNER, 404)],
    "sync_repository": [(f"POST {REPO}/sync", None, on_organization("write"), 202)],
    "apply_repository": [("POST repositories/absent/apply", None, ORG_ADMIN, 404)],
    "list_pull_requests": [(f"GET {REPO}/pull-requests", None, member, 200)],
    # What its authors and its modules' publishers may do is tested in tests/repositories.
    "read_pull_request": [(f"GET {REPO}/pull-requests/1", None, ORG_READ, 200)],
    "allow_pull_request": [(f"POST {REPO}/pull-requests/2/allow", {"commit": "0" * 40}, ORG_ADMIN, 409)],
    "retry_pull_request": [(f"POST {REPO}/pull-requests/1/retry", None, on_organization("write"), 409)],
    "list_merges": [(f"GET {REPO}/merges", None, member, 200)],
    "read_merge": [(f"GET {MERGE}", None, ORG_READ, 200)],
    "approve_merge": [(f"POST {MERGE}/approve", {"digest": "x"}, ORG_OWNER, 409)],
    "reject_merge": [(f"POST {MERGE}/reject", None, ORG_OWNER, 409)],
    "create_policy": [
        ("POST policies", {"name": "{policy}", "rego": REGO}, ORG_ADMIN, 409),
        ("POST policies", {"name": "{policy}", "rego": REGO, "auto_approve": True}, ORG_OWNER, 409),
        (
            "POST policies",
            {"name": "{policy}", "rego": REGO, "scope": "{resource}"},
            lambda *who: OWNER(*who) or ORG_ADMIN(*who),
            409,
        ),
    ],
    "list_policies": [("GET policies?limit=1", None, member, 200)],
    "read_policy": [("GET policies/{policy}", None, READ, 200)],
    "change_policy": [("PATCH policies/{policy}", {}, ORG_OWNER, 200)],
    "delete_policy": [("DELETE policies/{policy}", None, ORG_OWNER, 204)],
    "create_check": [("POST checks", {"name": "{check}", "command": ["true"]}, ORG_ADMIN, 409)],
    "list_checks": [("GET checks?limit=1", None, member, 200)],
    "read_check": [("GET checks/{check}", None, READ, 200)],
    "change_check": [("PATCH checks/{check}", {}, ORG_ADMIN, 200)],
    "delete_check": [("DELETE checks/{check}", None, ORG_ADMIN, 204)],
    "create_freeze": [
        ("POST freezes", {"scope": "organization", "reason": "x"}, ORG_ADMIN, 422),
        (
            "POST freezes",
            {"scope": "{resource}", "reason": "x"},
            lambda *grant: ORG_ADMIN(*grant) or OWNER(*grant),
            422,
        ),
    ],
    "list_freezes": [
        ("GET freezes?limit=1", None, member, 200),
        ("GET freezes?resource={resource}", None, READ, 200),
    ],
    "read_freeze": [("GET freezes/{freeze}", None, READ, 200)],
    "delete_freeze": [("DELETE freezes/{freeze}", None, ORG_OWNER, 204)],
    "override_freeze": [(f"POST {RUN}/override-freeze", {"reason": "x"}, ORG_OWNER, 409)],
    "sum_costs": [("GET costs", None, member, 200), ("GET costs?root={resource}", None, READ, 200)],
    "read_plan_cost": [(f"GET {RUN}/cost", None, READ, 200)],
    "read_member_cost": [(f"GET {MEMBER}/cost", None, READ, 200)],
    "start_policy_test": [("POST policy-tests", {"rego": REGO, "run": "{planless}"}, WRITE, 409)],
    "read_policy_test": [("GET policy-tests/{trial}", None, nobody, 200)],
    "create_resource": [
        (
            "POST resources",
            {"name": "{environment_name}", "template": "{top}"},
            on_organization("create"),
            409,
        ),
        ("POST resources", TAKEN, on_environment("create"), 409),
    ],
    "apply_resource": [("POST resources/apply", {"resource": TAKEN, "preview": True}, member, 200)],
    "list_resources": [("GET resources?limit=1", None, anyone, 200)],
    "read_resource": [
        (f"GET {R}", None, READ, 200),
        ("GET resources/{environment}", None, on_environment("read"), 200),
    ],
    "edit_resource": [
        (f"PATCH {R}", {}, WRITE, 200),
        (f"PATCH {R}", {"protected": False, "name": ""}, ADMIN, 422),
    ],
    "delete_resource": [(f"DELETE {R}", None, ADMIN, 409)],
    "release_resource": [(f"POST {R}/release", None, ADMIN, 409)],
    "move_resource": [
        (f"POST {R}/move", {"parents": ["{environment}"], "preview": preview}, on_environment("owner"), 200)
        for preview in (False, True)
    ],
    "reveal_output": [(f"POST {R}/outputs/text/reveal", None, ADMIN, 200)],
    "read_subtree_settings": [(f"GET {R}/settings", None, READ, 200)],
    "change_subtree_settings": [(f"PATCH {R}/settings", {}, OWNER, 200)],
    "reset_subtree_settings": [(f"DELETE {R}/settings", None, OWNER, 204)],
    "read_draft": [(f"GET {R}/draft", None, READ, 200)],
    "discard_draft": [(f"DELETE {R}/draft", None, WRITE, 204)],
    "list_revisions": [(f"GET {R}/revisions?limit=1", None, READ, 200)],
    "read_revision": [(f"GET {R}/revisions/1", None, READ, 200)],
    "compare_revisions": [(f"GET {R}/revisions/1/compare", None, READ, 200)],
    "restore_revision": [(f"POST {R}/revisions/1/restore", None, WRITE, 200)],
    "read_graph": [(f"GET {R}/graph", None, READ, 200)],
    "read_graph_as_text": [(f"GET {R}/graph/dot", None, READ, 200)],
    "find_objects": [("GET objects?cloud_id=none", None, anyone, 200)],
    "list_referrers": [(f"GET {R}/referrers", None, READ, 200)],
    "sever_referrers": [(f"POST {R}/referrers/sever", {"unnamed": True}, OWNER, 200)],
    "list_orphans": [(f"GET {R}/orphans", None, READ, 200)],
    "identify_orphan": [(f"POST {R}/orphans/identify", {"address": "a.b", "id": "c"}, ADMIN, 422)],
    "dismiss_orphans": [(f"POST {R}/orphans/dismiss", {"orphans": [{"address": "a.b"}]}, ADMIN, 422)],
    "read_remote_state": [(f"GET {R}/remote-state", None, READ, 200)],
    "read_state": [(f"GET {R}/state", None, ADMIN, 200)],
    "list_state_versions": [(f"GET {R}/state/versions", None, ADMIN, 200)],
    "download_state": [(f"POST {R}/state/download", None, ADMIN, 200)],
    "restore_state": [(f"POST {R}/state/restore", {"version": "none"}, ADMIN, 404)],
    "unlock_state": [(f"POST {R}/state/unlock", {"lock_id": "none"}, ADMIN, 409)],
    "read_cluster": [(f"GET {R}/cluster", None, READ, 409)],
    "list_namespaces": [(f"GET {R}/cluster/namespaces", None, READ, 409)],
    "list_workloads": [(f"GET {R}/cluster/namespaces/a/workloads", None, READ, 409)],
    "list_services": [(f"GET {R}/cluster/namespaces/a/services", None, READ, 409)],
    "list_pods": [(f"GET {R}/cluster/namespaces/a/pods", None, READ, 409)],
    "read_pod": [(f"GET {POD}", None, READ, 409)],
    "read_container_log": [(f"GET {POD}/logs", None, READ, 409)],
    "run_command": [(f"POST {POD}/exec", {"command": ["true"]}, ADMIN, 409)],
    "start_run": [
        *((f"POST {R}/runs", {"action": a, "replace": ["a.b"]}, ADMIN, 422) for a in ("provision", "update")),
        *(
            (f"POST {R}/runs", {"action": a, "variables": {"size": []}}, WRITE, 422)
            for a in ("provision", "update", "dry_run", "check_drift")
        ),
        *((f"POST {R}/runs", {"action": a}, ADMIN, 409) for a in ("destroy", "recreate")),
    ],
    "list_runs": [(f"GET {R}/runs", None, READ, 200)],
    "list_waiting_runs": [("GET runs?limit=1", None, anyone, 200)],
    "read_run": [(f"GET {RUN}", None, READ, 200)],
    "read_plan": [(f"GET {RUN}/plan", None, READ, 200)],
    "read_plan_graph": [(f"GET {RUN}/graph", None, READ, 200)],
    "read_plan_graph_as_text": [(f"GET {RUN}/graph/mermaid", None, READ, 200)],
    "read_logs": [(f"GET {RUN}/logs", None, READ, 200)],
    "approve_run": [(f"POST {RUN}/approve", {"plan_digest": "x"}, OWNER, 409)],
    "reject_run": [(f"POST {RUN}/reject", None, OWNER, 409)],
    "cancel_run": [(f"POST {RUN}/cancel", None, WRITE, 409)],
    "approve_plans": [("POST approvals", {"plans": [{"run": "{run}", "plan_digest": "x"}]}, anyone, 200)],
    "start_batch": [
        ("POST batches", CASCADE, ADMIN, 409),
        ("POST batches", {**CASCADE, "forecast": True}, ADMIN, 409),
    ],
    "preview_batch": [("POST batches/preview", {**CASCADE, "action": "update"}, WRITE, 200)],
    "list_batches": [("GET batches?limit=1", None, anyone, 200)],
    "read_batch": [("GET batches/{batch}", None, READ, 200)],
    "list_members": [("GET batches/{batch}/members", None, READ, 200)],
    "read_member": [(f"GET {MEMBER}", None, READ, 200)],
    "read_member_forecast": [(f"GET {MEMBER}/forecast", None, READ, 200)],
    "read_member_forecast_logs": [(f"GET {MEMBER}/logs", None, READ, 200)],
    # Who may approve a forecast that waits is tested in forecasts/test_approving.py and in the walks.
    "approve_batch": [("POST batches/{forecast}/approve", {"forecast_digest": "x"}, READ, 409)],
    "reject_batch": [("POST batches/{forecast}/reject", None, READ, 409)],
    "compare_subtrees": [("GET promotions?source={environment}&target={elsewhere}", None, ORG_READ, 200)],
    "publish_blueprint": [("POST blueprints", BLUEPRINT, ORG_ADMIN, 409)],
    "list_blueprints": [("GET blueprints", None, member, 200)],
    "read_blueprint": [("GET blueprints/{blueprint}", None, member, 200)],
    "read_blueprint_version": [("GET blueprints/{blueprint}/versions/1", None, member, 200)],
    "delete_blueprint_version": [("DELETE blueprints/{blueprint}/versions/1", None, ORG_ADMIN, 204)],
    "list_blueprint_instances": [("GET blueprints/{blueprint}/instances", None, member, 200)],
    "cancel_batch": [("POST batches/{batch}/cancel", None, WRITE, 409)],
    "resume_batch": [("POST batches/{batch}/resume", None, WRITE, 409)],
    "adopt": [("POST adoptions", {"resource": TAKEN, "preview": True}, ORG_ADMIN, 200)],
    "read_adoption": [("GET adoptions/{environment}", None, on_environment("read"), 200)],
    "create_subscription": [
        ("POST subscriptions", {"channel": "email", "target": "no address", "scope": "{resource}"}, READ, 422)
    ],
    "list_subscriptions": [("GET subscriptions?limit=1", None, anyone, 200)],
    "read_subscription": [("GET subscriptions/{subscription}", None, ORG_OWNER, 200)],
    "delete_subscription": [("DELETE subscriptions/{subscription}", None, ORG_OWNER, 204)],
    "list_deliveries": [("GET deliveries?run={run}", None, READ, 200)],
    "resend_delivery": [("POST deliveries/{delivery}/resend", None, WRITE, 409)],
    "read_signing_key": [("GET signing-key", None, ORG_ADMIN, 200)],
    "rotate_signing_key": [("POST signing-key/rotate", {}, ORG_OWNER, 200)],
    "read_slack": [("GET slack", None, member, 200)],
    "connect_slack": [
        (
            "PUT slack",
            {"bot_token": "xoxb-0123456789", "signing_secret": "0123456789abcdef", "api_url": "no address"},
            ORG_OWNER,
            422,
        )
    ],
    "disconnect_slack": [("DELETE slack", None, ORG_OWNER, 204)],
    "list_dead_letters": [("GET dead-letters", None, ORG_ADMIN, 200)],
    "resend_dead_letter": [("POST dead-letters/none/resend", None, ORG_ADMIN, 404)],
    "discard_dead_letter": [("DELETE dead-letters/none", None, ORG_ADMIN, 404)],
}

# These answer 200 for many rows or plans, with a refusal as the result of one.
REFUSE_INSIDE = ("apply_resource", "approve_plans", "apply_configuration")
LACKS_A_RIGHT = ("You need the role", "you need admin", "There is no resource res_", "There is no run")


class Estate:
    """The things that the table names. Those that a request uses up are made again for the next."""

    def __init__(self, api, git_host, folder):
        self.api = api
        top = api.template(None)
        template = api.template(ECHO, [top])
        environment, other = api.create(top), api.person("read")
        resource = api.create(template, environment, protected=True)
        planless = api.post(f"runs/{api.start(resource)['id']}/cancel")
        run = api.run(resource)
        batch = api.post("batches", {"action": "update", "root": resource["id"]})
        eventually(lambda: api.get(f"batches/{batch['id']}")["status"] == "done", "the cascade")
        api.edit(resource, variables={"size": 2})
        forecast = Change(api, "update", root=resource["id"], dry_run=True)
        self.names = {
            "forecast": forecast.id,
            "blueprint": unique(),
            "top": top,
            "template": template,
            "environment": environment["id"],
            "environment_name": environment["name"],
            "resource": resource["id"],
            "name": resource["name"],
            "elsewhere": api.create(top)["id"],
            "organization": "organization",
            "run": run["id"],
            "planless": planless["id"],
            "batch": batch["id"],
            "delivery": eventually(lambda: api.all("deliveries", run=run["id"]), "the request")[0]["id"],
            "trial": api.post("policy-tests", {"rego": REGO})["id"],
            "other": other.name,
            "policy": unique(),
            "check": unique(),
            "git_host": "host",
            "repository": "infra",
            "merge": self.connect(git_host, folder, template),
        }
        self.people = {(None, None): api.person()} | {
            (role, scope): api.person(role, self.names[scope]) for role, scope in product(ROLES, SCOPES)
        }
        # An owner of the organization with a narrow token is like somebody who has only the token's role.
        for role, scope in NARROW:
            self.people[role, scope, "narrow"] = api.person("owner").narrowed(
                role=role, scope=self.names[scope]
            )
        self.replenish()

    def connect(self, host, folder, template):
        """Its first pull request is merged, and its second waits for a publisher. Gives the merge's id."""
        api, repository = self.api, host.repository(folder, {"README.md": ""})
        api.person("admin", name="git", kind="service")
        api.post(
            "git-hosts", {"name": "host", "kind": host.kind, "url": host.url, "credentials": host.credentials}
        )
        files = {"path": "estate", "modules": [{"template": template, "path": "module", "tags": None}]}
        api.post("repositories", {"name": "infra", "url": repository.url, "principal": "git", **files})
        repository.commit("first", {"estate/faulty.yaml": "["})
        repository.merge(repository.open("first"))
        repository.commit("second", {"module/main.tf": ECHO})
        repository.open("second")
        api.post(f"{REPO}/sync")
        eventually(lambda: any(each["trials"] for each in api.all(f"{REPO}/pull-requests")), "the sync")
        return api.all(f"{REPO}/merges")[0]["id"]

    def replenish(self):
        api, names = self.api, self.names
        api.edit(names["resource"], variables={"size": 2})
        api.send("POST", "policies", {"name": names["policy"], "rego": REGO, "scope": names["resource"]})
        api.send("POST", "checks", {"name": names["check"], "command": ["true"], "scope": names["resource"]})
        far_off = {"starts_at": "2900-01-01T00:00:00Z", "ends_at": "2901-01-01T00:00:00Z"}
        if not api.all("freezes"):
            names["freeze"] = api.post("freezes", {"scope": names["resource"], "reason": "x", **far_off})[
                "id"
            ]
        api.send("POST", "blueprints", {name: text.format(**names) for name, text in BLUEPRINT.items()})
        names["token"] = api.post("tokens", {"principal": names["other"]})["id"]
        names["grant"] = api.post("grants", {**GRANT, "scope": names["resource"]})["id"]
        if api.send("GET", f"subscriptions/{names.get('subscription')}").status_code != 200:
            quiet = {"channel": "email", "target": "a@example.com", "scope": names["elsewhere"]}
            names["subscription"] = api.post("subscriptions", quiet)["id"]

    def audited_refusals(self, since):
        events = self.api.all("audit", type="access.refused", since=since.isoformat(), limit=100)
        return Counter(each["actor"] for each in events)

    def ask(self, person, request, body):
        def filled(value):
            if isinstance(value, dict):
                return {key: filled(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(filled, value))
            return value.format(**self.names, me=person.name) if isinstance(value, str) else value

        return person.send(*filled(request).split(" "), filled(body))


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    """On a platform of its own, since it fills the organization with owners."""
    with LocalPlatform(tmp_path_factory.mktemp("matrix") / "data") as platform, GitHub() as host:
        yield Estate(Api(platform), host, tmp_path_factory.mktemp("git") / "clone")


def test_every_route_has_an_entry_that_calls_it(estate):
    paths = estate.api.get("openapi.json")["paths"]
    routes = {
        each["operationId"]: (method.upper(), path.split("/")[2:])
        for path in paths
        for method, each in paths[path].items()
    }
    assert sorted(TABLE) == sorted(routes)
    for operation, (method, segments) in routes.items():
        for request, *_ in TABLE[operation]:
            called, path = request.partition("?")[0].split(" ")
            pairs = zip(path.split("/"), segments, strict=True)
            assert called == method
            assert all(given == segment or segment.startswith("{") for given, segment in pairs), operation


@pytest.mark.parametrize("operation", TABLE)
def test_exactly_those_with_the_role_are_let_through(estate, operation):
    wrong, refusals, began = [], Counter(), now()
    for (request, body, may, status), (who, person) in product(TABLE[operation], estate.people.items()):
        reply = estate.ask(person, request, body)
        # What is hidden from a caller is absent, or a bad field where the body names it.
        hidden = reply.status_code in (404, 422) and "that you may" in reply.text
        refused = reply.status_code == 403 or hidden or (reply.status_code == 404 != status)
        is_let_through = may(*who[:2]) and not (operation in NEVER_NARROW and "narrow" in who)
        if not (reply.status_code == status and not refused if is_let_through else refused):
            wrong.append((who, request, reply.status_code, reply.text[:150]))
        if refused or (operation in REFUSE_INSIDE and any(words in reply.text for words in LACKS_A_RIGHT)):
            refusals[person.name] += 1
        if reply.status_code == 204 or operation == "restore_revision":
            estate.replenish()
    assert not wrong, f"{len(wrong)} wrong, such as {wrong[:1]} and {wrong[-1:]}"
    assert estate.audited_refusals(began) == refusals


@pytest.mark.parametrize(
    ("request_line", "body"),
    [
        ("POST approvals", {"plans": [{"run": "{run}", "plan_digest": "x"}]}),
        ("POST resources/apply", {"resource": TAKEN}),
    ],
)
def test_a_refusal_inside_a_successful_reply_is_audited_too(estate, request_line, body):
    reader, began = estate.people["read", "environment"], now()
    assert estate.ask(reader, request_line, body).status_code == 200
    assert estate.audited_refusals(began) == {reader.name: 1}


# What a page's path names, by the segment before it.
NAMED_BY = {
    "resources": "resource",
    "runs": "run",
    "batches": "batch",
    "members": "resource",
    "blueprints": "blueprint",
    "catalogue": "template",
    "templates": "template",
    "policies": "policy",
    "checks": "check",
    "freezes": "freeze",
    "people": "other",
    "subscriptions": "subscription",
    "deliveries": "delivery",
    "tokens": "token",
    "git-hosts": "git_host",
    "repositories": "repository",
    "merges": "merge",
}


def test_every_page_of_the_portal_audits_its_refusals(estate):
    """A reader of another team opens each page and sends each form, empty."""
    outsider = estate.people["read", "elsewhere"]
    visitor, admin = Visitor.of(outsider), Visitor.of(estate.api)
    pages = [page for segment in routing.SEGMENTS for page in routing.pages_of(segment)]
    refused, began = set(), now()
    for page in pages:
        if page.audience != "signed_in" or page.path.startswith("/auth"):
            continue
        parts = page.path.split("/")
        for index, part in enumerate(parts):
            if part.startswith("<"):
                parts[index] = estate.names.get(NAMED_BY.get(parts[index - 1]), "1")
        path = "/".join(parts) + f"?root={estate.names['resource']}&action=update"
        reply = visitor.get(path) if page.method == "GET" else visitor.post(path)
        hidden = reply.status_code == 404 and (
            "that you may" in reply.text or (page.method == "GET" and admin.get(path).is_success)
        )
        if (reply.status_code == 403 or hidden) and not reply.history:
            refused.add(f"{page.method} {page.path}")
    audited = estate.api.all("audit", type="access.refused", actor=outsider.name, since=began.isoformat())
    assert len(refused) > 50
    assert refused <= {each["details"]["reason"] for each in audited}
