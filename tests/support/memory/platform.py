"""Stands in for boto3's clients, and invokes the Lambda handlers as their triggers would."""

import base64
import json
import logging
import os
from contextlib import ExitStack
from itertools import count
from types import SimpleNamespace
from unittest import mock
from urllib.parse import unquote

import httpx2

from groundplan.adapters import aws
from groundplan.domain.events.event import Event
from groundplan.services.platform import platform
from groundplan_functions.api import handler as api
from groundplan_functions.events import react, sweep, work
from groundplan_functions.observability import logger
from groundplan_functions.portal import handler as portal
from groundplan_functions.portal.routing import pages_at
from groundplan_functions.steps import bootstrap
from groundplan_functions.steps import handler as steps
from support.memory import services
from support.memory.buckets import PRESIGNED_URL, Buckets
from support.memory.runner import SimulatedJob
from support.memory.table import Table

_URL = "http://groundplan.invalid"
_ARN = "arn:aws:{}:us-east-1:123456789012:{}"
_DEPLOYMENT = {
    "table": "table",
    "state_bucket": "state",
    "artifact_bucket": "artifacts",
    "key_arn": _ARN.format("kms", "key/memory"),
    "bus": "bus",
    "machine_arn": _ARN.format("states", "stateMachine:runs"),
    "task_queue_url": "tasks",
    "dead_letters_url": "dead-letters",
    "api_url": _URL,
    "public_url": _URL,
    "build_project": "runner",
    "runner_role_arn": "arn:aws:iam::123456789012:role/groundplan/runner",
    "state_role_arn": "arn:aws:iam::123456789012:role/groundplan/state",
    "role_path": "/groundplan/",
    "mail_from": "groundplan@example.com",
    "cloud_url": "http://cloud.invalid",
    "local": "true",
    "linger_seconds": 0,
}
_CONTEXT = SimpleNamespace(get_remaining_time_in_millis=lambda: 30_000)
_MOST_INVOCATIONS = 100_000


def _request_event(method, path, headers, body, query):
    return {
        "version": "2.0",
        "rawPath": unquote(path),
        "rawQueryString": query,
        "headers": headers,
        "requestContext": {"http": {"method": method}, "stage": "$default"},
        "body": body,
    }


