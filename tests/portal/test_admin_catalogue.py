"""Templates, versions, integrations and storages."""

from support.api import ECHO, unique
from support.git_server import GitServer
from support.plain_forms import MARKUP, portal_of

SECRET_MODULE = ECHO + 'variable "zones" {\n  type    = list(string)\n  default = []\n}\n'


def test_a_template_is_created_edited_and_deleted_and_a_refusal_loses_nothing(api, portal, tree):
    name = unique()
    typed = {"description": MARKUP, "labels": "a, b", "parents": [tree[0]], "abstract": "true"}
    refused = portal("/admin/templates/_new").press("Create the template", typed, name="a b")
    assert (refused.status, list(refused.errors)) == (422, ["name"])
    taken = refused.press("Create the template", name=tree[0])
    assert "already named" in taken.errors["name"]
    made = taken.press("Create the template", name=name)
    found = api.get(f"templates/{name}")
    assert [found[field] for field in typed] == [MARKUP, ["a", "b"], [tree[0]], True]
    assert MARKUP in made.text

    edited = made.follow("Edit").press("Save", labels="c", parents=[""])
    assert [api.get(f"templates/{name}")[field] for field in ("labels", "parents")] == [["c"], []]
    edited.press("Delete")
    api.get(f"templates/{name}", 404)


def test_a_version_comes_from_git_and_its_rules_pass_to_the_next(api, portal, tmp_path):
    name, secret = unique(), unique("hidden")
    api.post("templates", {"name": name})
    here = f"/admin/templates/{name}"
    with GitServer(tmp_path) as server:
        repository = server.repository("modules")
        commit = repository.commit({"echo/main.tf": SECRET_MODULE})
        refused = portal(f"{here}/import").press("Import", {"source.git": "ftp://x/y"}, version="1")
        assert list(refused.errors) == ["source.git"]
        refused.press("Import", {"source.git": repository.url, "source.path": "echo"})
        assert api.imported(name)["commit"] == commit

        rules = f"{here}/versions/1/variables"
        wrong = portal(f"{rules}/zones").press(
            "Save the rules", {"variables.zones.default": '"a"'}, frozen="true"
        )
        assert list(wrong.errors) == ["variables.zones.default"]
        wrong.press("Save the rules", {"variables.zones.default": '["a", "b"]'})
        portal(f"{rules}/size").press("Save the rules", {"variables.size.options": "1\r\n2"})
        portal(f"{rules}/text").press("Save the rules", {"variables.text.default": secret}, sensitive="true")
        assert secret not in portal(f"{rules}/text").html
        exposing = portal(f"{rules}/text").press("Save the rules", sensitive="")
        assert "would show the secret" in exposing.errors["variables.text.default"]
        portal(f"{rules}/text").press("Save the rules", frozen="true")
        inputs = api.create(name)["inputs"]
        assert (inputs["text"]["source"]["kind"], inputs["text"]["sensitive"]) == ("version_default", True)

        portal(f"{here}/import").press("Import", version="2")
        variables = api.imported(name, "2")["variables"]
    assert (variables["zones"]["default"], variables["zones"]["frozen"]) == (["a", "b"], True)
    assert variables["size"]["options"] == [1, 2]
    assert api.create(name, version="2")["inputs"]["text"]["source"]["kind"] == "version_default"

    assert portal(here).text.count("1 resource ") == 2
    used = portal(f"{here}/versions/1")
    assert "Delete" not in used.buttons
    limited = portal(f"{rules}/size").press(
        "Save the rules", {"variables.size.options": "", "variables.size.min": "2"}
    )
    assert limited.status == 409 and "It is required" in limited.text
    limited.press("Save the rules", confirmed="true")
    fields = portal(f"{here}/versions/1/expose")
    assert "Did you mean" in fields.press("Save the fields", expose="sise").errors["expose"]
    used = fields.press("Save the fields", expose="size\r\nzones")
    assert "Tick the box" in portal(fields.path).press("Save the fields", expose="").errors["expose"]
    version = api.get(f"templates/{name}/versions/1")
    assert (version["expose"], version["variables"]["size"]["min"]) == (["size", "zones"], 2)
    used.press("Deprecate").press("Archive")
    assert api.get(f"templates/{name}/versions/1")["lifecycle"] == "archived"
    portal(fields.path).press("Save the fields", expose="", expose_all="true")
    assert api.get(f"templates/{name}/versions/1")["expose"] is None


