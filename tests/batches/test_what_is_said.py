"""What a batch says of itself, before and after it runs, is what happens."""

from support.api import unique
from support.batches import LINK, Batch, in_state, link, preview, provision_all
from support.plain_forms import portal_of
from support.platform import eventually

FIRST = """
variable "folder" { type = string }
variable "name" { type = string }
resource "terraform_data" "this" { input = var.name }
"""
HALF_FAILING = (
    FIRST
    + """
resource "terraform_data" "added" {
  provisioner "local-exec" {
    working_dir = var.folder
    command     = "[ ! -e ${var.name}.fail ]"
  }
}
"""
)


def test_an_upgrade_that_failed_half_way_is_planned_back_by_whoever_resumes_it(api, journal, gp):
    template = api.template(FIRST)
    resource = api.create(template, name=unique("half"), variables=journal.variables("half"))
    provision_all(api, [resource])
    api.version(template, HALF_FAILING, "2")
    journal.breaks("half")
    starter = api.person("admin")
    upgrade = Batch(starter, action="update", select={"template": template}, version="2")
    upgrade.api = api
    upgrade.approve()
    upgrade.rest("stopped")
    assert "added" in in_state(api, resource)
    assert "half" in preview(starter, action="update", select={"template": template}, version="1")

    resumed = upgrade.resume(version="1")
    assert (resumed["requester"], resumed["resumed_by"]) == (starter.name, "admin")
    assert f"by {starter.name}, resumed by admin" in portal_of(api)(f"/batches/{upgrade.id}").text
    shown = " ".join(gp(f"batch show {upgrade.id}").split())
    assert f"requester {starter.name} resumed by admin" in shown

    assert upgrade.waiting()["half"]["summary"]["destroy"] == 1
    upgrade.approve()
    upgrade.rest("done")
    after = api.read(resource)
    assert (after["version"], after["status"], after["draft"]) == ("1", "done", None)
    assert list(in_state(api, resource)) == ["this"]


def test_a_refused_resource_holds_up_no_wave_and_the_preview_says_so(api, journal, gp):
    template = api.template(FIRST)
    drafted, later = (
        api.create(template, name=unique(name), variables=journal.variables(name))
        for name in ("drafted", "later")
    )
    provision_all(api, [drafted, later])
    api.person("write", drafted).edit(drafted, labels=["mine"])
    api.version(template, FIRST, "2")
    promise = "is left as it is, and the later waves go on"
    assert promise in portal_of(api)(f"/batches/upgrade?template={template}&version=2").text
    assert promise in gp(f"template upgrade {template} 2 --preview")

    upgrade = Batch(api, action="update", select={"template": template}, version="2", wave_sizes=[1])
    eventually(lambda: upgrade.members().get("later", {}).get("run"), "the second wave")
    api.finish(upgrade.members()["later"]["run"])
    upgrade.rest("stopped")
    assert upgrade.statuses() == {"drafted": "refused", "later": "done"}


def test_a_cascades_preview_counts_all_that_it_may_update(api, journal, gp):
    top_kind = api.template(LINK)
    middle_kind = api.template(LINK, [top_kind])
    leaf_kind = api.template(LINK, [middle_kind])
    top = link(api, journal, top_kind, "top")
    provision_all(api, [top])
    reader, calm = (
        link(api, journal, middle_kind, "reader", top, follows=top),
        link(api, journal, middle_kind, "calm", top),
    )
    provision_all(api, [reader, calm])
    leaves = [
        link(api, journal, leaf_kind, name, each, follows=each)
        for name, each in (("far", reader), ("still", calm))
    ]
    provision_all(api, leaves)

    def outlooks():
        found = preview(api, action="update", root=top["id"])
        return {name: (each["outlook"], each["conditional"]) for name, each in found.items()}

    api.edit(top, variables={"text": "b"})
    sure, maybe, skipped = ("run", False), ("run", True), ("skipped", False)
    assert outlooks() == {"top": sure, "reader": maybe, "far": maybe, "calm": skipped, "still": skipped}
    assert (
        "Up to 3 to run, 2 skipped" in portal_of(api)(f"/batches/cascade?root={top['id']}&action=update").text
    )
    assert gp(f"update {top['id']} --cascade --preview").count("may update") == 2

    api.edit(top, dependency_tags=[{"name": "team", "value": "a", "inherited_by_children": True}])
    assert set(outlooks().values()) == {sure}