class MemoryPlatform:
    """A context manager, of which one can be open at a time. Keywords replace fields of `Deployment`."""

    url = _URL

    def __init__(self, **deployment):
        self._deployment = _DEPLOYMENT | deployment
        # By size, what the toy module's disk costs a month. Without any, plans have no cost.
        self.disk_prices = {}
        self.table = Table()
        self.buckets = Buckets()
        self.queue = services.Queue()
        self.mail = services.Mail()
        self.secrets = services.Secrets()
        self.executions = services.Executions()
        self._builds = services.Builds(lambda id, variables: SimulatedJob(self, id, variables))
        self._task_tokens = map(str, count())
        # Jobs do nothing until the test calls their `step`, or `finish_jobs`.
        self.hold_jobs = False
        # The toy module's provisioner fails.
        self.fail_applies = False
        # The ids of the toy objects that exist.
        self.objects = set()
        # What the platform has logged as an error, such as a failure after a commit.
        self.errors = []

    def __enter__(self):
        self.roles = services.Roles()
        clients = {
            "codebuild": self._builds,
            "dynamodb": self.table,
            "kms": services.Keys(),
            "s3": self.buckets,
            "secretsmanager": self.secrets,
            "sesv2": self.mail,
            "sqs": self.queue,
            "stepfunctions": self.executions,
            "sts": self.roles,
        }
        environment = {f"GROUNDPLAN_{name.upper()}": str(value) for name, value in self._deployment.items()}
        with ExitStack() as held:
            held.enter_context(mock.patch.dict(os.environ, environment))
            held.enter_context(mock.patch.dict(aws._clients, clear=True))
            held.enter_context(
                mock.patch.object(
                    aws.session(), "create_client", lambda service, **settings: clients[service]
                )
            )
            self._collect_errors(held)
            platform.cache_clear()
            held.callback(platform.cache_clear)
            # What the use cases in `groundplan.services` take as their first argument.
            self.services = platform()
            self.token = bootstrap.handler({}, _CONTEXT)["token"]
            self._held = held.pop_all()
        return self

    def __exit__(self, *error):
        self._held.close()

    def _collect_errors(self, held):
        """Also keeps the line that is logged for each request out of a test's output."""

        def only_errors(record):
            if record.levelno >= logging.ERROR:
                self.errors.append(logging.Formatter().format(record))
            return record.levelno >= logging.ERROR

        for each in (logging.getLogger(logger.name), logging.getLogger("groundplan")):
            each.addFilter(only_errors)
            held.callback(each.removeFilter, only_errors)

    def http_client(self):
        """Reaches the API, the portal and presigned addresses, without a socket."""
        return httpx2.Client(transport=httpx2.MockTransport(self._answer), trust_env=False)

    def _answer(self, request):
        if str(request.url).startswith(PRESIGNED_URL):
            if request.method == "GET":
                return httpx2.Response(200, content=self.buckets.download(str(request.url)))
            self.buckets.upload(str(request.url), request.read())
            return httpx2.Response(200)
        path, _, query = request.url.raw_path.decode().partition("?")
        invoke = self._invoke_portal if pages_at(path) else self.invoke_api
        reply = invoke(request.method, path, dict(request.headers), request.read().decode(), query)
        self.settle()
        if not self.hold_jobs:
            self.finish_jobs()
        headers = [*reply["headers"].items(), *(("set-cookie", each) for each in reply.get("cookies") or [])]
        body = base64.b64decode(reply["body"]) if reply.get("isBase64Encoded") else reply["body"]
        return httpx2.Response(reply["statusCode"], headers=headers, content=body)

    def invoke_api(self, method, path, headers, body="", query=""):
        """The API function alone. What the request sets off waits for `settle`."""
        return api.handler(_request_event(method, path, headers, body, query), _CONTEXT)

    def _invoke_portal(self, method, path, headers, body, query):
        cookies = headers.get("cookie", "").split("; ")
        return portal.handler(
            {**_request_event(method, path, headers, body, query), "cookies": cookies}, _CONTEXT
        )

    @property
    def builds(self):
        """Every runner that has been started."""
        return list(self._builds.jobs.values())

    @property
    def jobs(self):
        """Those that have been started and have not exited, oldest first."""
        return [job for job in self.builds if job.status == "IN_PROGRESS"]

    def finish_jobs(self):
        """Until every job has exited or waits for an approval."""
        while any(job.step() for job in self.jobs):
            pass

    def settle(self):
        """Runs the workflow's steps, the reactions to events and the queued tasks, until none is left."""
        for _ in range(_MOST_INVOCATIONS):
            if self.executions.awake:
                self._take_turn(self.executions.awake.popleft())
            elif self.table.inserted:
                self._react(self.table.inserted.popleft())
            elif self.queue.due:
                record = {"body": self.queue.due.popleft(), "messageId": "task"}
                failed = work.handler({"Records": [record]}, _CONTEXT)["batchItemFailures"]
                assert not failed, self.errors[-1]
            else:
                return
        raise AssertionError("The platform never comes to rest.")

    def sweep(self):
        """Does now what happens once a minute, and delivers the delayed tasks."""
        self.queue.due.extend(self.queue.delayed)
        self.queue.delayed.clear()
        sweep.handler({}, _CONTEXT)
        self.settle()

    def report_stopped(self, build_id):
        """CodeBuild's event."""
        sweep.handler({"detail": {"build-id": build_id}}, _CONTEXT)
        self.settle()

    def _take_turn(self, name):
        turn = steps.handler({"step": "next", "execution": name, **self.executions.running[name]}, _CONTEXT)
        if turn["next"] == "end":
            del self.executions.running[name]
            return
        self.executions.running[name] = turn
        token = next(self._task_tokens)
        self.executions.waiting[token] = name
        steps.handler({"step": "wait", "token": token, **turn}, _CONTEXT)

    def _react(self, item):
        if item.get("kind") == {"S": Event.KIND}:
            event = json.loads(item["body"]["S"])
            react.handler({"detail-type": event["type"], "detail": {"id": event["id"]}}, _CONTEXT)
