"""A Spec as the member of a forecast."""

import json

import pytest

from support import specs
from support.api import unique
from support.cluster import MERGE
from support.forecasts import Change, entry


@pytest.mark.long
def test_one_approval_applies_a_spec_and_drift_in_its_cluster_asks_again(
    api, cluster, pass_through, kubeconfig, home
):
    name, made = unique(), specs.terraform("terraform_data", "first")

    def settings(colour):
        return specs.config_map("settings", home, colour=colour, source=specs.path_to(made, "id"))

    def forecast(colour):
        variables = {"resources": json.dumps([made, settings(colour)])}
        return Change(
            api,
            resources=[entry(name, pass_through, variables=variables, integrations=[kubeconfig])],
            forecast=True,
        )

    for colour in ("red", "green"):
        change = forecast(colour)
        assert settings(colour)["id"] in change.forecast(name)
        change.approve(api)
        change.rest("done")
        assert specs.find(cluster, settings(colour))["data"]["colour"] == colour

    change = forecast("blue")
    cluster.client.send(
        "PATCH", specs.path_of(cluster, settings("")), {"data": {"colour": "by-hand"}}, content_type=MERGE
    )
    change.approve(api)
    change.rest("approval_pending")
    assert "has changed since the forecast, in data" in change.beyond(name)
    api.post(f"{change.path}/cancel", {})


def test_a_spec_that_is_generated_from_an_unknown_is_deferred(api, echo, pass_through):
    source, name = unique(), unique()
    references = {"resources": {"resource": source, "output": "stored"}}

    change = Change(
        api, resources=[entry(source, echo), entry(name, pass_through, references=references)], dry_run=True
    )

    assert "known" in change.members()[name]["forecast"]["deferred"]
