"""The difference between two records, and who is named for it, with no platform."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.base.values import Sealed, Value
from groundplan.domain.policies import may_read
from groundplan.domain.resources.authors import AuthorLog
from groundplan.domain.resources.changes import stale_reasons
from groundplan.domain.resources.inheritance import snapshot_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import DependencyConfig, DependencyTag, Reference, Settings
from groundplan.domain.templates.module_schema import ModuleSchema, Variable
from groundplan.domain.templates.template import SourceSpec, Version

VARIABLES = {"region": Variable(default="default"), "tags": Variable(type="map(string)", default={})}
VERSION = Version(
    id="t/1",
    template="t",
    label="1",
    source=SourceSpec(),
    job="j",
    creator="p",
    module=ModuleSchema(variables=VARIABLES),
)


class Family:
    """A grandparent `far`, a parent `near`, and a provisioned child."""

    def __init__(self, **own):
        common = {"stack": "", "template": "t", "creator": "creator", "state": "provisioned"}
        self.far = Resource(id="far", name="far", settings=Settings(), abstract=True, **common)
        self.near = Resource(
            id="near", name="near", settings=Settings(), abstract=True, parents=["far"], **common
        )
        self.child = Resource(
            id="child",
            name="child",
            settings=Settings(version="1", **own),
            parents=["near"],
            ancestors={"near": 1, "far": 2},
            **common,
        )
        self.lineage = Lineage(self.child, {"far": self.far, "near": self.near}, {VERSION.id: VERSION})

    def pass_down(self, ancestor, value, author):
        configs = [DependencyConfig(name="region", value=value, inherited_by_children=True)] if value else []
        ancestor.change_settings(Settings(dependency_configs=configs), ["dependency_configs.region"], author)

    def begin(self):
        self.child.begin_apply(snapshot_of(self.lineage, self.child.settings))

    def apply(self):
        self.begin()
        self.child.finish_create(self.child.used)

    def reasons(self):
        return [
            (each.name, each.before, each.after, each.resource, each.authors)
            for each in stale_reasons(self.lineage)
        ]


def test_an_edit_that_a_nearer_ancestor_hides_has_no_part_until_it_shows():
    family = Family()
    family.pass_down(family.near, "a", "first")
    family.apply()
    family.pass_down(family.far, "b", "hidden")
    assert family.reasons() == []
    family.pass_down(family.near, "c", "second")
    assert family.reasons() == [("region", "a", "c", "near", ["second"])]
    family.pass_down(family.near, None, "remover")
    assert family.reasons() == [("region", "a", "b", "near", ["hidden", "second", "remover"])]


def test_a_failed_apply_leaves_the_change_and_its_author_unapplied():
    family = Family()
    family.apply()
    family.pass_down(family.far, "a", "author")
    family.begin()
    assert family.reasons() == [("region", "default", "a", "far", ["author"])]


def test_a_tag_is_one_reason_although_it_also_reaches_the_variable_tags():
    family = Family(variables={"tags": Value(plain={"Own": "x"})})
    family.apply()
    tags = [DependencyTag(name="Team", value="a", inherited_by_children=True)]
    family.far.change_settings(Settings(dependency_tags=tags), ["dependency_tags.Team"], "author")
    assert family.reasons() == [("Team", None, "a", "far", ["author"])]


def test_an_output_that_turns_secret_shows_neither_value():
    family = Family(
        references={"region": Reference(resource="near", output="it")}, trusted_references=["region"]
    )
    family.near.set_outputs({"it": Value(plain="now a secret")}, ["first"])
    family.apply()
    family.near.set_outputs({"it": Value(sealed=Sealed(key="k", data="d", fingerprint="f"))}, ["second"])
    assert family.reasons() == [("region", None, None, "near", ["second"])]


def test_an_output_that_is_gone_is_a_reason_with_its_problem():
    family = Family(references={"region": Reference(resource="near", output="it")})
    family.near.set_outputs({"it": Value(plain="a")}, ["first"])
    family.apply()
    family.near.set_outputs({}, ["second"])
    (reason,) = stale_reasons(family.lineage)
    assert (reason.by, "has no such output now" in reason.problem) == ("second", True)


@pytest.mark.parametrize(("settled", "stale"), [("hash", False), ("an earlier hash", True)])
def test_a_record_of_the_first_release_is_stale_if_its_apply_did_not_succeed(settled, stale):
    family = Family()
    family.apply()
    family.child.used = family.child.used.model_copy(update={"revisions": None, "inherited": "hash"})
    family.child.settled = settled
    assert bool(stale_reasons(family.lineage)) == stale


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abc"), st.booleans()), max_size=8),
    st.integers(0, 8),
)
def test_a_full_log_never_forgets_an_author(edits, since):
    log = AuthorLog()
    for setting, author, floods in edits:
        flood = {f"{log.revision}.{number}": ["flood"] for number in range(1001 if floods else 0)}
        log.record({str(setting): [author], **flood})
    assert len(log.changes) <= 1001
    for setting, author, _ in edits[since:]:
        assert author in log.since(since, str(setting))


@pytest.mark.parametrize(
    ("rego", "reads"),
    [
        ('deny if "production" in input.labels', True),
        ('deny if input["labels"][_] == "x"', True),
        ('deny if object.get(input, "labels", [])', True),
        ("import input as run", True),
        ("deny if input.plan.labels", False),
        ("# input.labels is not read\ndeny if input.tags.Team", False),
    ],
)
def test_which_policies_can_read_the_labels(rego, reads):
    assert may_read(rego, "labels") == reads
