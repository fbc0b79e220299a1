import os

import pytest

from groundplan.wire.jobs import Access, GitCredential
from groundplan_runner.context import TaskFailed
from support.git_server import Repository
from support.module_registry import ModuleRegistry


def module(word):
    return {"main.tf": f'output "{word}" {{\n  value = "{word}"\n}}\n'}


def submodule(path, url):
    return f'[submodule "{path}"]\n\tpath = {path}\n\turl = {url}\n'


def credentials(server, token=None):
    return Access(git=[GitCredential(host=server.host, token=token or server.token)])


@pytest.mark.parametrize("ref", ["default", "branch", "tag", "commit", "short commit"])
def test_a_ref_is_a_branch_a_tag_or_a_commit(freeze, public, ref):
    repository = public.repository("network")
    old = repository.commit(module("old"))
    tagged = repository.commit(module("tagged"))
    repository.git("tag", "--annotate", "--message", "Release", "v1.0")
    branched = repository.commit(module("branched"))
    repository.git("branch", "feature/x")
    newest = repository.commit(module("newest"))
    name, commit, output = {
        "default": (None, newest, "newest"),
        "branch": ("feature/x", branched, "branched"),
        "tag": ("v1.0", tagged, "tagged"),
        "commit": (old, old, "old"),
        "short commit": (old[:8], old, "old"),
    }[ref]
    version = freeze(repository.url, ref=name)
    assert (version.imported.commit, list(version.imported.module.outputs)) == (commit, [output])
    assert version.files == {"main.tf"}


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"ref": "trnuk"}, 'no branch, tag or commit "trnuk". Did you mean "trunk"?'),
        ({"ref": "abcdef1"}, 'no branch, tag or commit "abcdef1"'),
        ({"ref": "ab" * 20}, "no branch, tag or commit"),
        ({"ref": "--upload-pack=true"}, "source.ref"),
        ({"path": "modules/vcp"}, 'no "modules/vcp". Did you mean "vpc"?'),
        ({"path": "modules/vpc/main.tf"}, "is a file"),
        ({"path": "."}, "holds no module.* such as modules/vpc"),
        ({"path": "modules/vpc", "include": ["shared"]}, 'no "shared", which `include` names'),
    ],
)
def test_a_wrong_ref_or_path_fails_with_the_cause(freeze, public, wrong, cause):
    repository = public.repository("network")
    repository.commit({"modules/vpc/main.tf": ""})
    with pytest.raises(TaskFailed, match=cause):
        freeze(repository.url, **wrong)


def test_an_absent_or_empty_repository_fails_with_the_cause(freeze, public):
    with pytest.raises(TaskFailed, match="no repository at that address"):
        freeze(f"http://{public.host}/absent.git")
    with pytest.raises(TaskFailed, match="repository is empty"):
        freeze(public.repository("empty").url)


def test_a_private_repository_needs_the_right_token(freeze, private):
    repository = private.repository("network")
    repository.commit(module("it"))
    with pytest.raises(TaskFailed, match="no credentials were given for its host"):
        freeze(repository.url)
    with pytest.raises(TaskFailed, match="did not accept the credentials"):
        freeze(repository.url, access=credentials(private, "another-token"))


def test_a_token_goes_to_its_own_host_alone(freeze, private, public):
    repository = private.repository("network")
    repository.commit(module("it"))
    with pytest.raises(TaskFailed, match="no credentials"):
        freeze(repository.url, access=credentials(public, "for-the-other-host"))
    assert private.passwords == set()


def test_an_ssh_key_reaches_ssh_and_nothing_else(freeze, tmp_path, monkeypatch):
    repository = Repository(tmp_path / "network")
    repository.commit(module("it"))
    # Stands in for the client and the server: it lets in whoever is configured with the key.
    ssh = tmp_path / "ssh"
    ssh.write_text(
        "#!/bin/sh\n"
        """key=$(sed -n 's/^IdentityFile "\\(.*\\)"/\\1/p' "$2")\n"""
        'grep -qs planted-key "$key" || { echo "Permission denied (publickey)." >&2; exit 255; }\n'
        f"exec git upload-pack '{repository.folder}'\n"
    )
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(TaskFailed, match="did not accept the credentials"):
        freeze("git@localhost:network.git")
    access = Access(git=[GitCredential(host="localhost", ssh_key="planted-key")])
    version = freeze("git@localhost:network.git", access=access)
    assert version.files == {"main.tf"}
    assert "planted-key" not in version.log


