"""What policies read of a run, and who can change that."""

BY_PATH = 'package groundplan\ndeny contains "No" if contains(input.resource.path, "/prod/")\n'


def test_only_an_admin_renames_an_ancestor_whose_name_a_policy_reads(shop):
    stage = shop.built("prod")["prod"]
    shop.owner.edit(stage, name="production")
    shop.memory.hold_jobs = True
    shop.admin.post("policies", {"name": "by-path", "rego": BY_PATH})
    assert "policy" in shop.owner.edit(stage, 403, name="elsewhere")["detail"]
    shop.admin.edit(stage, name="prod")


def test_a_trial_shows_a_writer_nobodys_groups(shop):
    network = shop.built()["dev-net"]
    shop.admin.patch("principals/developer", {"groups": ["auditors"]})
    writer = shop.admin.person("write", network)
    run = shop.admin.read(network)["last_run"]
    shop.memory.hold_jobs = True
    for api in (writer, shop.owner):
        api.post("policy-tests", {"rego": BY_PATH, "run": run})
    for job in shop.memory.jobs:
        while job.task is None:
            job.step()
    assert [job.task.context["requesters"][0]["groups"] for job in shop.memory.jobs] == [[], ["auditors"]]
