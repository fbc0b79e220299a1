from functools import partial

import pytest

from support.api import ECHO, Api, fields
from support.races import at_once, statuses


@pytest.fixture(scope="module")
def levels(platform, echo):
    """Below `echo`: an abstract level, then a concrete one."""
    api = Api(platform)
    between = api.template(None, [echo])
    return between, api.template(ECHO, [between])


def test_a_resource_has_exactly_one_parent_of_each_parent_template(api):
    a, b = api.template(None), api.template(None)
    both = api.template(None, [a, b])
    a1, a2, b1 = api.create(a), api.create(a), api.create(b)
    for parents in ([], [a1], [a1, a2], [a1, a2, b1], [a1, a1, b1], [a1, "res_0"]):
        assert set(fields(api.create(both, *parents, status=422))) == {"parents"}
    assert fields(api.create(a, b1, status=422)) == ["parents"]

    child = api.create(both, b1, a1)
    assert (api.read(a1)["children"], api.read(a1)["child_count"], api.read(a1)["revision"]) == (
        [child["id"]],
        1,
        1,
    )
    assert api.delete(f"resources/{a1['id']}", 409)["code"] == "has_children"
    api.delete(f"resources/{child['id']}", 204)
    api.delete(f"resources/{a1['id']}", 204)


def test_an_abstract_resource_is_provisioned_at_once_and_has_no_version_storage_or_runs(api):
    template = api.template(None)
    resource = api.create(template)
    assert [resource[name] for name in ("state", "version", "storage", "allowed_actions")] == [
        "provisioned",
        None,
        None,
        ["edit", "delete"],
    ]
    assert api.start(resource, "dry_run", 409)["code"] == "abstract"
    assert fields(api.create(template, status=422, version="1", storage="default")) == ["storage", "version"]
    assert api.edit(resource, labels=["now"])["labels"] == ["now"]


def test_a_child_and_the_delete_of_its_parent_never_both_succeed(api):
    top = api.template(None)
    below = api.template(None, [top])
    for _ in range(8):
        parent = api.create(top)["id"]
        create = partial(
            api.send, "POST", "resources", {"name": parent, "template": below, "parents": [parent]}
        )
        assert statuses(at_once(create, partial(api.send, "DELETE", f"resources/{parent}"))) in (
            [201, 409],
            [204, 422],
        )


def test_a_parent_is_not_destroyed_under_a_descendant_even_one_that_starts_at_that_moment(api, echo, levels):
    parent = api.create(echo)
    assert api.create(levels[0], parent, status=409)["code"] == "parent_not_provisioned"
    api.run(parent)
    child = api.create(levels[1], api.create(levels[0], parent))

    starts = [
        partial(api.send, "POST", f"resources/{resource['id']}/runs", {"action": action})
        for resource, action in ((parent, "destroy"), (child, "provision"))
    ]
    for _ in range(6):
        replies = at_once(*starts)
        assert statuses(replies) == [202, 409]
        api.post(f"runs/{next(reply for reply in replies if reply.is_success).json()['id']}/cancel")

    api.run(child)
    for action in ("destroy", "recreate"):
        assert f"{levels[1]}/{child['name']}" in api.start(parent, action, 409)["detail"]
    api.run(child, "destroy")
    api.run(parent, "destroy")
    assert api.start(child, status=409)["code"] == "parent_not_provisioned"


def test_a_parent_names_its_children_whether_they_are_few_or_many(api):
    parent = api.create(api.template(None))
    template = api.template(None, [parent["template"]])
    children = []
    for change in [1] * 23 + [-1] * 5 + [1]:
        if change > 0:
            children.append(api.create(template, parent)["id"])
        else:
            api.delete(f"resources/{children.pop(len(children) // 2)}")
        assert api.read(parent)["children"] == sorted(children)


def test_a_reader_of_some_resources_lists_those_of_them_that_have_no_parent(api):
    template = api.template(None)
    own, other = api.create(template), api.create(template)
    reader = api.person("read", own)
    child = api.create(api.template(None, [template]), other)
    api.post("grants", {"principal": reader.name, "role": "read", "scope": child["id"]})
    assert [each["id"] for each in reader.all("resources", parent="none")] == [own["id"]]