def test_private_nested_modules_are_frozen_without_their_tokens(freeze, private, tmp_path, monkeypatch):
    nested = private.repository("nested")
    nested.commit(module("from_git"))
    repository = private.repository("network")
    with ModuleRegistry(tmp_path / "registry", "registry-token-5be04d17") as registry:
        monkeypatch.setenv("SSL_CERT_FILE", str(registry.certificate))
        address = registry.publish("acme/labels/aws", "1.2.0", module("from_registry"))
        main = f"""
            module "a" {{ source = "git::{nested.url}" }}
            module "b" {{
              source  = "{address}"
              version = "~> 1.0"
            }}
            output "both" {{ value = "${{module.a.from_git}} ${{module.b.from_registry}}" }}
        """
        repository.commit({"app/main.tf": main})
        access = credentials(private)
        with pytest.raises(TaskFailed, match=r"(?s)main\.tf line 3.*a token for that registry"):
            freeze(repository.url, path="app", access=access)
        access.registry_tokens = {registry.host: registry.token}
        version = freeze(repository.url, path="app", access=access)
    nested.commit(module("changed_later"))
    everything = version.log + "".join(path.read_text() for path in version.tree.rglob("*") if path.is_file())
    assert private.token not in everything
    assert registry.token not in everything
    assert not list(version.tree.rglob(".git"))
    assert version.outputs() == 'both = "from_git from_registry"'


def test_a_submodule_is_frozen_at_its_commit(freeze, private):
    shared = private.repository("shared")
    pinned = shared.commit({"labels/main.tf": module("pinned")["main.tf"]})
    shared.commit({"labels/main.tf": module("later")["main.tf"]})
    repository = private.repository("network")
    gitmodules = submodule("vendor/shared", "../shared.git") + submodule("removed", "../absent.git")
    repository.commit({".gitmodules": gitmodules}, submodules={"vendor/shared": pinned})
    for include in ([], ["vendor/shared/labels"]):
        version = freeze(
            repository.url, path="vendor/shared/labels", include=include, access=credentials(private)
        )
        assert list(version.imported.module.outputs) == ["pinned"]
        assert version.files == {".gitmodules", "vendor/shared/labels/main.tf"}


def test_include_keeps_only_the_named_folders_and_the_files_at_the_root(freeze, public):
    repository = public.repository("monorepo")
    files = {
        "OWNER": "platform",
        "infra/app/main.tf": 'module "shared" { source = "../[shared] parts" }',
        "infra/[shared] parts/main.tf": "",
        "infra/other/main.tf": "",
        ".gitmodules": submodule("theme", "../absent.git"),
    }
    repository.commit(files, submodules={"theme": "1" * 40})
    version = freeze(repository.url, path="./infra/app/", include=["infra/[shared] parts"])
    assert version.imported.path == "infra/app"
    assert version.files == set(files) - {"infra/other/main.tf"}
    with pytest.raises(TaskFailed, match="submodule theme; `include` can leave it out"):
        freeze(repository.url, path="infra/app")


def test_files_of_the_runner_are_reached_only_where_file_addresses_are_allowed(freeze, public, tmp_path):
    local = Repository(tmp_path / "local")
    commit = local.commit(module("local"))
    assert freeze(local.url, allow_file_urls=True).imported.commit == commit
    with pytest.raises(TaskFailed, match="local mode only"):
        freeze(local.url)
    repository = public.repository("network")
    repository.commit({".gitmodules": submodule("inner", local.url)}, submodules={"inner": commit})
    with pytest.raises(TaskFailed, match="transport 'file' not allowed"):
        freeze(repository.url, path="inner")


def test_a_link_that_leads_outside_is_left_out(freeze, public, tmp_path):
    (tmp_path / "outside.tf").write_text('output "leaked" { value = 1 }')
    repository = public.repository("network")
    (repository.folder / "outside.tf").symlink_to(tmp_path / "outside.tf")
    (repository.folder / "inside.tf").symlink_to("common/outputs.tf")
    repository.commit({"common/outputs.tf": module("linked")["main.tf"]})
    version = freeze(repository.url)
    assert list(version.imported.module.outputs) == ["linked"]
    assert "Left out the link outside.tf" in version.log


def test_a_small_repository_with_an_enormous_tree_is_refused(freeze, public):
    repository = public.repository("large")
    blob = repository.git("hash-object", "-w", "--stdin", stdin="0" * 2**20)
    tree = repository.git("mktree", stdin="".join(f"100644 blob {blob}\t{n}\n" for n in range(300)))
    repository.git("update-ref", "HEAD", repository.git("commit-tree", tree, "-m", "Large"))
    with pytest.raises(TaskFailed, match="larger than the limit of 250 MB"):
        freeze(repository.url)
