"""Everything in a file: `apply -f` with all its sections, and `dump`."""

import json

import jsonschema
import pytest
import yaml

from support.api import ECHO, Api, unique
from support.platform import LocalPlatform

SECRET = "correct-horse-battery"
PLATFORM = """
settings:
  approval: {expires_after_hours: 48}
principals:
  - {name: developer, groups: [shop]}
  - name: deployer
    kind: service
    trusts: [{issuer: "https://ci.example.com", audience: groundplan, subject: main}]
templates:
  - name: app
    parents: [team]
    default_version: 1
    versions:
      - version: 1
        source: {folder: modules/app}
        variables: {size: {max: 9, default: 3}}
        expose: [size, text]
      - {version: 2, source: {folder: modules/app}}
  - {name: team, abstract: true, description: "A team.\\nIt owns things."}
blueprints:
  - {name: product, version: 1.10, definition_file: modules/product.yaml}
"""
SHOP = """
resources:
  - {name: orders, template: app, parents: [shop], variables: {text: "no"}, integrations: [keys]}
  - name: billing
    template: app
    parents: [shop]
    references: {text: {resource: orders, output: stored}}
  - name: shop
    template: team
    dependency_tags: [{name: Team, value: 0123, inherited_by_children: true}]
integrations:
  - {name: keys, kind: variables, scope: /shop, config: {A: b, PORT: 80}, secrets_from_env: {KEY: THE_KEY}}
policies:
  - {name: quiet, scope: /shop, rego: "package groundplan\\nwarn contains \\"seen\\" if true\\n"}
grants:
  - {group: shop, role: write, scope: /shop}
  - {principal: deployer, role: admin, scope: /shop/orders}
settings:
  - {scope: /shop, approval: {remind_after_hours: 5}}
subscriptions:
  - {channel: email, target: shop@example.com, scope: /shop, types: [resource.drift_detected]}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "estate/modules/app").mkdir(parents=True)
    (tmp_path / "estate/modules/app/main.tf").write_text(ECHO)
    (tmp_path / "estate/modules/product.yaml").write_text('resources: [{name: "${name}", template: app}]')
    (tmp_path / "estate/platform.yaml").write_text(PLATFORM, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "estate/shop.YML").write_text(SHOP)
    monkeypatch.setenv("THE_KEY", SECRET)
    return tmp_path / "estate"


def connect(monkeypatch, api):
    monkeypatch.setenv("GROUNDPLAN_URL", api.platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", api.token)
    return api


def results(outcomes):
    return {each["name"]: each["result"] for each in outcomes}


@pytest.mark.long
def test_a_folder_fills_a_platform_once_and_its_dump_fills_another(offline, folder, tmp_path, monkeypatch):
    with LocalPlatform(tmp_path / "first") as platform:
        api = connect(monkeypatch, Api(platform))
        foreseen = results(offline.json("apply --preview -f", folder, code=3))
        assert (foreseen["template app"], foreseen["app/orders"]) == ("created", "deferred")
        assert "once the configuration is applied" in offline("apply --dry-run --markdown -f", folder).out
        assert api.all("templates") == []

        assert set(results(offline.json("apply --yes -f", folder)).values()) == {"created", "changed"}
        [orders], [billing] = (api.all("resources", q=name) for name in ("orders", "billing"))
        assert api.get(f"runs/{orders['last_run']}")["plan"]["policies"][0]["messages"] == ["seen"]
        assert (api.outputs(billing)["stored"], billing["version"]) == ("no:3:3", "1")
        assert api.get("templates/app/versions/2")["variables"]["size"]["max"] == 9

        def history():
            return api.all("audit", actor="admin"), [each["id"] for each in api.all("batches")]

        before = history()
        assert set(results(offline.json("apply -f", folder)).values()) == {"unchanged"}
        offline("dump --to", tmp_path / "dump")
        assert set(results(offline.json("apply -f", tmp_path / "dump")).values()) == {"unchanged"}
        assert history() == before

        dumped = offline("dump")
        assert SECRET not in dumped.text and "KEY of the integration keys" in dumped.err
        jsonschema.validate(yaml.safe_load(dumped.out), offline.json("schema"))
        subtree = yaml.safe_load(offline("dump shop").out)
        assert list(subtree) == ["settings", "policies", "resources", "grants"]

        (folder / "shop.YML").write_text(SHOP.replace('"no"', "other").replace("A: b", "A: c"))
        monkeypatch.setenv("THE_KEY", "another-secret")
        shown = offline("apply --preview -f", folder).out
        assert 'variables.text: "no" -> "other"' in shown and 'config.A: "b" -> "c"' in shown
        assert "secrets.KEY: (sensitive)" in shown and "another-secret" not in shown
        markdown = offline("apply --dry-run --markdown -f", folder).out
        assert "### Forecast: 2 to change" in markdown and "@@ /shop/billing @@" in markdown
        assert "integration keys: changed" in markdown and api.get("integrations/keys")["config"] == {
            "A": "b",
            "PORT": "80",
        }

    with LocalPlatform(tmp_path / "second") as platform:
        connect(monkeypatch, Api(platform))
        offline("apply --yes -f", tmp_path / "dump/groundplan.yaml")
        assert offline("dump").out == dumped.out == (tmp_path / "dump/groundplan.yaml").read_text()


def test_every_fault_of_form_is_named_with_its_file_and_line(offline, folder, monkeypatch):
    monkeypatch.delenv("THE_KEY")
    (folder / "more.yaml").write_text(
        f"""polices: []
principals:
  - {{name: developer}}
  - {{name: other, emial: a@example.com}}
integrations:
  - {{name: plain, kind: variables, secrets: {{KEY: {SECRET}}}}}
resources:
  - {{name: a}}
"""
    )

    said = offline("apply -f", folder, code=2).err

    for fault in (
        'polices of more.yaml: There is no such section. Did you mean "policies"?',
        'line 4 of more.yaml, emial: There is no such field. Did you mean "email"?',
        "line 6 of more.yaml, secrets: A file holds no secret.",
        "line 8 of more.yaml, template: It is required.",
        "The same principal is described at line 3 of more.yaml",
        "of shop.YML: An environment variable that it names is not set.",
    ):
        assert fault in said
    assert SECRET not in said
    (folder / "more.yaml").write_text("principal:\n  - {name: a}")
    assert 'Did you mean "principals"?' in offline("apply -f", folder / "more.yaml", code=2).err


def test_a_failed_import_and_a_policy_that_does_not_compile_are_refused(gp, tmp_path):
    name = unique()
    (tmp_path / "module").mkdir()
    (tmp_path / "module/main.tf").write_text("resource {")
    content = {
        "templates": [
            {
                "name": name,
                "default_version": "1",
                "versions": [{"version": "1", "source": {"folder": "module"}}],
            }
        ]
    }
    (tmp_path / "file.json").write_text(json.dumps(content))
    outcomes = results(gp.json("apply -f", tmp_path / "file.json", code=1))
    assert (outcomes[f"version {name} 1"], outcomes[f"defaults of template {name}"]) == (
        "refused",
        "deferred",
    )

    scope = gp.create(gp.json(f"template create {unique()} --abstract")["name"])
    (tmp_path / "file.json").write_text(
        json.dumps({"policies": [{"name": name, "scope": f"/{scope}", "rego": "package groundplan\ndeny {"}]})
    )
    assert "does not compile" in gp("apply -f", tmp_path / "file.json", code=1).out
