import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.adapters.files.manifests import read_manifest
from groundplan.domain.base.errors import Invalid

TABLE = [
    ["name", "template", "parents", "storage_path", "tags", "description", "var.size"],
    ["shop", "app", "main", "a/b.tfstate", "Team=shop|Cost=1,5", 'Two; "quoted"\nlines', "2"],
    ["main", "vpc", "", "a/c.tfstate", "", "Büro", ""],
]
YAML = """
resources:
  - name: shop
    template: app
    parents: [main]
    storage_path: a/b.tfstate
    description: "Two; \\"quoted\\"\\nlines"
    dependency_tags:
      - {name: Team, value: shop, inherited_by_children: true}
      - {name: Cost, value: "1,5", inherited_by_children: true}
  - {name: main, template: vpc, storage_path: a/c.tfstate, description: Büro}
"""


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from(["", "\ufeff", "sep=;\n", "Our estate,,\n\n"]),
    case=st.sampled_from([str.lower, str.upper, str.title, lambda text: f" {text.replace('_', ' ')} "]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    blank=st.sampled_from([[], [[]], [[""] * 7]]),
    padding=st.sampled_from([[], ["", ""]]),
)
def test_a_spreadsheets_manifest_reads_like_a_clean_one(
    delimiter, ending, above, case, quoting, blank, padding
):
    text = io.StringIO()
    rows = [list(map(case, TABLE[0])), *blank, TABLE[1], *blank, TABLE[2], *blank]
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=quoting)
    writer.writerows(row + padding for row in rows)
    read = read_manifest(above + text.getvalue().replace("\n", ending))
    assert [row.resource for row in read] == [row.resource for row in read_manifest(YAML)]
    assert [(row.title, row.cells) for row in read] == [("vpc/main", {}), ("app/shop", {"size": "2"})]


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        (
            'name,template\n\n"a\nb",t\n,t\nc,t,extra',
            ["line 5, name: It is required", "line 6: It has a value"],
        ),
        (
            "name,template,storage_pth",
            ['line 1: There is no column "storage_pth". Did you mean "storage_path"?'],
        ),
        ("name,template,storage_path\na,t,x\nb,t,x", ["line 3: It has the same state file as line 2"]),
        ("name,template,tags\na,t,shop", ["line 2, tags: Write NAME=VALUE"]),
        ('name,template\na,t\n"b,t\nc,t', ["line 3: It is not CSV"]),
        ("name,template,parents\na,t,\na,u,\nb,v,a", ['line 4: Several are named "a"']),
        ("a,b\n1,2", ["no header row"]),
        ("name,template\n", ["no resource"]),
        ("# Ours\n- {name: a, template: t}\n- {name: b}", ["line 3, template: It is required"]),
    ],
)
def test_every_bad_row_is_named_by_its_line(text, causes):
    with pytest.raises(Invalid) as refusal:
        read_manifest(text)
    assert [cause for cause in causes if cause not in refusal.value.detail] == []
