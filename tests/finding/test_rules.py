import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.graph.applied_objects import HeldObject
from groundplan.domain.graph.objects import provider_id_of
from groundplan.domain.resources.search import has_words, words_of
from groundplan.wire.csv_lists import as_csv

seeded = settings(derandomize=True, database=None, deadline=None)


@seeded
@given(st.lists(st.text("abcXYZ019é", min_size=1), min_size=1), st.sampled_from("-_. "), st.data())
def test_the_start_of_any_word_matches_in_any_case(words, separator, data):
    word = data.draw(st.sampled_from(words))
    start = word[: data.draw(st.integers(1, len(word)))]
    assert has_words(words_of([separator.join(words)]), start.swapcase())


def test_a_capital_begins_a_word():
    assert words_of(["retailBilling-db"]) == {"retailbilling", "retail", "billing", "db"}


@seeded
@given(st.text('=+-@;,"\t\r\n a1\uff1d'), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_however_a_spreadsheet_splits_the_line(text, separator):
    written = as_csv({"first": lambda _: "x", "second": lambda each: each}, [text])
    cells = [
        cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=separator) for cell in row
    ]
    assert not any(cell.lstrip().startswith(tuple("=+-@\uff1d")) for cell in cells)
    assert list(csv.reader(io.StringIO(written, newline="")))[1][1].replace("'", "") == text


@pytest.mark.parametrize(
    ("arn", "shown"),
    [
        ("arn:aws:ec2:eu-west-1:123456789012:vpc/vpc-0A1b", "vpc-0a1b"),
        ("arn:aws:s3:::retail-files", "retail-files"),
        ("arn:aws:rds:eu-west-1:123456789012:db:billing", "billing"),
        ("arn:aws:iam::123456789012:role/service/deploy", "deploy"),
    ],
)
def test_an_object_is_known_by_the_end_of_its_arn_and_by_its_own_id(arn, shown):
    fields = dict.fromkeys(("id", "address", "type", "name", "run"), "x")
    one = HeldObject(**fields, plane="aws", status="applied", cloud_id=arn, provider_id="db-ABC")
    assert one.known_ids == {arn.lower(), shown, "db-abc"}


def test_an_id_that_is_a_secret_is_not_kept():
    assert provider_id_of("module.a.random_password.this", {"id": "correct-horse"}) == ""
