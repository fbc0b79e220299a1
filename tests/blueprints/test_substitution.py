"""`${name}` and `${var.X}`."""

import random

import pytest

from groundplan.domain.base.errors import Invalid
from groundplan.domain.blueprints.substitution import expressions, substitute

PIECES = ["$", "{", "}", "${name}", "$${", "a", '"', "\n", "${var.x}", ": "]


def test_a_whole_value_keeps_its_type_and_a_part_of_a_text_becomes_text():
    known = {"var.size": 20, "var.on": True, "var.zones": ["a"]}
    written = {"a": "${var.size}", "b": ["${var.zones}"], "c": "${var.size}-${ var.on }", "${var.size}": 1}

    assert substitute(written, known) == {"a": 20, "b": [["a"]], "c": "20-true", "${var.size}": 1}
    with pytest.raises(Invalid, match="is a collection"):
        substitute("in ${var.zones}", known)


@pytest.mark.parametrize("seed", range(5))
def test_what_is_put_in_is_never_substituted_again(seed):
    rng = random.Random(seed)
    for _ in range(200):
        value = "".join(rng.choices(PIECES, k=rng.randrange(8)))
        assert substitute("<${var.x}|$${name}>", {"var.x": value, "name": "no"}) == f"<{value}|${{name}}>"


def test_an_escape_is_no_expression_and_one_that_is_not_closed_is_found():
    assert list(expressions(["$${a}", {"k": "${name} ${var.x"}])) == ["name", "${var.x"]
