import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.hcl import check_value
from groundplan.domain.templates.variables import RuledVariable

seeded = settings(derandomize=True, max_examples=100, deadline=None)


def paths(value, **variable):
    return [path for path, _ in check_value(RuledVariable(required=True, **variable), value)]


@pytest.mark.parametrize(
    ("variable", "value", "refused"),
    [
        ({"type": "string", "pattern": "a|b"}, "ab", [""]),
        ({"type": "string", "pattern": "a"}, "a\n", [""]),
        ({"type": "string", "pattern": "[0-9]+"}, 12, []),
        ({"type": "string", "pattern": ".*"}, None, [""]),
        ({"type": "string", "pattern": "(a+)+"}, "a" * 5000 + "!", [""]),
        ({"type": "any", "pattern": "a"}, {"k": ["a", 1]}, [".k[1]"]),
        ({"type": "list(string)", "pattern": "a"}, ["a", "b"], ["[1]"]),
        ({"type": "map(string)", "pattern": "a", "sensitive": True}, {"key": "b"}, ["[*]"]),
        ({"type": "number", "max": 5}, "6", [""]),
        ({"type": "number", "max": 5}, "5.00000000000000000000001", [""]),
        ({"type": "number", "min": 0.1, "max": 0.1}, 0.1, []),
        ({"type": "number", "min": 0}, -1, [""]),
        ({"type": "any", "min": 0}, True, [""]),
    ],
)
def test_limits_hold_for_the_value_as_the_module_gets_it(variable, value, refused):
    assert paths(value, **variable) == refused


@seeded
@given(st.integers(), st.integers(), st.integers(), st.booleans())
def test_a_range_admits_exactly_the_numbers_in_it(least, most, number, as_text):
    refused = paths(str(number) if as_text else number, type="number", min=least, max=most)
    assert (refused == []) == (least <= number <= most)


@seeded
@given(
    st.lists(st.sampled_from(["a", "b*", "|", "(a|b)", "[ab]?", "."]), max_size=4),
    st.text("ab\n", max_size=4),
)
def test_a_pattern_must_match_the_whole_text(parts, text):
    pattern = "".join(parts)
    assert (paths(text, type="string", pattern=pattern) == []) == bool(re.fullmatch(pattern, text))
