"""The diagrams in the docs are those of the tables that the entities check.

`python tests/docs/test_diagrams.py` writes them again.
"""

import re
from pathlib import Path

import pytest

from groundplan.domain.batches.batch import BATCH_TRANSITIONS
from groundplan.domain.batches.member import MEMBER_TRANSITIONS
from groundplan.domain.jobs import JOB_TRANSITIONS
from groundplan.domain.repositories.merge import MERGE_TRANSITIONS
from groundplan.domain.resources.states import STATE_TRANSITIONS
from groundplan.domain.runs.run import RUN_TRANSITIONS

DOCS = Path(__file__).parents[2] / "docs"
TABLES = {
    "run": RUN_TRANSITIONS,
    "resource": STATE_TRANSITIONS,
    "job": JOB_TRANSITIONS,
    "batch": BATCH_TRANSITIONS,
    "member": MEMBER_TRANSITIONS,
    "merge": MERGE_TRANSITIONS,
}


def block(name):
    return f"<!-- diagram:{name} -->\n```mermaid\n{TABLES[name].diagram()}\n```\n<!-- /diagram -->"


@pytest.mark.parametrize("name", TABLES)
def test_the_docs_show_the_table(name):
    assert any(block(name) in page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        text = page.read_text(encoding="utf-8")
        drawn = re.sub(r"(?s)<!-- diagram:(\w+) -->.*?<!-- /diagram -->", lambda found: block(found[1]), text)
        page.write_text(drawn, encoding="utf-8")
