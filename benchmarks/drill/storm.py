"""A platform under faults, and a way to talk to it all the same."""

import json
import signal
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx2
import psutil
from botocore.exceptions import BotoCoreError, ClientError

from support.failures import inject, runners, sweep

FAULTS = [
    {"kind": "throttle", "rate": 0.01},
    {"kind": "lost_reply", "rate": 0.01},
    {"kind": "transaction_conflict", "rate": 0.05},
    {"kind": "unprocessed_keys", "rate": 0.05},
    {"kind": "partial_put_events", "rate": 0.03},
    {"kind": "job_quota", "rate": 0.03},
    *({"kind": f"duplicate_{what}", "rate": 0.15} for what in ("step", "stream", "message", "event")),
]
OUTAGE = (httpx2.TransportError, BotoCoreError, ClientError)
PATIENCE_SECONDS = 300
SWEEP_SECONDS = 10


class GaveUp(Exception):
    pass


def patiently(look, what, pause=0.2):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < give_up:
        with suppress(*OUTAGE):
            if found := look():
                return found
        time.sleep(pause)
    raise GaveUp(f"waited in vain for {what}")


class Storm:
    def __init__(self, platform, seed):
        self.platform, self._seed = platform, seed
        self.struck, self.published = Counter(), []
        self._http = httpx2.Client(timeout=120, trust_env=False)
        self._restarting, self._over = threading.Lock(), threading.Event()
        self._queue = self._listen_to_the_bus()
        self._threads = [
            threading.Thread(target=self._repeat, args=each, daemon=True)
            for each in ((self._receive, 0.5), (lambda: sweep(platform), SWEEP_SECONDS))
        ]

    def begin(self):
        inject(self.platform, *FAULTS, seed=self._seed)
        for thread in self._threads:
            thread.start()

    def calm(self):
        self.struck.update(inject(self.platform))

    def end(self):
        self._over.set()
        for thread in self._threads:
            thread.join()

    def kill_platform(self, runners_too):
        with self._restarting:
            self.calm()
            at_work = runners(self.platform)
            self.platform.stop(signal.SIGKILL)
            self.struck["platform killed"] += 1
            if runners_too:
                # They work on unheard for a moment, which is the worst case.
                time.sleep(0.7)
                for runner in at_work:
                    with suppress(psutil.NoSuchProcess):
                        runner.kill()
                        self.struck["runner killed with the platform"] += 1
            self.platform.start()
            inject(self.platform, *FAULTS, seed=self._seed + self.struck["platform killed"])

    def send(self, method, path, body=None, key=None, **query):
        """The first answer that is no outage. A write may have taken effect in an earlier attempt."""

        def attempt():
            headers = {"Authorization": f"Bearer {self.platform.token}"}
            headers |= {"Idempotency-Key": key} if key else {}
            url = f"{self.platform.url}/v1/{path}"
            reply = self._http.request(method, url, json=body, headers=headers, params=query or None)
            self.struck.update(["reply with status 500"] * (reply.status_code == 500))
            return reply.status_code < 500 and reply

        return patiently(attempt, f"{method} {path}")

    def get(self, path, **query):
        reply = self.send("GET", path, **query)
        if not reply.is_success:
            raise GaveUp(f"GET {path} gave {reply.text}")
        return reply.json()

    def _repeat(self, work, pause):
        while not self._over.wait(pause):
            with suppress(*OUTAGE):
                work()

    def _listen_to_the_bus(self):
        sqs, events = self.platform.aws("sqs"), self.platform.aws("events")
        url = sqs.create_queue(QueueName="drill")["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        bus = {"EventBusName": self.platform.environment["GROUNDPLAN_BUS"]}
        events.put_rule(Name="drill", EventPattern=json.dumps({"source": ["groundplan"]}), **bus)
        events.put_targets(Rule="drill", Targets=[{"Id": "drill", "Arn": arn}], **bus)
        return url

    def _receive(self):
        sqs = self.platform.aws("sqs")
        while messages := sqs.receive_message(QueueUrl=self._queue, MaxNumberOfMessages=10).get("Messages"):
            for event in (json.loads(message["Body"])["detail"] for message in messages):
                if resource := event["data"].get("resource"):
                    self.published.append((resource, event["data"]["sequence"], event["id"]))
            receipts = [
                {"Id": str(n), "ReceiptHandle": each["ReceiptHandle"]} for n, each in enumerate(messages)
            ]
            sqs.delete_message_batch(QueueUrl=self._queue, Entries=receipts)
