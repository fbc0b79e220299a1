from support.api import Api, unique
from support.platform import eventually


def test_a_token_ends_when_it_is_revoked_expires_or_is_changed(api):
    person = api.person("read")
    issued = person.post("tokens", {"principal": person.name})
    second = Api(api.platform, issued["token"])
    second.get("me")
    assert issued["id"] in [token["id"] for token in person.all("tokens")]
    api.person("admin").delete(f"tokens/{issued['id']}", 404)
    person.delete(f"tokens/{issued['id']}", 204)
    second.get("me", 401)

    brief = Api(
        api.platform, person.post("tokens", {"principal": person.name, "expires_in_days": 1e-6})["token"]
    )
    eventually(lambda: brief.send("GET", "me").status_code == 401, "the token to expire")
    id, _, secret = person.token.split(".")
    for forged in (person.token[:-2], f"{id}.{api.token.split('.')[1]}.{secret}", "nonsense"):
        Api(api.platform, forged).get("me", 401)


def test_a_token_cannot_issue_one_that_outlives_it(api):
    person = api.person("read")
    short = api.post("tokens", {"principal": person.name, "expires_in_days": 1})
    assert (
        Api(api.platform, short["token"]).post("tokens", {"principal": person.name})["expires_at"]
        == short["expires_at"]
    )


def test_only_an_owner_issues_tokens_for_others_or_says_who_someone_is(api):
    admin = api.person("admin")
    name = admin.post("principals", {"name": unique()}, 201)["id"]
    admin.post("tokens", {"principal": name}, 403)
    for claim in ({"groups": ["owners"]}, {"email": "a@example.com"}, {"slack_user": "U1"}):
        admin.post("principals", {"name": unique(), **claim}, 403)
        admin.patch(f"principals/{admin.name}", claim, 403)
    assert api.post("principals", {"name": name.upper()}, 409)["code"] == "name_taken"


def test_a_disabled_principals_tokens_stay_dead_when_it_is_enabled_again(api):
    person = api.person("read")
    for disabled in (True, False):
        api.patch(f"principals/{person.name}", {"disabled": disabled})
        person.get("me", 401)
    assert api.patch("principals/admin", {"disabled": True}, 409)["code"] == "last_owner"


def test_roles_flow_down_to_principals_and_groups_and_are_checked_live(api):
    top = api.template(None)
    below = api.template(None, [top])
    mine, other = api.create(top), api.create(top)
    child, hidden = api.create(below, mine), api.create(below, other)
    group = unique("team ")
    person = api.person(groups=[group])
    person.get("templates", 403)

    grant = api.post("grants", {"group": group, "role": "create", "scope": mine["id"]}, 201)
    own = person.create(below, mine)
    assert {"edit", "delete"} <= set(own["allowed_actions"])
    person.post("grants", {"principal": person.name, "role": "owner", "scope": own["id"]}, 403)
    person.edit(child, 403, description="no")
    person.get(f"resources/{hidden['id']}", 404)
    person.create(below, other, status=422)
    person.create(top, status=403)

    visible = [each["id"] for each in (mine, child, own)]
    assert [each["id"] for each in person.all("resources")] == visible
    assert sorted(each["id"] for each in person.all("resources", q="r-")) == visible
    assert {event["resource"] for event in person.all("audit", since=mine["created_at"])} == {*visible, None}
    person.get("audit", 404, resource=hidden["id"])

    api.delete(f"grants/{grant['id']}", 204)
    assert [each["id"] for each in person.all("resources")] == [own["id"]]


def test_with_several_parents_only_an_owner_of_all_is_an_owner(api):
    left, right = api.template(None), api.template(None)
    parents = api.create(left), api.create(right)
    both = api.template(None, [left, right])
    child, person = api.create(both, *parents), api.person("owner", parents[0])
    grant = {"group": "readers", "role": "read", "scope": child["id"]}
    assert "you have admin" in person.post("grants", grant, 403)["detail"]
    api.post("grants", {"principal": person.name, "role": "read", "scope": parents[1]["id"]})
    person.create(both, *parents, status=403)
    api.post("grants", {"principal": person.name, "role": "owner", "scope": parents[1]["id"]})
    person.post("grants", grant, 201)


def test_approval_settings_differ_by_subtree_and_only_the_organizations_owner_loosens(api):
    left, right = api.template(None), api.template(None)
    lax, strict = api.create(left), api.create(right)
    child = api.create(api.template(None, [left, right]), lax, strict)
    owner = api.person("owner", lax)

    def change(who, resource, status=200, **approval):
        return who.patch(f"resources/{resource['id']}/settings", {"approval": approval}, status)

    assert change(owner, lax, 403, required=False)["code"] == "cannot_loosen"
    change(api, lax, required=False)
    change(api, strict, allow_self=False)
    change(owner, lax, approvers=2, expires_after_hours=5)
    change(owner, lax, 403, approvers=1)
    owner.delete(f"resources/{lax['id']}/settings", 403)
    in_force = api.get(f"resources/{child['id']}/settings")["approval"]
    assert [in_force[name] for name in ("required", "approvers", "allow_self", "expires_after_hours")] == [
        True,
        2,
        False,
        5,
    ]
    assert change(api, lax, approvers=1)["approval"]["approvers"] == 1
