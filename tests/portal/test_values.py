"""Values read as values, and a comparison marks what differs."""

import re
from html import unescape

import pytest

from groundplan.domain.events.event import FieldChange
from groundplan_functions.portal.rendering import _environment
from support.plain_forms import MARKUP


@pytest.fixture(scope="module")
def macros():
    return _environment().get_template("resources/values.html").module


def words(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", str(html))).split())


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (["a", "b"], "a b"),
        ({"items": [1, True], "keys": {}}, "items 1 true keys empty map"),
        ({MARKUP: [MARKUP]}, f"{MARKUP} {MARKUP}"),
        ([0, "", None, []], "0 empty text null empty list"),
        ('{"b":1,"a":2}', '{ "a": 2, "b": 1 }'),
    ],
)
def test_a_value_reads_without_the_punctuation_of_json(macros, value, expected):
    assert words(macros.text(value)) == expected


@pytest.mark.parametrize(
    ("before", "after", "marked"),
    [
        ({"cpu": 1, "zones": ["a"]}, {"cpu": 1, "zones": ["a", "b"]}, ["b"]),
        (["a", "b", "c"], ["b", "a", "c"], ["a", "b", "b", "a"]),
        ("1", 1, ['"1"', "1"]),
        ('{"a": [1], "b": 2}', '{"b":2,"a":[3]}', ["1", "3"]),
    ],
)
def test_a_comparison_marks_only_what_differs(macros, before, after, marked):
    html = macros.sides(FieldChange(before=before, after=after), "Old", "New")
    parts = re.findall(r'<(?:pre|del|ins) class="([^"]*)">([^<]*)', html)
    assert [words(text) for classes, text in parts if "same" not in classes] == marked
