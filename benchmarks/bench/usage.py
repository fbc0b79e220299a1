"""What a run and an idle minute use of the things that AWS bills."""

import json
import time
from collections import Counter
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import Any

from bench.runs import see_through
from support.api import Api
from support.failures import sweep
from support.platform import LocalPlatform

Use = dict[str, float]


def reading(api: Api) -> dict[str, Counter[str]]:
    reply = api.http.get(f"{api.platform.aws_url}/_groundplan/usage").json()
    return {name: Counter(counts) for name, counts in reply.items()}


def _settled(api: Api) -> dict[str, Counter[str]]:
    """Events are still being handled when a run has ended."""
    earlier = None
    while earlier != (current := reading(api)):
        earlier = current
        time.sleep(0.5)
    return current


def _megabytes() -> dict[str, int]:
    resources = json.loads((files("groundplan_local") / "stack.json").read_text())["Resources"].values()
    functions = [each["Properties"] for each in resources if each["Type"] == "AWS::Lambda::Function"]
    return {each["Handler"]: each["MemorySize"] for each in functions}


def used_by(api: Api, work: Callable[[], object]) -> tuple[Use, Counter[str]]:
    before = _settled(api)
    work()
    change = {name: counts - before[name] for name, counts in _settled(api).items()}
    sizes = _megabytes()
    calls = change["invocations"]
    return {
        **change["used"],
        "invocations": calls.total(),
        "invocations times GB": sum(count * sizes[name] / 1024 for name, count in calls.items()),
        "requests": calls["groundplan_functions.api.handler.handler"],
    }, change["partitions"]


def _transitions(platform: LocalPlatform, run: str) -> int:
    machine = platform.environment["GROUNDPLAN_MACHINE_ARN"].replace(":stateMachine:", ":execution:")
    pages = platform.aws("stepfunctions").get_paginator("get_execution_history")
    events = pages.paginate(executionArn=f"{machine}:{run}").build_full_result()["events"]
    # The start and the end are billed too.
    return 2 + sum(event["type"].endswith("StateEntered") for event in events)


def _typical(samples: list[Use]) -> Use:
    return {name: median(each.get(name, 0) for each in samples) for name in sorted(set().union(*samples))}


def third_level(api: Api) -> tuple[str, Any]:
    """A template, and a parent for its resources that has a parent itself."""
    top = api.create(api.template(None))
    parent = api.create(api.template(None, [top["template"]]), top)
    return api.template(parents=[parent["template"]]), parent


def usage(folder: Path) -> dict[str, Use]:
    """The run is three levels deep, and of the dearer kind: it is approved after its job has ended."""
    with LocalPlatform(folder / "data", GROUNDPLAN_LINGER_SECONDS="0") as platform:
        api, runs, samples, partitions = Api(platform), [], [], []
        template, parent = third_level(api)
        idle = [used_by(api, lambda: sweep(platform))[0] for _ in range(3)]
        for _ in range(3):
            used, written = used_by(
                api, lambda: runs.append(see_through(api, api.start(api.create(template, parent)), 0.5))
            )
            samples.append(used | {"transitions": _transitions(platform, runs[-1]["id"])})
            partitions.append(written)
    shared = set(partitions[0]).intersection(*partitions)
    busiest = max(median(each[key] for each in partitions) for key in shared)
    return {"run": _typical(samples) | {"busiest partition": busiest}, "idle minute": _typical(idle)}
