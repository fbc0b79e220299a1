"""Checks out one commit of a repository, fetching as little as the server allows."""

import re
from pathlib import Path, PurePosixPath

from groundplan.domain.base import limits
from groundplan.domain.base.errors import did_you_mean
from groundplan.domain.templates.sources import clean_path
from groundplan.domain.templates.tags import matching_tags
from groundplan.wire.jobs import ImportTask, TagsTask
from groundplan_runner import archives
from groundplan_runner.context import Finished, JobContext, TaskFailed
from groundplan_runner.environment import environment

SECONDS = 15 * 60
_LISTING_SECONDS = 60
# git cannot be told to stop at a size, but the system stops any one file at this many blocks.
_BOUNDED = ["/bin/sh", "-c", f'ulimit -f {2 * limits.SOURCE_BYTES // 512} && exec git "$@"', "git"]
_SETTINGS = (
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1000",
    "http.lowSpeedTime=120",
)
_HASH = re.compile(r"[0-9a-fA-F]{4,40}")
_TOO_LARGE = re.compile(r"signal 25|File size limit exceeded|File too large")
_NO_SUCH_REF = re.compile(
    r"couldn't find remote ref|not our ref|unadvertised object|no such remote ref", re.I
)
_ADVICE = {
    r"could not read (Username|Password)|terminal prompts disabled": (
        "It is private or does not exist, and no credentials were given for its host. "
        "Add a git integration for that host to the version."
    ),
    r"Authentication failed|Permission denied|Access denied|error: 40[13]": (
        "The server did not accept the credentials. Check the version's git integration for that host."
    ),
    r"Host key verification failed": "The server's SSH key is not the one in the git integration.",
    r"not found|does not appear to be a git repository": (
        "There is no repository at that address, or the credentials do not reach it."
    ),
}


def check_out(task: ImportTask, job: JobContext, tree: Path) -> str:
    """Returns the commit."""
    return _Checkout(task, job, tree).run()


def list_tags(task: TagsTask, job: JobContext) -> dict[str, str]:
    command = [*_BOUNDED, "ls-remote", "--tags", "--", task.git]
    env = git_environment(task, job) | {"LC_ALL": "C"}
    done = job.run(command, job.folder, env, capture=True, quiet=True, timeout=_LISTING_SECONDS)
    if done.timed_out:
        raise TaskFailed(f"The repository did not answer within {_LISTING_SECONDS} s.")
    if done.code:
        raise _failure("Cannot list the repository's tags.", done)
    return matching_tags(done.stdout, task.pattern)


def git_environment(task: ImportTask | TagsTask, job: JobContext, installation: str = "") -> dict[str, str]:
    """Also binds the git that tofu runs for a nested module, and whatever a .gitmodules file names."""
    protocols = "https:http:ssh" + (":file" if task.allow_file_urls else "")
    return environment(job, task.access, installation) | {"GIT_ALLOW_PROTOCOL": protocols, "LANGUAGE": "en"}


