import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.base import value_paths
from groundplan.domain.base.errors import Invalid
from groundplan.domain.resources.settings import Reference

steps = st.lists(
    st.integers(0, 10**6) | st.text(st.characters(min_codepoint=32, codec="utf-8"), max_size=5), max_size=4
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(steps)
def test_a_path_is_read_as_it_was_written(path):
    assert value_paths.read(value_paths.written(path)) == path


@pytest.mark.parametrize("text", ["id", ".", "[-1]", "[a]", '["a]', ".a b", "[0]x"])
def test_other_text_is_no_path(text):
    assert value_paths.read(text) is None


def test_the_longest_name_is_the_first_reading():
    readings = [(each.resource, each.output, each.path) for each in Reference.readings("a.b.c[0]")]
    assert readings == [("a.b", "c", [0]), ("a", "b", ["c", 0])]


@pytest.mark.parametrize(
    ("path", "said"), [(["idd"], 'Did you mean "id"'), (["ips", 1], "has 1 elements"), (["id", 0], "neither")]
)
def test_a_missing_part_says_what_is_there_unless_it_is_a_secret(path, said):
    value = {"id": "text", "ips": ["a"]}
    with pytest.raises(Invalid, match=said):
        value_paths.part_of(value, path)
    with pytest.raises(Invalid) as refusal:
        value_paths.part_of(value, path, secret=True)
    assert said not in refusal.value.detail
