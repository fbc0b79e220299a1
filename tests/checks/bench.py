"""Runs checks as a plan's job does, in this process and with no plan."""

import json
import shlex
import uuid
from types import SimpleNamespace

from groundplan.wire import jobs
from groundplan_runner.api import Api
from groundplan_runner.checks import run_checks
from groundplan_runner.context import JobContext
from runner.stand_in import Platform

PLAN = {"format_version": "1.2", "resource_changes": []}


class Bench(Platform):
    def __init__(self, folder):
        super().__init__(SimpleNamespace(url="http://127.0.0.1:1"), folder)
        self.secrets = []
        self.module("# The module.\n")

    def run(self, *checks, **fields):
        self.last = jobs.PlanTask(id=str(uuid.uuid4()), checks=checks, **self.shared | fields)
        folder = self.folder / self.last.id
        folder.mkdir()
        job = JobContext(Api(self.url), self.last.id, folder)
        for secret in self.secrets:
            job.mask(secret)
        try:
            return run_checks(self.last, job, PLAN)
        finally:
            job.heartbeats.close()
            self.late_uploads = job.late_uploads


def check(script, **fields):
    defaults = {"name": "it", "command": ["sh", "-c", script], "enforce": True, "seconds": 120}
    return jobs.CheckSpec(**defaults | fields)


def report(*results, **run):
    return {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "it"}}, "results": results, **run}]}


def result(level="error", uri="main.tf", line=3, text="It is wrong.", **more):
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    described = {"message": {"text": text}, "locations": [{"physicalLocation": place}]}
    return {"ruleId": "R1", "level": level, **described, **more}


def printing(document):
    return f"printf %s {shlex.quote(json.dumps(document))}"
