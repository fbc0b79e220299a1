import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.graph.objects import Orphan
from groundplan.domain.runs.repairs import Repairs, is_address
from groundplan_runner.tofu import addresses

ORPHANED = """
resource "terraform_data" "kept" { count = 1 }
resource "random_pet" "no_import" {}
resource "random_integer" "wrong_id" {
  min = 1
  max = 5
}
"""
ORPHANS = [
    Orphan(address="terraform_data.kept[0]", id='id "${x}"'),
    Orphan(address="terraform_data.gone", id="1"),
    Orphan(address="random_pet.no_import", id="calm-cat"),
    Orphan(address="random_integer.wrong_id", id="3"),
]


def actions(stand_in):
    return {
        address.removeprefix("terraform_data."): one["action"] for address, one in stand_in.changes.items()
    }


def test_orphans_are_imported_and_none_blocks_a_plan(stand_in):
    stand_in.module(ORPHANED)
    planned = stand_in.plan(orphans=ORPHANS).planned
    assert planned.dropped_imports == sorted(orphan.address for orphan in ORPHANS[1:])
    assert (planned.summary.imports, planned.summary.add, planned.object_count) == (1, 2, 0)
    assert stand_in.changes["terraform_data.kept[0]"]["import_id"] == ORPHANS[0].id
    stand_in.end_job()
    assert stand_in.apply().applied.object_count == 3


def test_a_destroy_removes_orphans_too(stand_in):
    stand_in.module(f"""
resource "terraform_data" "kept" {{
  count = 1
  provisioner "local-exec" {{
    when    = destroy
    command = "touch {stand_in.folder}/destroyed"
  }}
}}
resource "terraform_data" "known" {{}}
""")
    stand_in.provision(repairs=Repairs(targets=["terraform_data.known"]))
    planned = stand_in.plan(mode="destroy", orphans=ORPHANS[:2]).planned
    assert actions(stand_in) == {"kept[0]": "destroy", "known": "destroy"}
    assert planned.dropped_imports == ["terraform_data.gone"]
    stand_in.end_job()
    report = stand_in.apply(destroy=True)
    assert (report.error, report.applied.object_count) == (None, 0)
    assert (stand_in.folder / "destroyed").exists()


def test_each_repair_is_planned_and_applied(stand_in):
    def module(*names):
        stand_in.module("".join(f'resource "terraform_data" "{name}" {{}}\n' for name in names))

    module("a", "b", "c", "d")
    stand_in.provision()
    module("a", "renamed", "d", "found")
    repairs = Repairs(
        replace=["terraform_data.a"],
        moves={"terraform_data.b": "terraform_data.renamed"},
        forget=["terraform_data.c", "terraform_data.d"],
        imports={"terraform_data.found": "its-id"},
    )
    stand_in.provision(repairs=repairs)
    assert actions(stand_in) == {
        "a": "replace",
        "renamed": "move",
        "c": "forget",
        "d": "forget",
        "found": "import",
    }
    assert {one["name"] for one in stand_in.read("objects")} == {"a", "renamed", "found"}

    misspelt = stand_in.plan(repairs=Repairs(replace=["terraform_data.renamd"]))
    assert 'Did you mean "terraform_data.renamed"' in misspelt.error
    assert "is not an address" in stand_in.plan(repairs=Repairs(targets=["-destroy"])).error

    assert stand_in.provision(mode="destroy", repairs=Repairs(forget=["terraform_data.a"])).object_count == 0
    assert actions(stand_in) == {"a": "forget", "renamed": "destroy", "found": "destroy"}


@pytest.mark.parametrize(
    "text",
    ["-lock=false", "a.b\n}", "a.b\n", 'a.b["${file("x")}"]', 'a.b["%{if}"]', "a.b[var.x]", "a", 'a.b["\\"]'],
)
def test_an_address_cannot_become_hcl_or_an_option(text):
    assert not is_address(text)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text('a:."\\\n$%{}[]é\u200b'))
def test_any_key_can_be_addressed(key):
    address = f"module.net{addresses.key_of(key)}.aws_subnet.this{addresses.key_of(key)}"
    assert is_address(address)
    assert addresses.without_keys(address) == "module.net.aws_subnet.this"
