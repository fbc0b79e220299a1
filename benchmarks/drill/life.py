"""One resource's life in the storm, led by a person who tries again and tidies up as the docs tell them."""

import json
import os
import random
import signal
import time
from contextlib import suppress

from botocore.exceptions import ClientError

from drill.checks import Sighting
from drill.clouds import applied_plans
from drill.storm import GaveUp, patiently
from support.api import ENDED
from support.engines import kill_below_runner
from support.failures import record, runner_pid

FATES = {
    "none": 45,
    "kill the apply": 19,
    "kill tofu": 8,
    "kill the provider": 8,
    "kill the plan": 10,
    "cancel": 7,
    "reject": 3,
}
# The program that a fate kills while the runner lives on, and the name of its count.
BELOW_THE_RUNNER = {
    "kill tofu": ("tofu", "tofu killed alone"),
    "kill the provider": ("terraform-provider", "provider killed alone"),
}
ATTEMPTS = 8


class Life:
    def __init__(self, storm, evidence, cloud, template, name, folder, seed, on_run):
        self._storm, self._evidence, self._cloud, self._on_run = storm, evidence, cloud, on_run
        self._name, self._template, self._folder = name, template, folder
        self._chance = random.Random(f"{seed} {name}")
        self._last_run, self._first_fate, self._kills = None, None, 0

    def live(self, updates, first_fate=None):
        """`first_fate` is tried until it strikes, since a run may end before the kill."""
        self._first_fate = first_fate
        self._create()
        self._achieve("provision")
        for generation in range(1, updates + 1):
            change = {"description": f"generation {generation}", "variables": {"generation": generation}}
            if not (reply := self._storm.send("PATCH", self._path, change)).is_success:
                raise GaveUp(f"an edit of {self._id} gave {reply.text}")
            self._acknowledged("edit", change["description"])
            self._achieve("update")
        self._achieve("destroy")

    def _create(self):
        variables = {"name": self._name, "folder": str(self._folder)}
        reply = self._storm.send(
            "POST", "resources", {"name": self._name, "template": self._template, "variables": variables}
        )
        resource = (
            reply.json() if reply.is_success else self._storm.get("resources", q=self._name)["items"][0]
        )
        self.attach(resource["id"])

    def attach(self, id):
        self._id, self._path = id, f"resources/{id}"
        self._state_key = self._storm.get(self._path)["storage_path"]
        self._acknowledged("resource", self._name)

    def _acknowledged(self, kind, what):
        self._evidence.acknowledged.append((kind, self._id, what))

    def _achieve(self, action):
        for attempt in range(ATTEMPTS):
            run = self._run(action, *self.fate(attempt))
            self.look_and_tidy()
            if run["status"] == "done":
                return
        raise GaveUp(f"{self._id} failed to {action} {ATTEMPTS} times: {run['error']}")

    def fate(self, attempt):
        """What is to happen to a run, and how soon. From the fourth attempt on, nothing does."""
        fate = self._chance.choices(list(FATES), list(FATES.values()))[0]
        if self._first_fate and not self._kills:
            fate = self._first_fate
        return fate if attempt < 3 else "none", self._chance.random()

    def _start(self, action, fate, delay):
        reply = self._storm.send("POST", f"{self._path}/runs", {"action": action})
        run = reply.json() if reply.is_success else self._storm.get(f"{self._path}/runs", limit=1)["items"][0]
        if run["id"] == self._last_run:
            raise GaveUp(f"{self._id} refused to {action}: {reply.text}")
        return run

    def _run(self, action, fate, delay):
        return self.follow(self._start(action, fate, delay), fate, delay)

    def follow(self, run, fate, delay):
        """Approves the run if it asks, lets its fate strike, and gives it when it has ended."""
        self._last_run = run["id"]
        self._acknowledged("run", run["id"])
        self._on_run()
        if fate == "kill the plan":
            self._wait(run, "planning", "approval_pending", "applying", pause=0.05)
            time.sleep(delay / 3)
            self._kill(run, "runner killed while planning")
        run, before = self._wait(run, "approval_pending", "applying"), self._marks()
        if run["status"] == "approval_pending" and fate == "reject":
            self._decide(run, "reject", "rejected", {})
        elif run["status"] == "approval_pending":
            self._decide(run, "approve", "approved", {"plan_digest": run["plan"]["digest"]})
        if fate in ("kill the apply", "cancel"):
            self._wait_for_a_change(run, before)
            time.sleep(delay**2 * 0.4)
            self._decide(run, "cancel", "cancel", {}) if fate == "cancel" else self._kill(
                run, "runner killed while applying"
            )
        elif fate in BELOW_THE_RUNNER:
            self._kill_below_runner(run, before, *BELOW_THE_RUNNER[fate])
        return self._wait(run)

    def _decide(self, run, verb, kind, body):
        if self._storm.send("POST", f"runs/{run['id']}/{verb}", body).is_success:
            self._acknowledged(kind, run["id"])

    def _wait(self, run, *statuses, pause=0.25):
        def look():
            found = self._storm.get(f"runs/{run['id']}")
            return found["status"] in (*statuses, *ENDED) and found

        return patiently(look, f"{run['id']} of {self._id} to go on", pause)

    def _marks(self):
        """What an apply changes outside. A file may vanish while it is read."""
        with suppress(FileNotFoundError):
            return patiently(lambda: [self._cloud.objects(self._name)], "the cloud"), len(
                applied_plans(self._folder, self._name)
            )
        return None

    def _wait_for_a_change(self, run, before):
        def changed():
            for _ in range(15):
                if self._marks() != before:
                    return True
                time.sleep(0.1 if self._cloud.importable else 0.02)
            return self._storm.get(f"runs/{run['id']}")["status"] in ENDED

        patiently(changed, f"{run['id']} of {self._id} to apply", 0)

    def _kill(self, run, what):
        if pid := patiently(lambda: [runner_pid(self._storm.platform, run)], "the platform")[0]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                self._storm.struck[what] += 1
                self._kills += 1

    def _kill_below_runner(self, run, before, program, what):
        """Strikes as soon as the apply has changed something, or when the program next runs."""
        self._wait_for_a_change(run, before)

        def over():
            for _ in range(15):
                if kill_below_runner(self._storm.platform, run, program):
                    self._storm.struck[what] += 1
                    self._kills += 1
                    return True
                time.sleep(0.02)
            return self._storm.get(f"runs/{run['id']}")["status"] in ENDED

        patiently(over, f"{run['id']} of {self._id} to end", 0)

    def _in_state(self):
        """A state that was rescued and is not back in place yet is the true one."""
        platform = self._storm.platform
        rescued = record(platform, "resource", self._id)["rescued_task"]
        try:
            where = (
                ("artifact", f"rescued/{rescued}/errored.tfstate") if rescued else ("state", self._state_key)
            )
            state = json.loads(platform.object(*where))
        except ClientError as error:
            if error.response["Error"]["Code"] != "NoSuchKey":
                raise
            return []
        return [
            (
                f"{block['type']}.{block['name']}"
                + (f"[{each['index_key']}]" if "index_key" in each else ""),
                each["attributes"]["id"],
            )
            for block in state["resources"]
            for each in block["instances"]
        ]

    def look_and_tidy(self):
        orphans = self._storm.get(self._path)["orphans"]
        in_cloud, in_state = patiently(
            lambda: (self._cloud.objects(self._name), self._in_state()), "the state"
        )
        named = [(each["address"], each["id"]) for each in orphans]
        self._evidence.sightings.append(Sighting(self._id, in_cloud, in_state, named))
        left_to_import = [
            (each["address"], each["id"]) for each in orphans if each["id"] and each["importable"]
        ]
        dismissed = [each for each in named if each not in left_to_import]
        for address, id in (each for each in in_cloud if each not in in_state + left_to_import):
            if self._cloud.importable and (address, None) in dismissed:
                self._storm.send("POST", f"{self._path}/orphans/identify", {"address": address, "id": id})
                dismissed.remove((address, None))
            elif (address, id) in dismissed or (address, None) in dismissed:
                self._cloud.remove(self._name, id)
        if dismissed:
            listed = [{"address": address, "id": id} for address, id in dismissed]
            self._storm.send("POST", f"{self._path}/orphans/dismiss", {"orphans": listed})
