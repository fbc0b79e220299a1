"""The rules that need no platform: commit graphs, three-way merges of entries, and Markdown."""

import re
from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from groundplan.adapters.files.configuration.described import Described
from groundplan.adapters.files.manifests import in_order
from groundplan.domain.base.errors import Faults
from groundplan.domain.base.ids import now
from groundplan.domain.configuration import Configured
from groundplan.domain.events.event import FieldChange
from groundplan.domain.identity.git_accounts import UNLINKED_ADDRESS
from groundplan.domain.repositories.history import Commit, HostedPullRequest, arrival, merge_base
from groundplan.domain.repositories.repository import Module, Sync
from groundplan.domain.runs.plans import AttributeChange, Change, PlanFacts, Summary
from groundplan.wire.identity import NewPrincipal
from groundplan.wire.manifests import FileEntry
from groundplan.wire.markdown import Part, code, of_parts

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
STYLES = st.lists(
    st.tuples(st.sampled_from(["merge", "squash", "rebase", "push"]), st.integers(1, 3)),
    min_size=1,
    max_size=6,
)


@seeded
@given(STYLES, st.randoms(use_true_random=False))
def test_a_direct_push_is_told_from_every_style_of_merge(steps, random):
    head, commits, pulls = "old", [], {}
    for number, (style, size) in enumerate(steps):
        shas = [head, *(f"{number}.{n}" for n in range(size))]
        own = [Commit(sha, (parent,), f"Step {sha}", f"writer{number}") for parent, sha in pairwise(shas)]
        if style == "merge":
            commits += [*own, Commit(f"m{number}", (head, own[-1].sha), "Merge")]
        elif style == "squash":
            commits.append(Commit(f"s{number}", (head,), "Squashed"))
        else:
            commits += own
        head = commits[-1].sha
        if style != "push":
            pulls[head] = HostedPullRequest(
                number, "", "", f"author{number}", "", "", False, "merger", tuple(own)
            )
    random.shuffle(commits)
    found = arrival("old", head, commits, pulls.get)
    assert found.has_direct_push == any(style == "push" for style, _ in steps)
    assert found.pull_requests == list(pulls.values())
    assert found.logins >= {f"writer{number}" for number in range(len(steps))}
    assert UNLINKED_ADDRESS not in found.logins


def test_a_branch_that_does_not_lead_back_to_its_old_head_was_pushed_directly():
    pull = HostedPullRequest(1, "", "", "a", "", "", False, "b")
    assert arrival("old", "new", [Commit("new", ("older",))], lambda _: pull).has_direct_push


def test_the_merge_base_is_the_last_commit_that_a_branch_took_from_its_base():
    began, took, head = Commit("a", ("base1",)), Commit("b", ("a", "base2")), Commit("c", ("b",))
    assert [merge_base(each[-1].sha, each) for each in ([began], [began, took, head])] == ["base1", "base2"]


def described(sizes):
    entries = [
        FileEntry(name=name, template="t", variables={"size": size}, line=9) for name, size in sizes.items()
    ]
    return Described(resources=in_order(entries, Faults()))


SIZES = st.dictionaries(st.sampled_from("abcd"), st.integers(0, 2))


@seeded
@given(SIZES, SIZES, SIZES)
def test_a_merge_takes_from_the_branch_only_the_entries_that_it_changed(base, origin, head):
    merged = described(base).with_changes(described(origin), described(head))
    sizes = {row.resource.name: row.resource.variables["size"] for row in merged.resources}
    for name in "abcd":
        assert sizes.get(name) == (base if head.get(name) == origin.get(name) else head).get(name)


PIECES = [
    "`",
    "```",
    "\n",
    "\r",
    "\n\n",
    " ",
    "@all",
    "<b>",
    "</code>",
    "[a](b)",
    "#1",
    "~~~",
    "\\",
    "\u2028",
    "*x*",
]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


@seeded
@given(TEXT)
def test_no_text_gets_out_of_its_code(text):
    change = Change(
        address=text, action="replace", attributes=[AttributeChange(path=text, before=text, after=text)]
    )
    plan = PlanFacts(digest="", summary=Summary(replace=1), replaced=[text], warnings=[text])
    entry = Configured(
        name=text, place=text, result="refused", detail=text, values={text: FieldChange(after=text)}
    )
    lines = [f"A {code(text)} b", *of_parts([Part(text, plan, lambda: [change], [text])], [entry], [text])]
    html = MarkdownIt("commonmark").render("\n".join(lines))
    words = re.sub(r"<code.*?</code>|</?(p|pre|strong)>", " ", html, flags=re.S).split()
    assert words == ["A", "b", "Destroys", "Needs", "a", "look", "Configuration", "Changes"]


def test_a_comment_fits_whatever_it_holds():
    long = ["`" * 100_000, *["𝄞" * 600] * 200]
    plan = PlanFacts(digest="", summary=Summary(destroy=500), destroyed=long, warnings=long)
    changes = [Change(address=each, action="add") for each in long]
    entries = [Configured(name=each, place="", result="changed") for each in long]
    assert len("\n".join(of_parts([Part("/a", plan, lambda: changes)], entries, long)).encode()) < 58_000


@pytest.mark.parametrize("typed", ["github.com/octo-cat", " https://GitHub.com/Octo-Cat/ "])
def test_a_git_account_can_be_pasted_as_the_address_of_its_profile(typed):
    assert NewPrincipal(name="a", git_accounts=[typed]).git_accounts == ["github.com/octo-cat"]


@pytest.mark.parametrize("typed", ["octocat", "github.com/(direct push)", "github.com/a b", ""])
def test_a_git_account_needs_its_host_and_a_real_login(typed):
    with pytest.raises(ValueError, match="git_accounts"):
        NewPrincipal(name="a", git_accounts=[typed])


def test_a_module_reads_back_from_its_text():
    for module in (
        Module(template="a"),
        Module(template="a", path="m/a", tags=None),
        Module(template="a", tags="a/v*"),
    ):
        assert Module.of_text(str(module)) == module


def test_one_worker_syncs_at_a_time_and_a_dead_ones_lease_ends():
    sync = Sync(id="a", head="")
    assert (sync.take_lease(), sync.take_lease(), sync.is_wanted_again) == (True, False, True)
    sync.leased_until = now() - timedelta(seconds=1)
    assert (sync.take_lease(), sync.is_wanted_again) == (True, False)