class _Checkout:
    def __init__(self, task: ImportTask, job: JobContext, tree: Path) -> None:
        self._job = job
        self._tree = tree
        self._source = task.source
        self._env = git_environment(task, job) | {"LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1"}
        include = [clean_path(folder) for folder in task.source.include]
        # Empty for the whole tree.
        self._kept = [*include, clean_path(task.source.path)] if include and "." not in include else []
        self._kept = [folder for folder in self._kept if folder != "."]

    def run(self) -> str:
        self._job.log(f"Fetching {self._source.git} at {self._source.ref or 'its default branch'}.")
        self._tree.mkdir()
        self._must("init", "--quiet", "--template=")
        self._must("remote", "add", "--", "origin", self._source.git or "")
        commit = self._fetch()
        submodules = self._submodules(commit)
        if self._kept:
            self._keep_only(self._kept + submodules)
        self._check_size(commit)
        self._must("checkout", "--quiet", "--detach", commit)
        self._update([path for path in submodules if (self._tree / path).is_dir()])
        for folder in self._source.include:
            if not (self._tree / folder).exists():
                raise TaskFailed(f'The source has no "{folder}", which `include` names.')
        self._job.log(f"The commit is {commit}.")
        return commit

    def _fetch(self) -> str:
        ref = self._source.ref or "HEAD"
        fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]
        lazily = ["--filter=blob:none"]
        done = self._git(*fetch, *(lazily if self._kept else []), "--depth=1", "--", "origin", ref)
        if done.code and "does not support shallow" in done.tail:
            done = self._git(*fetch, "--", "origin", ref)
        if not done.code:
            wanted = "FETCH_HEAD"
        elif not _NO_SUCH_REF.search(done.tail):
            raise _failure("Cannot fetch the repository.", done)
        elif _HASH.fullmatch(ref):
            # A short hash can only be looked up in the history, which is small without the files.
            self._must(
                *fetch, *lazily, "--", "origin", "+refs/heads/*:refs/fetched/*", "+refs/tags/*:refs/tags/*"
            )
            wanted = ref
        else:
            raise self._no_such_ref()
        found = self._git("rev-parse", "--verify", "--quiet", f"{wanted}^{{commit}}")
        if found.code:
            raise self._no_such_ref()
        return found.stdout.strip()

    def _no_such_ref(self) -> TaskFailed:
        listed = self._git("ls-remote", "--heads", "--tags", "--refs", "origin").stdout
        names = re.findall(r"\trefs/(?:heads|tags)/(.+)", listed)
        if not names:
            return TaskFailed("The repository is empty.")
        if self._source.ref is None:
            return TaskFailed(f'The repository has no default branch. Give a ref, such as "{names[0]}".')
        ref = self._source.ref
        return TaskFailed(f'The repository has no branch, tag or commit "{ref}".{did_you_mean(ref, names)}')

    def _submodules(self, commit: str) -> list[str]:
        listed = self._git("config", "-z", f"--blob={commit}:.gitmodules", "--get-regexp", r"\.path$").stdout
        named = [entry.partition("\n")[2] for entry in listed.split("\0") if entry]
        paths = [path for path in named if path and ".." not in path.split("/") and not path.startswith("/")]
        if not paths:
            return []
        # A .gitmodules file often outlives a submodule.
        entries = self._must("ls-tree", "-z", commit, "--", *paths).split("\0")
        linked = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]
        return [path for path in linked if not self._kept or any(_overlap(path, kept) for kept in self._kept)]

    def _keep_only(self, paths: list[str]) -> None:
        """The files at the root stay too, as they do in git's own sparse checkouts."""
        patterns = ["/*", "!/*/", *("/" + re.sub(r"([*?\[\\ ])", r"\\\1", path) for path in paths)]
        (self._tree / ".git/info").mkdir(exist_ok=True)
        (self._tree / ".git/info/sparse-checkout").write_text("\n".join(patterns) + "\n", "utf-8")
        self._must("config", "core.sparseCheckout", "true")

    def _check_size(self, commit: str) -> None:
        """Before anything is written, because a small pack can hold an enormous tree."""
        listing = self._job.folder / "listing"
        # Sizes of files that have not been fetched would cost a request each.
        partial = any((self._tree / ".git/objects/pack").glob("*.promisor"))
        sizes = [] if partial else ["--long"]
        done = self._git("ls-tree", "-r", *sizes, commit, "--", *self._kept, capture=listing)
        size = 0
        with listing.open("rb") as lines:
            for count, line in enumerate(lines, 1):
                fields = line.partition(b"\t")[0].split()
                size += int(fields[3]) if len(fields) > 3 and fields[3].isdigit() else 0
                archives.check_size(size, count, limits.SOURCE_BYTES)
        if done.code:
            raise _failure("Cannot list the repository's files.", done)

    def _update(self, submodules: list[str]) -> None:
        update = ["submodule", "--quiet", "update", "--init", "--recursive"]
        for path in submodules:
            self._job.log(f"Fetching the submodule {path}.")
            # Not every server hands out a lone commit that is behind its branch.
            if self._git(*update, "--depth=1", "--", path).code:
                self._git(
                    "-C", path, "--git-dir=.git", "fetch", "--unshallow", "origin", "+refs/*:refs/all/*"
                )
                done = self._git(*update, "--", path)
                if done.code:
                    lead = f"Cannot fetch the submodule {path}; `include` can leave it out."
                    raise _failure(lead, done)

    def _git(self, *arguments: str, capture: bool | Path = True) -> Finished:
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        argv = [*_BOUNDED, *settings, *arguments]
        done = self._job.run(argv, self._tree, self._env, capture=capture, quiet=True, timeout=SECONDS)
        if done.timed_out:
            raise TaskFailed(f"Fetching the repository took more than {SECONDS // 60} minutes.")
        if _TOO_LARGE.search(done.tail) or (done.code and self._pack_is_at_bound()):
            raise archives.too_large(limits.SOURCE_BYTES)
        return done

    def _pack_is_at_bound(self) -> bool:
        packs = (self._tree / ".git/objects/pack").glob("tmp_pack_*")
        return any(pack.stat().st_size > limits.SOURCE_BYTES for pack in packs)

    def _must(self, *arguments: str) -> str:
        done = self._git(*arguments)
        if done.code:
            raise _failure("Cannot check out the repository.", done)
        return done.stdout


def _failure(lead: str, done: Finished) -> TaskFailed:
    if done.code == 127:
        return TaskFailed("Importing from a repository needs git, which is not on the runner's PATH.")
    advice = next((f" {text}" for sign, text in _ADVICE.items() if re.search(sign, done.tail)), "")
    said = " ".join(dict.fromkeys(line.strip() for line in done.tail.splitlines()[:8] if line.strip()))
    return TaskFailed(f"{lead}{advice} git said: {said}")


def _overlap(one: str, other: str) -> bool:
    return PurePosixPath(one).is_relative_to(other) or PurePosixPath(other).is_relative_to(one)
