"""What is going on in the estate. A situation is a function and a line of `SITUATIONS`.

They are played at the same time, so no two touch the same resource.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from groundplan.client.models import (
    BatchView,
    BlueprintOrder,
    DependencyConfig,
    NewBatch,
    NewFreeze,
    NewResource,
    NewRun,
    ResourceChange,
    RunView,
)
from groundplan.domain.base.errors import Refusal
from groundplan.domain.base.model import Json
from groundplan_cli.demo.estate.people import People
from groundplan_cli.demo.estate.teams import TEAMS, Team

RETAIL, ANALYTICS, LOGISTICS = TEAMS


def a_costly_plan_waits(people: People) -> None:
    _update(people, RETAIL, "prod/retail-network", "Keep a way out if one zone fails", nat_gateways=2)


def a_wider_iam_policy_waits(people: People) -> None:
    actions: Json = ["s3:GetObject", "s3:GetObjectVersion"]
    _update(
        people, ANALYTICS, "prod/analytics-exports", "Let finance read older exports", reader_actions=actions
    )


def a_replacement_waits(people: People) -> None:
    _update(people, ANALYTICS, "prod/analytics-reports-db", "The new report tool needs MySQL", engine="mysql")


def a_release_went_out(people: People) -> None:
    for environment in ("staging", "prod"):
        resource = _edit(people, RETAIL, f"{environment}/retail-billing-api", image_tag="2.15.1")
        people.apply(
            RETAIL, resource, NewRun(action="update", reason="Release 2.15.1 mends the VAT rounding")
        )


def a_plan_was_rejected(people: People) -> None:
    run = _update(people, LOGISTICS, "prod/logistics-tracking-api", "Ship the map fix", image_tag="latest")
    people[LOGISTICS.owner].runs.reject(run.id, "Name the release, so that we can roll back.")


def an_apply_failed(people: People) -> None:
    _update(
        people, RETAIL, "dev/retail-billing-api", "Load test before the sale", expect="error", replicas=24
    )


def a_draft_is_staged(people: People) -> None:
    _edit(people, RETAIL, "prod/retail-billing-db", storage_gb=400)


def services_turned_stale(people: People) -> None:
    resources = people[ANALYTICS.owner].resources
    environment = resources.find("/analytics/staging")
    debugging = DependencyConfig(name="log_level", value="debug", inherited_by_children=True)
    resources.edit(
        environment.id, ResourceChange(dependency_configs=[*environment.dependency_configs, debugging])
    )


def one_was_never_provisioned(people: People) -> None:
    people[LOGISTICS.developer].resources.create(
        NewResource(name="logistics-returns-db", template="database", parents=["/logistics/dev"])
    )


def a_preview_expires(people: People) -> None:
    owner, batch = people[RETAIL.owner], _order(people, RETAIL, "gift-cards")
    assert batch.forecast
    owner.batches.approve_forecast(batch.id, batch.forecast.digest)
    if (status := owner.batches.wait(batch.id).status) != "done":
        raise Refusal(f"The estate is unfinished: {batch.id} is {status}, not done.")
    preview = owner.resources.find("/retail/gift-cards")
    owner.resources.edit(preview.id, ResourceChange(expires_at=_midnight(in_days=5)))


def a_forecast_waits(people: People) -> None:
    _order(people, RETAIL, "loyalty")


def a_freeze_is_ahead(people: People) -> None:
    starts_at, ends_at = _midnight(in_days=14), _midnight(in_days=18)
    people.admin.freezes.create(
        NewFreeze(scope="/retail/prod", reason="The seasonal sale", starts_at=starts_at, ends_at=ends_at)
    )


SITUATIONS: list[Callable[[People], None]] = [
    a_costly_plan_waits,
    a_wider_iam_policy_waits,
    a_preview_expires,
    a_forecast_waits,
    a_release_went_out,
    a_replacement_waits,
    a_plan_was_rejected,
    an_apply_failed,
    a_draft_is_staged,
    services_turned_stale,
    one_was_never_provisioned,
    a_freeze_is_ahead,
]


def _edit(people: People, team: Team, path: str, **variables: Json) -> str:
    resources = people[team.developer].resources
    found = resources.find(f"/{team.name}/{path}")
    return resources.edit(found.id, ResourceChange(variables=variables)).id


def _update(
    people: People, team: Team, path: str, reason: str, expect: str = "approval_pending", **variables: Json
) -> RunView:
    resource = _edit(people, team, path, **variables)
    return people.request(team, resource, NewRun(action="update", reason=reason), expect=expect)


def _order(people: People, team: Team, instance: str) -> BatchView:
    batches = people[team.developer].batches
    order = BlueprintOrder(name="web-product", instance=instance, parents=[f"/{team.name}"])
    return batches.wait(batches.start(NewBatch(action="apply", forecast=True, blueprint=order)).id)


def _midnight(in_days: int) -> datetime:
    return datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=in_days)
