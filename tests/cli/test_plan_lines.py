import json

import pytest

from groundplan.domain.runs.plans import AttributeChange, Change, PlanFacts, Summary
from groundplan.wire import markdown, value_diff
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


def policy(*actions, **options):
    statement = {"Effect": "Allow", "Resource": "*", "Action": actions}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]}, **options)


def changed(before, after, **marks):
    attribute = AttributeChange(path="policy", before=before, after=after, **marks)
    return Change(address="aws_iam_policy.app", action="change", attributes=[attribute])


def printed(change):
    lines = change_lines(change, Detail.CHANGES)
    texts = ("".join(part if isinstance(part, str) else part[0] for part in line) for line in lines)
    return [" ".join(text.split()) for text in texts][1:]


def test_a_policy_is_compared_as_a_document_whatever_its_layout():
    change = changed(policy("s3:GetObject", indent=4, sort_keys=True), policy("s3:GetObject", "s3:*"))
    lines = printed(change)
    assert lines[0] == "policy = (JSON)"
    assert [line for line in lines if line[0] in "+-"] == ['+ "s3:*"']


def test_a_comment_colours_the_changed_lines_of_a_document():
    change = changed(policy("s3:GetObject"), policy("s3:*"))
    plan = PlanFacts(digest="d", summary=Summary(change=1))
    lines = markdown.of_parts([markdown.Part("/shop/app", plan, lambda: [change])], [], [])
    signed = [line.split() for line in lines if line.startswith(("+", "-"))]
    assert signed == [["-", '"s3:GetObject"'], ["+", '"s3:*"']]


def test_a_document_that_is_only_written_differently_says_so():
    assert printed(changed('{"a": "<", "b": 1}', r'{"b":1,"a":"\u003c"}'))[1:] == [
        "(the same document, written differently)"
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a": 0.10000000000000000001}', '{"a": 0.1}'),
        ('{"a": 1}', '{"a": true}'),
        ('{"a": 1}', '{"a": "1"}'),
        ("[1, 2]", "[2, 1]"),
        ('{"a": 1, "a": 2}', '{"a": 2}'),
        ('{"a": "***"}', '{"a":"***"}'),
        ("[" * 5000 + "]" * 5000, "[1]"),
        ('{"a": 1…', '{"a": 1}'),
    ],
    ids=["digits", "bool", "text", "order", "repeated key", "masked", "deep", "cut short"],
)
def test_laying_a_document_out_hides_no_difference(before, after):
    assert {"removed", "added"} <= {line.kind for line in value_diff.of_values(before, after)}


def test_laying_a_document_out_reveals_nothing():
    assert printed(changed(policy("a"), policy("b"), sensitive=True)) == ["policy = (sensitive)"]
    escaped = printed(changed(None, r'{"key": "hunter\u0032", "colour": "\u001b[31m"}'))
    assert r'+ "key": "hunter\u0032"' in escaped and "\x1b" not in "".join(escaped)