def test_an_integration_takes_secrets_and_never_shows_them(api, portal):
    name, secret = unique(), unique("hidden")
    typed = {"name": name, "description": MARKUP, "config": "SITE=eu\r\nOLD=1", "secrets": f"PATH={secret}"}
    refused = portal("/admin/integrations/_new?kind=variables").press("Create the integration", typed)
    assert refused.errors["secrets"].startswith("PATH: ")
    made = refused.press("Create the integration", secrets=f"KEY={secret}\nSPARE={secret}")
    form = made.follow("Edit")
    edited = form.press("Save", config="SITE=us", unset=["SPARE"])
    found = api.get(f"integrations/{name}")
    assert (found["config"], found["secrets"]) == ({"SITE": "us"}, {"KEY": None})
    assert not any(secret in each.html for each in (refused, made, form, edited))

    late = form.press("Save", config="SITE=late")
    assert (late.status, late.value("config")) == (412, "SITE=late")
    edited.press("Delete")
    api.get(f"integrations/{name}", 404)


def test_a_role_gets_its_trust_policy_is_checked_and_reaches_a_storage(api, portal):
    name = unique()
    role = {"config.region": "Ireland", "config.role_arn": "arn:aws:iam::111122223333:role/deploy"}
    refused = portal("/admin/integrations/_new?kind=aws").press("Create the integration", role, name=name)
    assert list(refused.errors) == ["config.region"]
    checked = refused.press("Create the integration", {"config.region": "us-east-1"}).press("Check it")
    external_id = api.get(f"integrations/{name}")["external_id"]
    assert "The credentials work." in checked.text and f'"sts:ExternalId": "{external_id}"' in checked.text
    assert external_id in portal.visitor.get(checked.links["Download as CloudFormation"]).text

    place = {"config.bucket": name, "config.region": "us-east-1"}
    form = portal("/admin/storages/_new?kind=s3")
    form.press("Create the storage", place, name=name, integration=name, description=MARKUP)
    portal(f"/admin/storages/{name}").press("Save", {"config.encrypt": "true"})
    assert api.get(f"storages/{name}")["config"]["encrypt"] is True
    portal(f"/admin/storages/{name}").press("Save", {"config.encrypt": ""})
    assert not api.get(f"storages/{name}")["config"].get("encrypt")
    assert "in use" in checked.press("Delete").text
    portal(f"/admin/storages/{name}").press("Delete")
    api.get(f"storages/{name}", 404)


def test_each_kind_has_a_form(portal):
    for noun, count in (("integration", 7), ("storage", 3)):
        html = portal(f"/admin/{noun}s/_new").html
        paths = [part.split('"')[0] for part in html.split('class="card body kind" href="')[1:]]
        assert [portal(path).status for path in paths] == [200] * count


def test_a_publisher_is_offered_their_own_template_only(api, portal, tree, echo):
    publisher = api.person()
    grants = portal(f"/admin/grants?scope=template:{tree[1]}")
    assert "no principal" in grants.press("Grant", who=unique()).errors["who"]
    grants.press("Grant", who=publisher.name)
    theirs = portal_of(publisher)
    assert theirs(f"/admin/templates/{tree[1]}").follow("Import a version").status == 200
    assert not {"Import a version", "Edit"} & set(theirs(f"/admin/templates/{echo}").links)
    assert theirs(f"/admin/templates/{echo}/import").status == 403
    assert theirs.visitor.post(f"/admin/templates/{echo}/versions/1", lifecycle="archived").status_code == 403
