"""The way up from an older format, tried with steps that stand for those of later releases."""

import json

import pytest

from groundplan.adapters.artifacts import Artifacts
from groundplan.adapters.store import items
from groundplan.domain.base.errors import Invalid, Unavailable
from groundplan.domain.base.formats import EXPORT, FOLDER, ITEM, Format
from groundplan.domain.templates.template import Template
from groundplan_infra.backup.archive import Archive
from groundplan_local import folder
from operations.make_fixtures import FIXTURES, PASSPHRASE


def appending(text):
    return lambda document: document.fields.update(description=document.fields["description"] + text)


def test_a_record_takes_the_steps_it_has_not_taken_and_a_newer_one_is_refused():
    artifacts, later = Artifacts("unused"), Format([*ITEM.steps, appending("a"), appending("b")])
    item, _ = items.encode(Template(id="vpc", creator="admin"), artifacts)

    def read(ahead):
        written = {**item, "format": {"N": str(ITEM.current + ahead)}}
        return items.decode(Template, written, artifacts, later).description

    assert [read(0), read(1), read(2)] == ["ab", "b", ""]
    with pytest.raises(Unavailable, match="newer Groundplan"):
        read(3)


def test_a_folder_goes_on_from_the_step_that_was_cut_off(tmp_path):
    taken = []
    steps = [*FOLDER.steps, lambda data: taken.append("first"), lambda data: (data / "needed").unlink()]
    with folder.claimed(tmp_path):
        pass
    with pytest.raises(FileNotFoundError), folder.claimed(tmp_path, Format(steps)):
        pass
    (tmp_path / "needed").touch()
    with folder.claimed(tmp_path, Format(steps)):
        assert taken == ["first"] and not (tmp_path / "needed").exists()
    assert json.loads((tmp_path / "format.json").read_text()) == {"format": FOLDER.current + 2}


def test_an_export_is_upgraded_as_it_is_read_and_a_newer_one_is_refused(tmp_path):
    def step(document):
        if document.kind == "origin":
            document.fields["release"] = "upgraded"

    kept = FIXTURES / "format-1" / "platform.export"
    assert Archive(kept, PASSPHRASE, Format([*EXPORT.steps, step])).origin.release == "upgraded"
    (tmp_path / "newer").write_bytes(kept.read_bytes().replace(b'"format":1', b'"format":99', 1))
    with pytest.raises(Invalid, match="newer Groundplan"):
        Archive(tmp_path / "newer", PASSPHRASE)
