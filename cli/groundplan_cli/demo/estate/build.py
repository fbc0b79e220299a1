"""Sets the platform up, and provisions what the teams have."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from groundplan.adapters.files.configuration import reading
from groundplan.client import Client
from groundplan.client.models import (
    ApprovalChange,
    DependencyConfig,
    DependencyTag,
    NewCheck,
    NewGrant,
    NewPolicy,
    NewResource,
    NewRun,
    SubtreeUpdate,
)
from groundplan.domain.base.errors import Refusal
from groundplan_cli import output
from groundplan_cli.configure import Configuring
from groundplan_cli.demo.estate.people import People
from groundplan_cli.demo.estate.situations import SITUATIONS
from groundplan_cli.demo.estate.teams import ENVIRONMENTS, TEAMS, Team
from groundplan_cli.demo.stage import EXAMPLES

# Enough to keep a few cores busy while some runs wait for the simulated AWS.
_AT_ONCE = 6
_PINNED_IMAGES = """if grep -q ":latest" "$GROUNDPLAN_PLAN"; then
  echo "An image has the tag latest. Name a release."; exit 1
fi"""

# Each of these works on the finished estate.
NEXT = [
    ("portal", "a link that signs you in to the portal"),
    ("tree /retail", "one team's resources, with statuses"),
    ("runs", "the plans that wait for approval"),
    ("cost", "what it would all cost on AWS"),
    ("audit /retail/prod/retail-billing-api", "who did what"),
]


def build(admin: Client, teams: Sequence[Team] = TEAMS) -> None:
    people = People(admin)
    _publish(admin)
    with output.busy("Adding the teams and their people"):
        for team in teams:
            _add_team(people, team)
        people.add("auditor", NewGrant(principal="auditor", role="read", scope="organization"))
        _add_guardrails(admin)

    chains = [(team, [each]) for team in teams for each in team.on_aws()]
    chains += [
        (team, [*team.parts(product, environment)])
        for environment in reversed(ENVIRONMENTS)
        for team in teams
        for product in team.products
    ]
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        total, done = sum(len(chain) for _, chain in chains), 0
        with output.busy(f"Provisioning {total} resources") as progress:
            sizes = {pool.submit(_provision, people, team, chain): len(chain) for team, chain in chains}
            for finished in as_completed(sizes):
                finished.result()
                done += sizes[finished]
                progress(f"{done} done")
        with output.busy("Playing a working day"):
            for finished in as_completed(pool.submit(situation, people) for situation in SITUATIONS):
                finished.result()
    finally:
        # After Ctrl-C or a failure, the threads end when the platform stops.
        pool.shutdown(wait=False, cancel_futures=True)


def _publish(admin: Client) -> None:
    configuring = Configuring(admin, reading.read(Path(__file__).with_name("platform.yaml"), {}))
    configuring.begin(preview=False)
    for each in configuring.results:
        if each.result == "refused":
            raise Refusal(f"The estate is unfinished: {each.name} was refused. {each.detail}")


def _add_team(people: People, team: Team) -> None:
    admin, path = people.admin, f"/{team.name}"
    admin.resources.create(
        NewResource(
            name=team.name,
            template="team",
            description=team.description,
            dependency_tags=_tags(Team=team.name, CostCenter=team.cost_center),
            dependency_configs=_configs(region="us-east-1"),
        )
    )
    people.add(team.owner, NewGrant(group=f"{team.name}-leads", role="owner", scope=path))
    people.add(team.developer, NewGrant(group=team.name, role="write", scope=path))
    for name in ENVIRONMENTS:
        environment = people[team.owner].resources.create(
            NewResource(
                name=name,
                template="environment",
                parents=[path],
                dependency_tags=_tags(Stage=name),
                dependency_configs=_configs(environment=name),
            )
        )
        if name != "prod":
            admin.subtree_settings.edit(
                environment.id, SubtreeUpdate(approval=ApprovalChange(required=False))
            )


def _add_guardrails(admin: Client) -> None:
    admin.policies.create(
        NewPolicy(
            name="required-tags",
            scope="/retail/prod",
            description="Everything in production names its team and its cost centre.",
            rego=(EXAMPLES.parent / "policies" / "required-tags.rego").read_text("utf-8"),
        )
    )
    admin.checks.create(
        NewCheck(
            name="pinned-images",
            scope="/logistics/prod",
            description="Warns of an image that names no release.",
            command=["sh", "-c", _PINNED_IMAGES],
        )
    )


def _provision(people: People, team: Team, chain: Iterable[NewResource]) -> None:
    for resource in chain:
        created = people[team.developer].resources.create(resource)
        people.apply(team, created.id, NewRun(action="provision"))


def _tags(**values: str) -> list[DependencyTag]:
    return [
        DependencyTag(name=name, value=value, inherited_by_children=True) for name, value in values.items()
    ]


def _configs(**values: str) -> list[DependencyConfig]:
    return [
        DependencyConfig(name=name, value=value, inherited_by_children=True) for name, value in values.items()
    ]
