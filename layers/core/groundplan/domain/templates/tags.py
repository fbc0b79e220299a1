"""A repository's tags, and the labels of the versions that they become."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from groundplan.domain.base.errors import Invalid
from groundplan.domain.templates.labels import SEMANTIC, by_preference, rank

MOST_TAGS = 5000

# As `git ls-remote` prints a tag, and as a server advertises it. An annotated tag has two lines.
_LINE = re.compile(r"([0-9a-f]{40})[ \t]refs/tags/([^\s\0^]{1,255})(?:\^\{\})?(?=[\n\0]|$)")
_VERSION_AT_END = re.compile(rf"(?:^|[/_@-])({SEMANTIC.pattern})$", re.ASCII)


def matching_tags(listing: str, pattern: str) -> dict[str, str]:
    """Of git's own listing."""
    return matching({tag: commit for commit, tag in _LINE.findall(listing)}, pattern)


def matching(commits: dict[str, str], pattern: str) -> dict[str, str]:
    """Each tag that matches, with enough of its commit's hash to tell when it moves."""
    found = {tag: commit[-12:] for tag, commit in commits.items() if fnmatchcase(tag, pattern)}
    if len(found) > MOST_TAGS:
        raise Invalid(f"{len(found):,} tags match, and {MOST_TAGS:,} may. Use a narrower pattern.")
    return found


def label_of(tag: str) -> str:
    """`v1.2.0` stays as it is, and so does the version in `vpc/v1.2.0` or `vpc-v1.2.0`."""
    if (version := _VERSION_AT_END.search(tag)) is not None:
        return version[1][:64]
    return re.sub(r"[^A-Za-z0-9._+-]+", "-", tag).lstrip("._+-")[:64] or "tag"


def spellings(label: str) -> set[str]:
    """A version that was imported by hand as 1.2.0 is the tag v1.2.0, and the other way round."""
    bare = label.lstrip("vV")
    return {label, bare, f"v{bare}"} if rank(label) else {label}


def lowest_first(tags: Iterable[str]) -> list[str]:
    by_name = sorted(tags, reverse=True)
    places = {label: place for place, label in enumerate(by_preference(map(label_of, by_name)))}
    return sorted(by_name, key=lambda tag: places[label_of(tag)], reverse=True)
