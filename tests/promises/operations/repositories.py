"""Merges in a connected repository."""

import tempfile
from pathlib import Path

import yaml

from promises.operations.forecasts import resizing_file
from promises.operations.registry import operation
from support.api import unique
from support.git_hosts.github import GitHub


@operation(weight=1, moves_jobs=True)
def merge_a_pull_request(walk):
    """The connection lasts for one merge. Its author and its merger need no role, and must not approve it."""
    resource, settings, entries = resizing_file(walk)
    authors = [walk.pick(walk.people) for _ in ("author", "merger")]
    admin, name = walk.admin, unique("git")
    admin.person("admin", name=name, kind="service")
    with GitHub() as host, tempfile.TemporaryDirectory() as folder:
        for person in authors:
            admin.patch(f"principals/{person}", {"git_accounts": [f"{host.url}/{person}"]})
        repository = host.repository(Path(folder, "clone"), {"README.md": ""})
        admin.post(
            "git-hosts", {"name": name, "kind": "github", "url": host.url, "credentials": host.credentials}
        )
        admin.post("repositories", {"name": name, "url": repository.url, "principal": name, "path": "r.yaml"})
        repository.commit("change", {"r.yaml": yaml.safe_dump({"resources": entries})}, authors[0])
        repository.merge(repository.open("change", authors[0]), authors[1])
        admin.post(f"repositories/{name}/sync")
        [merge] = admin.all(f"repositories/{name}/merges")
        admin.delete(f"repositories/{name}")
    walk.story.append(f"{authors[1]} merges {authors[0]}'s new size for {resource.name} -> {merge['status']}")
    if merge["batch"]:
        walk.model.batches[merge["batch"]] = name
        walk.model.edit(resource, settings, *authors)
