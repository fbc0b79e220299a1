import pytest

from groundplan.domain.runs.plans import AttributeChange, Change
from groundplan.wire.plan_text import Detail, change_lines


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("value", ["~ output.sizes = 1 -> 2"]),
        ("value.web", ["~ output.sizes", "value.web = 1 -> 2"]),
        ("value[3]", ["~ output.sizes", "value[3] = 1 -> 2"]),
    ],
)
def test_a_changed_element_of_an_output_is_not_shown_as_the_whole_output(path, expected):
    attribute = AttributeChange(path=path, before=1, after=2)
    change = Change(address="output.sizes", kind="output", action="change", attributes=[attribute])

    lines = change_lines(change, Detail.CHANGES)

    texts = ["".join(part if isinstance(part, str) else part[0] for part in line) for line in lines]
    assert [text.strip() for text in texts] == expected
