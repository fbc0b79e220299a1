from dataclasses import replace

import pytest

from groundplan.client import Client
from groundplan_cli.demo.estate.build import NEXT, build
from groundplan_cli.demo.estate.teams import ENVIRONMENTS, TEAMS
from support.platform import LocalPlatform, eventually


def test_the_teams_have_over_130_resources_each_with_a_path_of_its_own():
    resources = [each for team in TEAMS for each in team.on_aws()] + [
        part
        for team in TEAMS
        for product in team.products
        for environment in ENVIRONMENTS
        for part in team.parts(product, environment)
    ]
    assert len({(*each.parents, each.name) for each in resources}) == len(resources) > 130


@pytest.mark.long
def test_an_estate_of_one_product_a_team_has_every_situation_and_its_advice_works(
    offline, tmp_path, monkeypatch
):
    with LocalPlatform(tmp_path / "estate") as platform, Client(platform.url, platform.token) as client:
        build(client, [replace(team, products=team.products[:1]) for team in TEAMS])
        find = client.resources.find

        assert {each.name for each in client.resources.list() if each.status == "approval_pending"} == {
            "retail-network",
            "analytics-exports",
            "analytics-reports-db",
        }
        assert len([*client.batches.waiting()]) == 1
        assert find("/retail/dev/retail-billing-api").status == "error"
        rejected = next(client.runs.list(find("/logistics/prod/logistics-tracking-api").id))
        assert rejected.status == "rejected"
        assert "An image has the tag latest" in rejected.model_dump_json()
        database = find("/retail/prod/retail-billing-db")
        assert database.protected and "PCI" in database.labels and client.drafts.get(database.id)
        assert find("/retail/gift-cards").expires_at and find("gift-cards-api").state == "provisioned"
        eventually(lambda: find("/analytics/staging/analytics-reports-api").stale, "the service to be stale")
        assert [each.reason for each in client.freezes.list()] == ["The seasonal sale"]
        assert [*client.objects.find(cloud_id="arn:aws:s3:::retail-invoices-prod")]

        monkeypatch.setenv("GROUNDPLAN_URL", platform.url)
        monkeypatch.setenv("GROUNDPLAN_TOKEN", platform.token)
        for command, _ in NEXT:
            offline(command)
