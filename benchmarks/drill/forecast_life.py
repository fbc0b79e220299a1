"""A resource's life in which every change is forecast, and approved as a forecast."""

import os
import signal
import time
from contextlib import suppress

from drill.life import Life
from drill.storm import GaveUp, patiently
from support.failures import forecast_runner_pid

BATCH_ENDED = ("done", "stopped", "cancelled")


class ForecastLife(Life):
    _batch, _attempts = None, 0

    def _start(self, action, fate, delay):
        self._attempts += 1
        key = f"{self._name} {self._attempts}"
        body = {"forecast": True, "reason": key, **self._change(action)}
        reply = self._storm.send("POST", "batches", body, key=key.replace(" ", "-"))
        started = [reply.json()] if reply.is_success else self._storm.get("batches")["items"]
        if not (ids := [each["id"] for each in started if each["reason"] == key]):
            # The platform was killed after it had noted the key, and before it had started the batch.
            if reply.json().get("code") in ("request_in_progress", "outcome_unknown"):
                self._storm.struck["request cut off"] += 1
                return self._start(action, fate, delay)
            raise GaveUp(f"{self._id} refused a forecast to {action}: {reply.text}")
        self._batch = f"batches/{ids[0]}"
        self._evidence.batches[ids[0]] = None
        if fate == "kill the plan":
            self._kill_forecast(ids[0], delay)
        batch = self._wait_for_batch("approval_pending", *BATCH_ENDED)
        approval = {"forecast_digest": batch["forecast"]["digest"]}
        if self._storm.send("POST", f"{self._batch}/approve", approval).is_success:
            self._evidence.acknowledged.append(("forecast approved", ids[0], approval["forecast_digest"]))
        run = patiently(
            lambda: self._storm.get(f"{self._batch}/members")["items"][0]["run"], f"{self._batch} to run"
        )
        return self._storm.get(f"runs/{run}")

    def _run(self, action, fate, delay):
        run = super()._run(action, fate, delay)
        self._wait_for_batch(*BATCH_ENDED)
        return run

    def _change(self, action):
        if action == "destroy":
            return {"action": "destroy", "root": self._id}
        resource = self._storm.get(self._path)
        settings = resource["draft"] or resource
        variables = settings["variables"] | {"attempt": str(self._attempts)}
        entry = {"name": self._name, "template": self._template, "description": resource["description"]}
        return {"action": "apply", "resources": [entry | {"variables": variables}]}

    def _wait_for_batch(self, *statuses):
        def look():
            found = self._storm.get(self._batch)
            return found["status"] in statuses and found

        return patiently(look, f"{self._batch} of {self._id} to go on")

    def _kill_forecast(self, batch, delay):
        def look():
            pid = forecast_runner_pid(self._storm.platform, batch, self._id)
            return (pid or self._storm.get(self._batch)["status"] != "running") and [pid]

        if pid := patiently(look, f"the forecast of {self._id}", 0.05)[0]:
            time.sleep(delay / 3)
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                self._storm.struck["runner killed while forecasting"] += 1
                self._kills += 1
