"""Registries and watched repositories, with real git and OpenTofu."""

from support.api import ECHO, fields, unique
from support.git_server import GitServer, Repository
from support.platform import eventually

RANDOM = 'resource "random_id" "this" { byte_length = 1 }'


def template_of(admin, **body):
    return admin.post("templates", {"name": unique(), **body})["name"]


def integration(admin, kind, host, token):
    body = {"name": unique(), "kind": kind, "config": {"host": host}, "secrets": {"token": token}}
    return admin.post("integrations", body)["name"]


def test_a_module_is_imported_from_a_registry(admin, registry):
    files = {
        "main.tf": 'terraform { required_version = "< 0.12" }',
        "shared/main.tf": RANDOM,
        "modules/echo/main.tf": ECHO + 'module "shared" { source = "../../shared" }',
        "modules/echo/Readme.md": "# Écho",
    }
    address, template = registry.publish("acme/echo/aws", "1.2.0", files), template_of(admin)
    here = f"templates/{template}/versions"
    new = {"version": "1.2.0", "source": {"registry": address, "ref": "1.2.0", "path": "modules/echo"}}
    bad = {**new, "source": {"registry": "github.com/a/b/c", "ref": "~> 1.0"}}
    assert fields(admin.post(here, bad, 422)) == ["source.ref", "source.registry"]
    admin.post(here, new)
    assert "a valid token for that registry" in admin.imported(template, "1.2.0")["error"]

    admin.post(here, new | {"integrations": [integration(admin, "registry", registry.host, registry.token)]})
    version = admin.imported(template, "1.2.0")
    assert (version["error"], version["readme"]) == (None, "# Écho")
    assert list(version["provider_versions"]) == ["hashicorp/random"]
    assert admin.outputs(admin.provisioned(template))["text"] == "hello"


def settled(admin, template):
    def look():
        status = admin.get(f"templates/{template}")["watch_status"]
        return not (status["importing"] or status["checking"]) and status

    return eventually(look, "the watch", 300)


def labels(admin, template):
    return {each["version"]: each["status"] for each in admin.all(f"templates/{template}/versions")}


def test_new_tags_of_a_private_repository_arrive_with_the_defaults_rules(admin, tmp_path):
    with GitServer(tmp_path, token="git-token-7f3a91c2") as server:
        repository, template = server.repository("echo"), template_of(admin)
        here, names = f"templates/{template}", [integration(admin, "git", server.host, server.token)]
        repository.commit({"main.tf": ECHO})
        for tag in ("v0.9.0", "v1.0.0"):
            repository.git("tag", tag)
        first = {"version": "1.0.0", "source": {"git": repository.url}, "integrations": names}
        admin.post(f"{here}/versions", first | {"variables": {"size": {"frozen": True}}})
        admin.imported(template, "1.0.0")
        status = admin.patch(here, {"watch": {"git": repository.url, "tags": "v*"}})["watch_status"]
        assert (status["error"], status["matching_tags"], status["importing"]) == (None, 2, [])

        repository.git("tag", "-a", "-m", "Release", "v1.1.0")
        repository.git("tag", "other")
        repository.commit({"main.tf": "not a module"})
        repository.git("tag", "v1.2.0")
        admin.post(f"{here}/watch/check")
        assert list(settled(admin, template)["failed"]) == ["v1.2.0"]
        assert labels(admin, template) == {"1.0.0": "ready", "v1.1.0": "ready", "v1.2.0": "failed"}
        assert admin.get(f"{here}/versions/v1.1.0")["variables"]["size"]["frozen"]
        assert admin.get(here)["effective_default_version"] == "v1.1.0"
        admin.patch(here, {"watch": None})


def test_a_job_lists_what_only_git_can_reach_and_only_the_highest_old_tag_is_taken(admin, tmp_path):
    repository = Repository(tmp_path / "echo")
    repository.commit({"main.tf": ECHO})
    for tag in ("echo/v1.9.0", "echo/v1.10.0", "echo/v2.0.0-rc.1"):
        repository.git("tag", tag)
    template = template_of(admin, watch={"git": repository.url, "tags": "echo/*"})
    assert settled(admin, template)["error"] is None
    assert labels(admin, template) == {"v1.10.0": "ready"}
    admin.patch(f"templates/{template}", {"watch": None})
