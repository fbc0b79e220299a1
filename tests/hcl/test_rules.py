from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.base import limits
from groundplan.domain.hcl import (
    ANY,
    BOOL,
    NUMBER,
    STRING,
    Attribute,
    Collection,
    HclError,
    Object,
    Tuple,
    canonical,
    check_value,
    convert,
    parse_type,
    write_literal,
)
from groundplan.domain.hcl.literals import Reader
from groundplan.domain.templates.module_schema import Variable

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
names = st.sampled_from(["a", "b", "optional", "for-each", "größe"])
texts = st.text('ab$%{}"\\\n\x00é😀', max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names | texts, inner, max_size=3),
    max_leaves=6,
)


def compound(inner):
    attribute = st.builds(Attribute, names, inner) | st.builds(Attribute, names, inner, st.just(True), values)
    return (
        st.builds(Collection, st.sampled_from(["list", "set", "map"]), inner)
        | st.lists(inner, max_size=2).map(tuple).map(Tuple)
        | st.lists(attribute, max_size=3, unique_by=lambda each: each.name).map(tuple).map(Object)
    )


types = st.recursive(st.sampled_from([STRING, NUMBER, BOOL, ANY]), compound, max_leaves=4)


def nested(depth):
    return [nested(depth - 1)] if depth else 1


@quick
@given(types)
def test_a_type_is_read_back_from_its_text(constraint):
    assert parse_type(str(constraint)) == constraint


@quick
@given(values)
def test_a_value_is_read_back_from_its_literal(value):
    assert Reader(write_literal(value)).value() == value


@quick
@given(types, st.data())
def test_damaged_text_is_a_type_or_a_clear_error(constraint, data):
    text = str(constraint)
    at = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:at] + data.draw(st.sampled_from(['"', "(", "}", "${", "<<A\n", "/*", ""])) + text[at + 1 :]
    )
    with suppress(HclError):
        found = parse_type(damaged)
        assert parse_type(str(found)) == found


@quick
@given(types, values)
def test_a_converted_value_still_fits_and_converts_to_itself(constraint, value):
    if "any" not in str(constraint) and "optional(" not in str(constraint):
        variable, converted = Variable(type=str(constraint)), convert(constraint, value)
        fits = not check_value(variable, value, drop_unknown=True)
        assert fits == (not check_value(variable, converted))
        assert convert(constraint, converted) == converted


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("map", "map(any)"),
        ("list", "list(any)"),
        ("(set( /* c */ string, ))", "set(string)"),
        ("object({\n  a : bool # c\n  b = optional(\n any,\n)\n})", "object({a = bool, b = optional(any)})"),
    ],
)
def test_a_type_has_one_canonical_text(text, written):
    assert str(parse_type(text)) == written


@pytest.mark.parametrize(
    "text", ["", "str", "set", "list(map)", "optional(string)", "list(" * 999, "bool bool"]
)
def test_what_is_no_type_is_refused(text):
    with pytest.raises(HclError):
        parse_type(text)


def test_every_mismatch_is_reported_at_once_without_the_values():
    variable = Variable(type="object({size = number, version = optional(number), users = list(map(bool))})")
    found = check_value(variable, {"verison": "planted", "users": [{"a b": "planted"}, ["planted"]]})
    assert found == [
        (".size", "This attribute is required."),
        ('.users[0]["a b"]', "Must be true or false."),
        (".users[1]", "Must be a map, not a list."),
        (".verison", 'The object has no such attribute. Did you mean "version"?'),
    ]


def test_the_keys_and_options_of_a_secret_are_not_quoted():
    variable = Variable(type="map(object({}))", sensitive=True)
    assert [each.path for each in check_value(variable, {"planted": {"planted": 1}})] == ["[*][*]"]
    [mismatch] = check_value(Variable(sensitive=True, options=["planted"]), "other")
    assert "planted" not in mismatch.message


@pytest.mark.parametrize(
    "value",
    [float("nan"), [float("inf")], "\ud800", {"\udc00": 1}, nested(limits.NESTING + 1), 10**5000],
    ids=type,
)
def test_what_opentofu_cannot_hold_is_refused(value):
    assert len(check_value(Variable(), value)) == 1


def test_nesting_up_to_the_limit_is_accepted():
    assert check_value(Variable(type="list(any)"), nested(limits.NESTING)) == []


@pytest.mark.parametrize("text", ["1e999999999", "Infinity", "NaN", "٣", "1_0"])
def test_text_that_only_python_takes_for_a_number_is_refused(text):
    assert check_value(Variable(type="number"), text) == [("", "Must be a number.")]


def test_null_is_refused_only_where_no_default_can_take_its_place():
    assert check_value(Variable(type="string", required=True), None) == []
    assert check_value(Variable(type="string", nullable=False, default="a", options=["a"]), None) == []
    assert check_value(Variable(type="string", nullable=False, required=True), None) != []
    assert check_value(Variable(type="string", default="a", options=["a"]), None) != []


def test_options_are_compared_after_conversion():
    variable = Variable(type="number", options=[1, 2])
    assert check_value(variable, "2.0") == []
    assert check_value(variable, 3) == [("", "Must be one of 1, 2.")]


def test_values_are_the_same_when_the_module_cannot_tell_them_apart():
    assert canonical("number", "5") == canonical("number", 5.0)
    assert canonical("set(string)", ["b", "e\u0301", "b"]) == canonical("set(string)", ["é", "b"])
    assert canonical("any", 1) != canonical("any", True)
