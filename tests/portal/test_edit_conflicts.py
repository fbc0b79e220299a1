"""No form undoes a change that was made after its page was opened."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

from groundplan_functions.portal import routing
from support.api import ECHO, unique
from support.plain_forms import MARKUP

REGO = "package groundplan\n"


@dataclass
class Edit:
    page: str
    button: str
    # Makes somebody else's change, and the words with which the conflict must show it.
    meanwhile: Callable
    shows: str
    # Gives what is stored, and what that must be after the second attempt.
    read: Callable
    outcome: object
    typed: dict = field(default_factory=dict)


def fields(api, path, *names):
    return lambda: [api.get(path)[name] for name in names]


def organization(api, tree):
    def read():
        found = api.get("settings")
        return found["approval"]["remind_after_hours"], found["drift"]["every_hours"]

    def meanwhile():
        api.patch("settings", {"approval": {"remind_after_hours": 23}})

    return Edit(
        "/admin/settings", "Save", meanwhile, "24 Now 23", read, (23, 99), {"drift.every_hours": "99"}
    )


def subtree(api, tree, button="Save", outcome=(2, 5)):
    path = f"resources/{api.create(tree[0])['id']}"
    api.patch(f"{path}/settings", {"approval": {"expires_after_hours": 50}})

    def read():
        found = api.get(f"{path}/settings")["own"]
        return found["approvers"], found["remind_after_hours"]

    def meanwhile():
        api.patch(f"{path}/settings", {"approval": {"approvers": 2}})

    typed = {"approval.remind_after_hours": "5"} if button == "Save" else {}
    return Edit(f"/{path}/approval", button, meanwhile, "1 Now 2", read, outcome, typed)


def inherit_again(api, tree):
    return subtree(api, tree, "Inherit them again", (None, None))


def described(api, page, path, button, other, typed, outcome):
    """Somebody else changes the description."""

    def meanwhile():
        api.patch(path, {"description": MARKUP})

    return Edit(
        page, button, meanwhile, MARKUP, fields(api, path, "description", other), [MARKUP, outcome], typed
    )


def template(api, tree):
    path = f"templates/{api.template(None)}"
    return described(api, f"/admin/{path}/edit", path, "Save", "labels", {"labels": "mine"}, ["mine"])


def integration(api, tree):
    name = unique()
    api.post("integrations", {"name": name, "kind": "variables", "config": {"A": "1"}})
    path = f"integrations/{name}"
    return described(api, f"/admin/{path}/edit", path, "Save", "config", {"config": "A=2"}, {"A": "2"})


def storage(api, tree):
    name, scope = unique(), api.create(tree[0])["id"]
    api.platform.cloud("s3").create_bucket(Bucket=name)
    config = {"bucket": name, "region": "us-east-1"}
    api.post("storages", {"name": name, "kind": "s3", "integration": "sandbox", "config": config})
    return described(
        api, f"/admin/storages/{name}", f"storages/{name}", "Save", "scope", {"scope": scope}, scope
    )


def policy(api, tree):
    name = unique()
    api.post("policies", {"name": name, "rego": REGO, "scope": api.create(tree[0])["id"]})
    path, typed = f"policies/{name}", {"auto_approve": "true"}
    return described(api, f"/admin/{path}", path, "Check and save", "auto_approve", typed, True)


def check(api, tree):
    name = unique()
    api.post("checks", {"name": name, "command": ["true"], "scope": api.create(tree[0])["id"]})
    path = f"checks/{name}"
    return described(api, f"/admin/{path}", path, "Save", "enforce", {"enforce": "true"}, True)


def lifecycle(api, tree):
    path = f"templates/{api.template(ECHO)}/versions/1"

    def meanwhile():
        api.patch(path, {"lifecycle": "deprecated"})

    return Edit(
        f"/admin/{path}",
        "Archive",
        meanwhile,
        "active Now deprecated",
        fields(api, path, "lifecycle"),
        ["archived"],
    )


def rules(api, tree):
    path = f"templates/{api.template(ECHO)}/versions/1"

    def meanwhile():
        api.patch(path, {"variables": {"size": {"frozen": True}}})

    def read():
        size = api.get(path)["variables"]["size"]
        return size["frozen"], size["unique"]

    page = f"/admin/{path}/variables/size"
    return Edit(
        page,
        "Save the rules",
        meanwhile,
        "Frozen When you opened it no Now yes",
        read,
        (True, True),
        {"unique": "true"},
    )


def exposing(api, tree):
    path = f"templates/{api.template(ECHO)}/versions/1"

    def meanwhile():
        api.patch(path, {"lifecycle": "deprecated"})

    read, outcome = fields(api, path, "lifecycle", "expose"), ["deprecated", ["size"]]
    page, shows = f"/admin/{path}/expose", "active Now deprecated"
    return Edit(page, "Save the fields", meanwhile, shows, read, outcome, {"expose": "size"})


def watching(api, tree, page="/watch", button="Watch", outcome=("module", "release-*")):
    path = f"templates/{api.template(ECHO)}"
    watch = {"git": (api.platform.data / "no-repository").as_uri(), "tags": "v*"}
    api.patch(path, {"watch": watch})

    def meanwhile():
        api.patch(path, {"watch": watch | {"tags": "release-*"}})

    def read():
        found = api.get(path)["watch"]
        return found and (found["path"], found["tags"])

    typed = {"watch.path": "module"} if page else {}
    return Edit(f"/admin/{path}{page}", button, meanwhile, "v* Now release-*", read, outcome, typed)


def unwatching(api, tree):
    return watching(api, tree, "", "Stop watching", None)


def default_version(api, tree):
    template = api.template(ECHO)
    path = f"templates/{template}"
    api.version(template, ECHO, "2")
    api.patch(path, {"default_version": "1"})

    def meanwhile():
        api.patch(path, {"default_version": "2"})

    read = fields(api, path, "default_version")
    return Edit(f"/admin/{path}", "Follow the highest", meanwhile, "1 Now 2", read, [None])


def moving(api, tree):
    team = api.template(None)
    first, theirs, mine = (api.create(team, name=unique(name)) for name in ("first", "theirs", "mine"))
    path = f"resources/{api.create(api.template(None, [team]), first)['id']}"

    def meanwhile():
        api.post(f"{path}/move", {"parents": [theirs["id"]]})

    page, read = f"/{path}/move?parents={mine['id']}", fields(api, path, "parents")
    return Edit(page, "Move it", meanwhile, theirs["name"], read, [[mine["id"]]])


def trust(project):
    return {
        "issuer": "https://ci.example.com",
        "audience": "groundplan",
        "subject": f"repo:{project}/infra:main",
    }


def principal(api, button, other, outcome, typed=None, **made):
    name = api.person(**made).name
    path = f"principals/{name}"

    def meanwhile():
        api.patch(path, {"groups": ["theirs"]})

    shows = "theirs" if button == "Save" else "The audit log has it"
    read = fields(api, path, "groups", other)
    return Edit(f"/admin/people/{name}", button, meanwhile, shows, read, [["theirs"], outcome], typed or {})


def person(api, tree):
    address = f"{unique()}@example.com"
    return principal(api, "Save", "email", address, {"email": address})


def disabling(api, tree):
    return principal(api, "Disable", "disabled", True)


def trusting(api, tree):
    new = trust(unique())
    return principal(api, "Trust it", "trusts", [new], new, kind="service")


def distrusting(api, tree):
    edit = principal(api, "Remove", "trusts", [], kind="service")
    api.patch(f"principals/{edit.page.rpartition('/')[2]}", {"trusts": [trust(unique())]})
    return edit


def role(api, page, scope, button, outcome):
    name = api.person("read", scope).name

    def meanwhile():
        api.post("grants", {"principal": name, "role": "admin", "scope": scope})

    def read():
        return [each["role"] for each in api.all("grants", scope=scope) if each["principal"] == name]

    typed = {"who": name, "role": "write"} if button == "Grant" else {}
    return Edit(
        page, button, meanwhile, "Now " + (f"{name}: admin" if typed else "admin"), read, outcome, typed
    )


def publisher(api, tree):
    scope = f"template:{api.template(None)}"
    return role(api, f"/admin/grants?scope={scope}", scope, "Grant", ["write"])


def former_publisher(api, tree):
    scope = f"template:{api.template(None)}"
    return role(api, f"/admin/grants?scope={scope}", scope, "Remove", [])


def access(api, tree, button="Grant", outcome=("write",)):
    id = api.create(tree[0])["id"]
    for grant in api.all("grants", scope=id):
        api.delete(f"grants/{grant['id']}")
    return role(api, f"/resources/{id}/access", id, button, list(outcome))


def revoking(api, tree):
    return access(api, tree, "Remove", ())


def resource(api, tree, page, button, name, outcome, typed=None):
    made = api.create(tree[1], api.create(tree[0]), variables={"size": 2})
    api.edit(made, variables={"size": 3})
    path = f"resources/{made['id']}"

    def meanwhile():
        api.edit(made, variables={"size": 4})

    return Edit(
        f"/{path}/{page}", button, meanwhile, "3 Now 4", fields(api, path, name), [outcome], typed or {}
    )


def protection(api, tree):
    return resource(api, tree, "settings", "Protect", "protected", True)


def expiry(api, tree):
    typed = {"expires_at": "2900-01-01T00:00"}
    return resource(api, tree, "settings", "Set the expiry", "expires_at", "2900-01-01T00:00:00Z", typed)


def restoring(api, tree):
    return resource(api, tree, "revisions/1", "Restore", "variables", {"size": 2})


VERSION = "/admin/templates/<name>/versions/<label>"
EDITS = {
    "/admin/settings": [organization],
    "/admin/templates/<name>/edit": [template],
    "/admin/integrations/<name>/edit": [integration],
    "/admin/storages/<name>": [storage],
    "/admin/policies/<name>": [policy],
    "/admin/checks/<name>": [check],
    VERSION: [lifecycle],
    f"{VERSION}/variables/<variable>": [rules],
    f"{VERSION}/expose": [exposing],
    "/admin/templates/<name>/default": [default_version],
    "/admin/templates/<name>/watch": [watching],
    "/admin/templates/<name>/watch/stop": [unwatching],
    "/admin/people/<name>": [person],
    "/admin/people/<name>/disabled": [disabling],
    "/admin/people/<name>/trusts": [trusting],
    "/admin/people/<name>/trusts/remove": [distrusting],
    "/admin/grants": [publisher, former_publisher],
    "/resources/<id>/move": [moving],
    "/resources/<id>/access": [access],
    "/resources/<id>/access/revoke": [revoking],
    "/resources/<id>/approval": [subtree, inherit_again],
    "/resources/<id>/settings/protection": [protection],
    "/resources/<id>/settings/expiry": [expiry],
    "/resources/<id>/revisions/<number>/restore": [restoring],
}
OTHERS = {
    "conflicts are tested in test_repositories.py": "/repositories/<name>/settings",
    "replace only the secrets that are typed": "/admin/git-hosts/<name>",
    "conflicts are tested in test_form.py and test_what_was_shown.py": """
        /resources/<id>/edit /resources/<id>/runs /resources/<id>/draft/discard /resources/<id>/repair
        /resources/<id>/destroy /resources/<id>/recreate /admin/apply""",
    "name the plan, version, lock or object that they act on": """
        /runs/<id> /approval /batches/<id> /resources/<id>/state /resources/<id>/orphans
        /resources/<id>/referrers /repositories/<name>/merges/<id>
        /repositories/<name>/pull-requests/<number>/allow
        /admin/dead-letters /admin/subscriptions/<id>""",
    "make something new, from nothing that is stored": """
        /admin/templates/_new /admin/integrations/_new /admin/storages/_new /admin/policies/_new
        /admin/people/_new /admin/subscriptions/_new /admin/tokens /admin/templates/<name>/import
        /admin/uploads /admin/adopt /admin/slack /catalogue/<name>/new
        /batches/cascade /batches/upgrade /batches/check /admin/blueprints/_new
        /admin/checks/_new /admin/freezes/_new
        /admin/git-hosts/_new /admin/git-hosts/_app /repositories/_new""",
    "start a forecast, which shows every change before it is applied": """
        /blueprints/<name>/order /resources/<id>/promote /repositories/<name>/apply""",
    "remove a whole thing": f"""
        /admin/templates/<name>/delete {VERSION}/delete /admin/integrations/<name>/delete
        /admin/storages/<name>/delete /admin/policies/<name>/delete /admin/subscriptions/<id>/delete
        /admin/blueprints /admin/slack/disconnect /resources/<id>/delete /resources/<id>/release
        /admin/checks/<name>/delete /admin/freezes/<id>/delete
        /admin/git-hosts/<name>/delete /repositories/<name>/disconnect""",
    "change no setting": """
        /admin/text /admin/signing-key/rotate /admin/templates/<name>/watch/check
        /admin/integrations/<name>/check /resources/<id>/reveal /resources/<id>/dry-run
        /resources/<id>/cluster/<namespace>/pods/<name>/exec /repositories/<name>/sync
        /repositories/<name>/pull-requests/<number>/retry""",
}


def test_every_form_is_tried_here_or_is_known_to_edit_nothing():
    segments = set(routing.SEGMENTS) - {"auth", "git", "slack"}
    posts = {page.path for each in segments for page in routing.pages_of(each) if page.method == "POST"}
    assert posts == {*EDITS, *" ".join(OTHERS.values()).split()}


@pytest.fixture
def settings_put_back(api):
    before = api.get("settings")
    yield
    api.patch("settings", {name: before[name] for name in ("approval", "drift")})


@pytest.mark.usefixtures("settings_put_back")
@pytest.mark.parametrize("case", [case for cases in EDITS.values() for case in cases])
def test_a_conflict_shows_the_other_change_and_a_second_attempt_keeps_both(api, portal, tree, case):
    edit = case(api, tree)
    opened = portal(edit.page)
    edit.meanwhile()
    theirs = edit.read()

    refused = opened.press(edit.button, edit.typed)
    assert (refused.status, edit.read()) == (412, theirs)
    assert "changed this after you opened the page" in refused.text and edit.shows in refused.text

    assert refused.press(edit.button).status == 200
    assert edit.read() == edit.outcome


def test_a_form_that_came_back_for_a_typing_error_still_rests_on_what_it_first_showed(api, portal, tree):
    edit = subtree(api, tree)
    opened = portal(edit.page)
    edit.meanwhile()
    mistyped = opened.press("Save", {"approval.remind_after_hours": "soon"})
    assert mistyped.status == 422
    assert mistyped.press("Save", edit.typed).status == 412
