"""Reading and checking a Spec, and its tags as labels."""

import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.adapters.files.specs import parse_spec, read_spec
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, TooLarge
from groundplan.domain.specs import check_spec
from groundplan.domain.specs.labels import labels_and_annotations
from support import specs
from support.specs import config_map, path_to, terraform

PASSWORD = terraform("random_password", "db", length=8)
DOTTED = terraform("random_password", "db.result", length=8)
SPEC = [
    specs.deployment("web", "shop"),
    config_map("café", "shop", a=path_to(DOTTED, "result")),
    specs.kubernetes("rbac.authorization.k8s.io/v1", "ClusterRole", "system:reader"),
    specs.namespace("shop"),
    PASSWORD,
    DOTTED,
]
LABEL = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
QUICK = settings(derandomize=True, deadline=None, max_examples=100, database=None)
TEXTS = st.lists(st.sampled_from([*"aZ0-_./ é@\n", "x" * 62]), max_size=4).map("".join)
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "v1", "Kubernetes", "Terraform", "$kusion_path.a.b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "provider"]), inner),
    max_leaves=4,
)


def test_resources_come_after_what_they_need_and_a_reference_means_the_longest_id():
    ordered = check_spec({"resources": SPEC}).resources
    assert [one.id for one in ordered] == [SPEC[at]["id"] for at in (4, 5, 3, 1, 2, 0)]
    assert ordered[3].needs == [DOTTED["id"], "v1:Namespace:shop"]


def test_every_fault_is_listed_at_once():
    one, other = config_map("one", "a"), config_map("other", "a")
    one["dependsOn"], other["dependsOn"] = [other["id"]], [one["id"]]
    faulty = [
        (one, "cycle"),
        (PASSWORD, "Another resource has this id"),
        (config_map("x", "a") | {"id": "v1:ConfigMap:b:x"}, "which give v1:ConfigMap:a:x"),
        (
            terraform("random_id", "x") | {"id": "hashicorp:aws:random_id:x"},
            "hashicorp:random:random_id:NAME",
        ),
        (config_map("lost", "a") | {"dependsOn": ["v1:Namespace:a"]}, "not in the Spec"),
        (config_map("unknown", "a", a="$kusion_path.nothing.id"), "refers to no resource"),
        (config_map("typo", "a") | {"dependOn": []}, 'Did you mean "dependsOn"'),
        (terraform("random_id", "late", [one]), "cannot depend on the Kubernetes resource"),
        (terraform("random_id", "code", provisioner={}), "not an attribute"),
    ]
    with pytest.raises(Invalid) as refused:
        check_spec([PASSWORD, *(resource for resource, _ in faulty), other])
    assert len(refused.value.errors) == len(faulty)
    for resource, words in faulty:
        assert re.search(f"{re.escape(resource['id'])}: .*{re.escape(words)}", refused.value.detail)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [yaml.safe_dump(SPEC, allow_unicode=True), json.dumps(SPEC, indent="\t")])
def test_a_file_from_any_editor_reads_like_a_clean_one(tmp_path, text, encoding):
    (tmp_path / "spec").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_spec(tmp_path / "spec") == check_spec(SPEC)


def test_yaml_has_numbers_and_makes_no_other_guess():
    values = "{a: 0644, b: 1e+06, c: no, d: 2026-01-02, e: 012345678901}"
    [read] = parse_spec(
        yaml.safe_dump([PASSWORD | {"attributes": "X"}]).replace("X", values), "spec"
    ).resources
    assert list(read.attributes.values()) == [420, 1_000_000, "no", "2026-01-02", "012345678901"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "more than"),
        ("[" * 100_000, "levels deep"),
        ('[{"id": "a", "id": "b"}]', "twice"),
        ('[{"id": "\\ud83d"}]', "half a character"),
        ("apiVersion: v1\nkind: Namespace", "manifest, not a Spec"),
        ("", "A Spec is a list"),
        ("#" * (limits.SPEC_BYTES + 1), "limit of 8 MB"),
    ],
    ids=range(7),
)
def test_what_is_no_spec_is_refused_with_the_cause(text, cause):
    with pytest.raises((Invalid, TooLarge), match=cause):
        parse_spec(text, "spec")


@QUICK
@given(st.sampled_from(SPEC), st.dictionaries(st.sampled_from(list(PASSWORD)), VALUES, max_size=2))
def test_a_damaged_resource_is_refused_or_read_whole(resource, damage):
    try:
        assert len(check_spec([resource | damage]).resources) == 1
    except Invalid as refusal:
        assert refusal.errors


@QUICK
@given(st.dictionaries(TEXTS, TEXTS, max_size=4))
def test_no_tag_is_lost_and_none_gives_an_invalid_label(tags):
    labels, annotations = labels_and_annotations(tags)
    assert sorted([*labels.values(), *annotations.values()]) == sorted(tags.values())
    assert all(re.fullmatch(f"([a-z0-9.-]+/)?{LABEL}", key) for key in labels | annotations)
    assert all(re.fullmatch(f"({LABEL})?", value) for value in labels.values())
