"""What the people of one team learn about another team, and about everyone else."""

from types import SimpleNamespace

import pytest

from support.api import Api, unique
from support.plain_forms import portal_of

KEYS = {"access_key_id": "GROUNDPLANTESTKEY", "secret_access_key": "not-a-real-secret-key"}


@pytest.fixture(scope="module")
def estate(platform):
    api = Api(platform)
    top = api.template(None)
    middle = api.template(None, [top])

    def team():
        resource, name = api.create(top), unique("team")
        scoped = {"name": name, "scope": resource["id"]}
        api.post(
            "integrations", {**scoped, "kind": "aws", "config": {"region": "us-east-1"}, "secrets": KEYS}
        )
        config = {"bucket": name, "region": "us-east-1"}
        api.post("storages", {**scoped, "kind": "s3", "integration": name, "config": config})
        return SimpleNamespace(id=resource["id"], name=name, environment=api.create(middle, resource))

    return SimpleNamespace(ours=team(), theirs=team(), template=api.template(parents=[middle]))


@pytest.mark.parametrize("noun", ["integrations", "storages"])
def test_what_is_scoped_to_another_team_does_not_exist(api, estate, noun):
    ours, theirs = estate.ours, estate.theirs
    for scope in (ours.id, ours.environment):
        reader = api.person("read", scope)
        names = {each["name"] for each in reader.all(noun)}
        assert ours.name in names and theirs.name not in names and names & {"sandbox", "default"}
        reader.get(f"{noun}/{ours.name}")
        assert "There is no" in reader.get(f"{noun}/{theirs.name}", 404)["detail"]
        assert theirs.name not in reader.get(f"{noun}/{theirs.name[:-1]}", 404)["detail"]
        assert ours.name in reader.get(f"{noun}/{ours.name[:-1]}", 404)["detail"]
        page = portal_of(reader)(f"/admin/{noun}")
        assert theirs.name not in page.html
    assert len(api.all("audit", resource=theirs.id, actor=reader.name, outcome="refused")) == 1
    assert theirs.name in {each["name"] for each in api.person("read").all(noun)}


@pytest.mark.parametrize("field", ["integrations", "storage"])
def test_no_error_reveals_it_either(api, estate, field):
    def refusal(person, name):
        given = {field: [name] if field == "integrations" else name}
        return person.create(estate.template, estate.ours.environment, status=422, **given)["detail"]

    creator, hidden = api.person("create", estate.ours.environment), estate.theirs.name
    assert "There is no" in refusal(creator, hidden) and estate.theirs.id not in refusal(creator, hidden)
    assert hidden not in refusal(creator, hidden[:-1])
    assert f"only within {estate.theirs.id}" in refusal(api, hidden)
    creator.create(
        estate.template, estate.ours.environment, integrations=[estate.ours.name], storage=estate.ours.name
    )


def test_a_persons_address_and_groups_are_for_themselves_and_the_organizations_readers(api, estate):
    details = {"email": f"{unique()}@example.com", "groups": [unique("g")], "slack_user": unique("U")}
    person, reader = api.person("read", estate.theirs.id, **details), api.person("read", estate.ours.id)
    path = f"principals/{person.name}"
    for entitled in (person, api.person("read")):
        assert details.items() <= entitled.get(path).items()
    listed = next(each for each in reader.all("principals") if each["name"] == person.name)
    for shown in (listed, reader.get(path)):
        assert (shown["email"], shown["groups"], shown["slack_user"]) == (None, [], None)
    portal = portal_of(reader)
    html = portal("/admin/people").html + portal(f"/admin/people/{person.name}").html
    assert details["email"] not in html and details["groups"][0] not in html
