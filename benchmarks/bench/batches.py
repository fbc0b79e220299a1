"""Batches: a blueprint against the same work in a terminal, and a long file against a short one."""

import json
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from bench.bare import Bare
from bench.figures import Figure, alternating, seconds
from bench.runs import as_users_run_it
from support import toy
from support.api import Api, unique
from support.forecasts import Change, entry
from support.memory import MemoryPlatform
from support.platform import LocalPlatform

# A chain, so that nothing can be planned or applied side by side. Each part reads the id of the one before.
_PART = 'variable "upstream" { default = "" }\n%s\noutput "id" { value = %s }\n'
PARTS = {
    "network": _PART % ('resource "aws_vpc" "this" { cidr_block = "10.0.0.0/16" }', "aws_vpc.this.id"),
    "group": _PART
    % ('resource "aws_security_group" "this" { vpc_id = var.upstream }', "aws_security_group.this.id"),
    "rule": _PART
    % (
        'resource "aws_vpc_security_group_ingress_rule" "this" {\n  security_group_id = var.upstream\n'
        '  cidr_ipv4 = "10.0.0.0/16"\n  ip_protocol = "-1"\n}',
        "aws_vpc_security_group_ingress_rule.this.id",
    ),
    "logs": _PART
    % (
        'resource "aws_cloudwatch_log_group" "this" { name = var.upstream }',
        "aws_cloudwatch_log_group.this.id",
    ),
}
LONG_FILE, SHORT_FILE = 500, 50


def _publish(api: Api) -> None:
    """Each part lies below the one before."""
    entries: list[dict[str, Any]] = []
    for part, source in PARTS.items():
        above = entries[-1:]
        template = api.template(source, [each["template"] for each in above])
        entries.append({"name": f"${{name}}-{part}", "template": template, "integrations": ["sandbox"]})
        for each in above:
            entries[-1]["parents"] = [each["name"]]
            entries[-1]["references"] = {"upstream": {"resource": each["name"], "output": "id"}}
    api.post(
        "blueprints", {"name": "chain", "version": "1", "definition": json.dumps({"resources": entries})}
    )


def _order(api: Api) -> None:
    """Approves the forecast once. A member that asked again would leave the batch waiting."""
    order = {"name": "chain", "instance": unique("i")}
    path = f"batches/{api.post('batches', {'action': 'apply', 'blueprint': order, 'forecast': True})['id']}"
    while (batch := api.get(path))["status"] == "running":
        time.sleep(0.25)
    api.post(f"{path}/approve", {"forecast_digest": batch["forecast"]["digest"]})
    while (batch := api.get(path))["status"] == "running":
        time.sleep(0.25)
    assert batch["status"] == "done", api.all(f"{path}/members")


def _runners_started(platform: LocalPlatform) -> int:
    with closing(sqlite3.connect(f"file:{platform.data / 'platform.sqlite'}?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM jobs").fetchone()[0]


def blueprint(folder: Path) -> Iterator[Figure]:
    with as_users_run_it(folder) as platform:
        api, parts = Api(platform), [Bare(folder, source, "aws", platform) for source in PARTS.values()]
        _publish(api)
        # The simulated cloud loads each service on first use, which neither side should pay for.
        platform.cloud("ec2").describe_vpcs()
        platform.cloud("logs").describe_log_groups()
        runners = []

        def by_hand() -> None:
            upstream = ""
            for part in parts:
                upstream = re.findall(r'^id = "(.*)"', part.plan_and_apply({"upstream": upstream}), re.M)[-1]

        def ordered() -> None:
            before = _runners_started(platform)
            _order(api)
            runners.append(_runners_started(platform) - before)

        yield alternating(
            "A blueprint of four AWS parts in a chain: forecast, one approval, provisioned",
            seconds(ordered),
            "the four commands for each, in order",
            seconds(by_hand),
            target=1.2,
        )
        yield Figure(
            measure="Runners that are started for that forecast and its batch",
            unit="started",
            measured=median(runners),
            target=2,
            samples=runners,
            note=f"They do {2 * len(PARTS)} jobs.",
        )


def apply_file(size: int) -> tuple[float, float]:
    """The seconds from sending a file until all of it is provisioned, and the items read for each entry."""
    with MemoryPlatform() as memory:
        api = Api(memory)
        team = api.create(api.template(None))
        template = api.template(toy.source(), [team["template"]])
        entries = [entry(f"part-{number}", template, team) for number in range(size)]
        started, read_before = time.perf_counter(), memory.table.items_read
        change = Change(api, resources=entries, forecast=True)
        change.approve(api)
        assert change.rest("done")["counts"] == {"done": size}
        return time.perf_counter() - started, (memory.table.items_read - read_before) / size


def long_file(_: Path) -> Iterator[Figure]:
    # The first use imports the services.
    apply_file(5)
    items = {}

    def sample(size: int) -> float:
        took, items[size] = apply_file(size)
        return took

    yield alternating(
        f"A file of {LONG_FILE} small entries: forecast, one approval, provisioned, with a simulated runner",
        lambda: sample(LONG_FILE),
        f"{SHORT_FILE} entries",
        lambda: sample(SHORT_FILE),
        target=12,
    )
    yield Figure(
        measure="Items read for each of those entries",
        unit="items",
        measured=items[LONG_FILE],
        target=1.2,
        against=f"{SHORT_FILE} entries",
        baseline=items[SHORT_FILE],
    )
