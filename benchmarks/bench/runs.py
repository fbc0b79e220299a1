"""Whole runs, against the same work in a terminal."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from statistics import quantiles
from typing import Any

import psutil

from bench.bare import Bare
from bench.figures import ROUNDS, Baseline, Figure, against_each, alternating, seconds
from groundplan.adapters.tools import toolchain
from support.api import ENDED, Api
from support.platform import LocalPlatform, eventually
from support.receiver import Call, Receiver

VPC = Path(__file__).parents[2] / "examples/templates/vpc"
VPC_VARIABLES = {"name": "bench", "environment": "dev", "region": "us-east-1", "zones": list("abcdef")}
PET = 'resource "random_pet" "this" {}\noutput "name" { value = random_pet.this.id }\n'
CROWD = 20
FOUR_COMMANDS = "`tofu init`, `plan -out`, `show -json`, `apply`"
TWO_COMMANDS = "`tofu init && tofu apply`"
# Measured elsewhere, against the same baseline.
INFRAKITCHEN = 2.3


def as_users_run_it(folder: Path) -> LocalPlatform:
    return LocalPlatform(folder / "data", GROUNDPLAN_RECORD_CALLS="0")


def see_through(api: Api, run: Any, pause: float, look: Callable[[], object] = bool) -> Any:
    """Approves at once, and returns when the run is done."""
    while (run := api.get(f"runs/{run['id']}"))["status"] not in ENDED:
        if run["status"] == "approval_pending":
            api.approve(run)
        look()
        time.sleep(pause)
    assert run["status"] == "done", run["error"]
    return run


def provision(api: Api, template: str, pause: float, **settings: Any) -> Any:
    return see_through(api, api.start(api.create(template, **settings)), pause)


def vpc(folder: Path) -> Iterator[Figure]:
    with as_users_run_it(folder) as platform:
        api, bare = Api(platform), Bare(folder, VPC, "aws", platform)
        with ThreadPoolExecutor() as pool:
            # The simulated cloud starts on first use, which neither side should pay for.
            started = pool.submit(platform.cloud("ec2").describe_vpcs)
            template = api.template(VPC)
            started.result()
        of_four, of_two = against_each(
            "A VPC of 21 objects: create, plan, approve at once, provisioned",
            seconds(lambda: provision(api, template, 0.1, variables=VPC_VARIABLES, integrations=["sandbox"])),
            [
                Baseline(FOUR_COMMANDS, seconds(lambda: bare.plan_and_apply(VPC_VARIABLES)), target=0.75),
                Baseline(TWO_COMMANDS, seconds(lambda: bare.apply(VPC_VARIABLES)), target=1.5),
            ],
        )
        of_two.measure = "The same, against an apply that has no plan to approve"
        yield from (of_four, of_two)


def pet(folder: Path) -> Iterator[Figure]:
    with as_users_run_it(folder) as platform:
        api, bare = Api(platform), Bare(folder, PET, "random", platform)
        template = api.template(PET)
        figure = alternating(
            "One `random_pet`: create, plan, approve at once, provisioned",
            seconds(lambda: provision(api, template, 0.05)),
            TWO_COMMANDS,
            seconds(bare.apply),
            target=3,
        )
        verdict = "beats" if figure.result < INFRAKITCHEN else "does not beat"
        figure.note = f"This {verdict} the {INFRAKITCHEN}× of InfraKitchen, which has no plan to approve."
        yield figure


def crowd(folder: Path) -> Iterator[Figure]:
    with as_users_run_it(folder) as platform:
        api, bare = Api(platform), Bare(folder, PET, "random", platform)
        template = api.template(PET)

        def together() -> None:
            runs = [api.start(api.create(template)) for _ in range(CROWD)]
            while runs:
                for run in api.get("runs")["items"]:
                    api.approve(run)
                while runs and (run := api.get(f"runs/{runs[0]['id']}"))["status"] in ENDED:
                    assert run["status"] == "done", run["error"]
                    runs.pop(0)
                time.sleep(0.25 if runs else 0)

        def two_at_a_time() -> None:
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda _: bare.plan_and_apply({}), range(CROWD)))

        before = _cpu_seconds(platform)
        figure = alternating(
            f"{CROWD} of those, started together",
            seconds(together),
            "the four commands against S3, two at a time",
            seconds(two_at_a_time),
            target=2,
        )
        own, jobs = ((b - a) / CROWD / ROUNDS for a, b in zip(before, _cpu_seconds(platform), strict=True))
        figure.note = f"A run takes {jobs:.2f} s of CPU in its jobs and {own:.2f} s in the platform."
        yield figure


def _cpu_seconds(platform: LocalPlatform) -> tuple[float, float]:
    """The platform's own, and that of all the processes below it."""
    process = psutil.Process(platform.process.pid)
    own = process.cpu_times()
    return sum(own[:2]), sum(own[2:4]) + sum(sum(each.cpu_times()[:4]) for each in process.children())


class _Stopwatch(Receiver):
    def __init__(self) -> None:
        super().__init__()
        self.delays: dict[str, float] = {}

    def answer(self, call: Call) -> Any:
        if call.event["type"].endswith(".status_changed"):
            happened = datetime.fromisoformat(call.event["time"]).timestamp()
            self.delays.setdefault(call.event["id"], round(time.time() - happened, 4))
        return super().answer(call)


def webhook(folder: Path) -> Iterator[Figure]:
    toolchain.provider_mirror("random")
    with as_users_run_it(folder) as platform, _Stopwatch() as receiver:
        api = Api(platform)
        template = api.template(PET)
        api.post("subscriptions", {"channel": "webhook", "target": receiver.url})
        for _ in range(ROUNDS):
            provision(api, template, 0.1)
        changes = {event["id"] for event in api.all("audit") if event["type"].endswith(".status_changed")}
        eventually(lambda: changes <= receiver.delays.keys(), "every status change to arrive")
        delays = list(receiver.delays.values())
        yield Figure(
            measure="A status change reaches a local webhook, 95th percentile",
            unit="s",
            measured=quantiles(delays, n=20, method="inclusive")[-1],
            target=1,
            samples=delays,
        )
