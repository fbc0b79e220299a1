"""The drill from start to end."""

import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from drill.checks import Evidence, gaps_in_events
from drill.clouds import Files, Networks, applied_plans
from drill.environment import EnvironmentInGit, Estate, OrderedEnvironment
from drill.forecast_life import ForecastLife
from drill.life import Life
from drill.storm import GaveUp, Storm, patiently
from support.api import Api
from support.failures import plant_event, record
from support.git_hosts.github import GitHub
from support.platform import LocalPlatform

# The last of them looks after whole environments, and the others after single resources.
PEOPLE = 5
# Fewer than the people, so that jobs queue.
RUNNERS = 3
# Each resource's life and its first run's fate, in turn, so that even a short drill has every kind of kill.
FIRST_LIVES = (
    (Life, "kill the apply"),
    (Life, "kill the provider"),
    (ForecastLife, "kill tofu"),
    (ForecastLife, "kill the plan"),
    (Life, None),
    (Life, None),
    (ForecastLife, None),
)


def drill(folder, runs, networks, platform_kills, seed, say=print):
    """Gives the evidence, and how often each fault struck."""
    evidence, chance = Evidence(), random.Random(seed)
    started, numbers, kills = itertools.count(1), itertools.count(), []
    kill_at = {runs * (n + 1) // (platform_kills + 1): n for n in range(platform_kills)}
    enough = threading.Event()
    settings = {"GROUNDPLAN_MAX_JOBS": str(RUNNERS), "GROUNDPLAN_RECORD_CALLS": "0"}
    with (
        LocalPlatform(folder / "data", **settings) as platform,
        GitHub() as host,
        ThreadPoolExecutor(PEOPLE + 1) as pool,
    ):
        api, files = Api(platform), Files(folder)
        file_templates = [api.template(each) for each in (Files.module, Files.module_with_provisioner)]
        vpcs = (Networks(platform), api.template(Networks.module)) if networks else None
        storm = Storm(platform, seed)
        estate = Estate(api, host, folder)

        def kill_platform(number, delay):
            time.sleep(delay)
            storm.kill_platform(runners_too=number % 2 == 1)

        def on_run():
            count = next(started)
            if count in kill_at:
                kills.append(pool.submit(kill_platform, kill_at[count], chance.uniform(0, 3)))
            if count >= runs:
                enough.set()
            if count % 20 == 0:
                say(f"{count} runs started")

        def live(life, *course):
            try:
                life.live(*course)
            except GaveUp as why:
                evidence.gave_up.append(str(why))
                enough.set()

        def person(index):
            for number in range(networks if index == 0 else 0):
                life = Life(storm, evidence, *vpcs, f"network-{number:03d}", folder, seed, on_run)
                live(life, 0 if number % 2 else 1, FIRST_LIVES[number % 3][1])
            for number in itertools.count() if index == PEOPLE - 1 else ():
                kind = OrderedEnvironment if number % 2 else EnvironmentInGit
                live(kind(storm, evidence, files, estate, f"env-{number:03d}", seed, on_run), number % 3)
                if enough.is_set():
                    break
            while not enough.is_set():
                number = next(numbers)
                kind, fate = FIRST_LIVES[number % len(FIRST_LIVES)]
                template = file_templates[number % 5 in (2, 4)]
                life = kind(storm, evidence, files, template, f"files-{number:03d}", folder, seed, on_run)
                live(life, number % 3, fate)

        evidence.planted = [plant_event(platform, how)[0] for how in ("newer", "damaged")]
        storm.begin()
        try:
            for each in itertools.chain([pool.submit(person, index) for index in range(PEOPLE)], kills):
                each.result()
            storm.calm()
            _gather(storm, evidence, folder)
        finally:
            enough.set()
            storm.end()
    return evidence, storm.struck


def _gather(storm, evidence, folder):
    platform, api = storm.platform, Api(storm.platform)
    evidence.tally, evidence.published = applied_plans(folder), storm.published

    def settled():
        slots = (item for item in platform.items() if item["pk"]["S"].startswith("list#jobs-"))
        evidence.held = [item["ref"]["S"] for item in slots] + platform.keys("artifact", "bundles/")
        for id, abstract in ((each["id"], each["abstract"]) for each in api.all("resources")):
            path = f"resources/{id}"
            evidence.resources[id] = api.get(path) | {
                "lock": None if abstract else api.get(f"{path}/state")["lock"],
                "runs": api.all(f"{path}/runs"),
                "revisions": api.all(f"{path}/revisions"),
                "events": api.all("audit", resource=id),
            }
            evidence.sequences[id] = record(platform, "resource", id)["sequence"]
        evidence.batches = {id: api.get(f"batches/{id}") for id in evidence.batches}
        evidence.dead_letters = [each["about"] for each in api.all("dead-letters")]
        return not (evidence.held or any(gaps_in_events(evidence)))

    # What has not settled by then is for the checks to name.
    with suppress(GaveUp):
        patiently(settled, "the platform to settle", 3)
    jobs = (json.loads(item["body"]["S"]) for item in platform.items() if item["pk"]["S"].startswith("job#"))
    evidence.jobs_on_spare_runners = sum(bool(job["runner_since"]) for job in jobs)


def figures(evidence, struck):
    runs = [(each["name"], run) for each in evidence.resources.values() for run in each["runs"]]
    outside = {each for seen in evidence.sightings for each in seen.in_cloud if each not in seen.in_state}
    return {
        "resources": len(evidence.resources),
        "runs": len(runs),
        "runs with the AWS provider": sum(name.startswith("network") for name, _ in runs),
        "runs in environments": sum(name.startswith("env") for name, _ in runs),
        "batches": len(evidence.batches),
        "forecasts": sum(bool(each["forecast"]) for each in evidence.batches.values()),
        "jobs on a spare runner": evidence.jobs_on_spare_runners,
        "runs approved by their forecast": sum(
            any(each["forecast_digest"] for each in run["decisions"]) for _, run in runs
        ),
        **{f"runs {status}": n for status, n in sorted(Counter(run["status"] for _, run in runs).items())},
        "acknowledged writes": len(evidence.acknowledged),
        "events": sum(evidence.sequences.values()),
        "objects found outside state": len(outside),
        **dict(sorted(struck.items())),
    }
