"""Commits and pull requests as a host reports them, and what follows from how they are linked."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from groundplan.domain.identity.git_accounts import UNLINKED_ADDRESS

# Each costs a request to the host. Commits beyond these count as pushed directly.
_MOST_LOOKED_UP = 50


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    message: str = ""
    # The login that the host finds for its author's mail address.
    author: str = UNLINKED_ADDRESS


@dataclass(frozen=True)
class HostedPullRequest:
    number: int
    title: str
    url: str
    author: str
    branch: str
    commit: str
    is_fork: bool
    # These are known once it has been merged.
    merged_by: str | None = None
    commits: tuple[Commit, ...] = ()


@dataclass
class Arrival:
    """How the commits between two heads of a branch got there."""

    # Oldest first.
    pull_requests: list[HostedPullRequest] = field(default_factory=list)
    has_direct_push: bool = False
    # All who wrote or merged any of it.
    logins: set[str] = field(default_factory=set)


def _first_parents(head: str, commits: list[Commit]) -> Iterator[Commit]:
    by_sha = {each.sha: each for each in commits}
    while commit := by_sha.pop(head, None):
        yield commit
        head = commit.parents[0] if commit.parents else ""


def merge_base(head: str, commits: list[Commit]) -> str | None:
    """The newest commit of the base branch that `head` has. `commits` are those that the base lacks."""
    if not commits:
        return head
    own = {each.sha for each in commits}
    outside = (
        parent for each in _first_parents(head, commits) for parent in each.parents[::-1] if parent not in own
    )
    return next(outside, None)


def arrival(
    old_head: str, new_head: str, commits: list[Commit], merged_as: Callable[[str], HostedPullRequest | None]
) -> Arrival:
    """`commits` are those that `old_head` lacks. `merged_as` finds a commit's pull request."""
    line = list(_first_parents(new_head, commits))
    found, made_by_host = Arrival(), set()
    # A branch that was rewritten does not lead back to its old head.
    found.has_direct_push = not line or line[-1].parents[:1] != (old_head,) or len(line) > _MOST_LOOKED_UP
    # A rebase gives a pull request's commits new hashes, and leaves their messages.
    rebased: Counter[str] = Counter()
    for commit in line[:_MOST_LOOKED_UP]:
        if pull := merged_as(commit.sha):
            found.pull_requests.insert(0, pull)
            made_by_host.add(commit.sha)
            found.logins.update(
                filter(None, (pull.author, pull.merged_by, *(each.author for each in pull.commits)))
            )
            found.has_direct_push |= pull.merged_by is None
            rebased = Counter(each.message for each in pull.commits)
            if len(commit.parents) > 1 or not rebased[commit.message]:
                rebased.clear()
            rebased[commit.message] -= 1
        elif rebased[commit.message] > 0:
            rebased[commit.message] -= 1
        else:
            found.has_direct_push = True
    # A host may sign the commit of a merge with an address of its own. Its pull request names the authors.
    found.logins.update(
        each.author for each in commits if each.author != UNLINKED_ADDRESS or each.sha not in made_by_host
    )
    return found
