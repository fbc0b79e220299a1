"""Whatever is within the stated limits works, however the limits are combined."""

import difflib

import pytest

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults
from support.api import fields, unique

GRANTS = 30


def labels(prefix):
    return [f"{prefix}-{index}" for index in range(limits.LABELS)]


def ids(items):
    return [each["id"] for each in items]


def test_a_child_of_5_parents_with_all_their_grants_ancestors_and_labels(api):
    upper, above = [], []
    for _ in range(limits.ANCESTORS - limits.PARENTS):
        upper.append(api.template(None, upper[-1:]))
        above.append(api.create(upper[-1], *above[-1:]))
    middle = [api.template(None, upper[-1:]) for _ in range(limits.PARENTS)]
    parents = [api.create(template, above[-1]) for template in middle]
    groups = [unique("g") for _ in range(GRANTS - 1)]
    for parent in parents:
        for group in groups:
            api.post("grants", {"group": group, "role": "read", "scope": parent["id"]})
    template, reader = api.template(None, middle), api.person(groups=groups[-1:])
    first, second = labels(unique()), labels(unique())

    def finds(child, its_labels):
        assert child["id"] in ids(reader.all("resources"))
        for label in its_labels:
            assert ids(api.all("resources", label=label)) == [child["id"]]
        for ancestor in (above[0], above[-1], *parents):
            assert child["id"] in ids(api.all("resources", ancestor=ancestor["id"]))
        assert [api.read(parent)["children"] for parent in parents] == [[child["id"]]] * limits.PARENTS

    child = api.create(template, *parents, labels=first)
    finds(child, first)
    api.edit(child, labels=second)
    finds(child, second)
    api.delete(f"resources/{child['id']}")
    assert api.all("resources", label=second[0]) == []
    assert child["id"] not in ids(reader.all("resources"))
    finds(api.create(template, *parents, labels=first), first)


@pytest.mark.parametrize(
    ("path", "wrong", "meant"),
    [
        ("resources", "templte", "template"),
        ("resources", "Status", "status"),
        ("resources", "labels", "label"),
        ("audit", "tpye", "type"),
        ("templates", "limt", "limit"),
    ],
)
def test_a_misspelt_query_parameter_is_refused(api, path, wrong, meant):
    refusal = api.get(path, 422, **{wrong: "1"})
    assert fields(refusal) == [wrong] and f'Did you mean "{meant}"?' in refusal["detail"]


def test_any_other_unknown_query_parameter_is_ignored(api):
    api.get("resources", 200, _="1700000000", trace="on", utm_source="mail", limit=1)


def test_many_misspelt_names_cost_few_comparisons(monkeypatch):
    compared, ratio = [], difflib.SequenceMatcher.ratio
    monkeypatch.setattr(difflib.SequenceMatcher, "ratio", lambda self: compared.append(1) or ratio(self))
    known, faults = [f"variable_number_{index:04d}" for index in range(1000)], Faults()
    hints = [faults.hint(name.replace("number", "nmber"), known) for name in reversed(known)]
    assert hints[0] == ' Did you mean "variable_number_0999"?'
    assert len(compared) < len(known)


def test_only_the_first_of_many_misspelt_variables_get_a_hint(api, echo):
    wrong = {f"text{index}": "x" for index in range(1000)}
    errors = api.create(echo, status=422, variables=wrong)["errors"]
    assert 'Did you mean "text"?' in errors[0]["message"]
    assert sum("Did you mean" in each["message"] for each in errors) == 20
