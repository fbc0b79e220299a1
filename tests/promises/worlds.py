"""The two platforms that a walk can take place on, and what it can see of them from outside the API."""

import time
from datetime import timedelta

from support.api import Api
from support.platform import eventually

_BUSY = ("queued", "planning", "applying")


class InMemory:
    """Jobs move only when the walk says so, which puts other operations between any two of their steps."""

    holds_jobs = True
    # How much later than a younger event an older one can be stored.
    event_delay = timedelta(0)
    fail_file = "/nonexistent"

    def __init__(self, memory):
        self.platform = memory

    def state_bucket(self):
        return self.platform.buckets.contents("state")

    def write_state(self, key, data):
        self.platform.buckets.put_object("state", key, data)

    def store_secret(self, name, value):
        """Gives its ARN."""
        arn = f"arn:aws:secretsmanager:us-east-1:123456789012:secret:{name}-AbCdEf"
        self.platform.secrets.values[arn] = value
        return arn

    def make_applies_fail(self, fail):
        self.platform.fail_applies = fail

    def is_idle(self):
        """No job has anything to do. One that waits for an approval counts as idle."""
        return all(job.is_waiting for job in self.platform.jobs)

    def applying(self):
        """The ids of the resources whose apply a runner has in hand."""
        return {job.task.resource for job in self.platform.jobs if job.task and job.task.kind == "apply"}

    def objects(self):
        return self.platform.objects

    def errors(self):
        return self.platform.errors

    def texts_at_rest(self):
        """What else must hold no secret: the table, and every mail."""
        items = (item["body"]["S"] for item in self.platform.table.items() if "body" in item)
        return [*items, *map(str, self.platform.mail.sent)]

    def once_at_rest(self, model, check):
        check()


class OnMoto:
    """A local platform with real OpenTofu and OPA. Its jobs run by themselves, so a walk waits for them."""

    holds_jobs = False
    event_delay = timedelta(seconds=30)

    def __init__(self, platform, fail_file):
        self.platform, self.fail_file = platform, fail_file
        self._admin = Api(platform)
        self._s3, self._bucket = platform.aws("s3"), platform.environment["GROUNDPLAN_STATE_BUCKET"]

    def state_bucket(self):
        keys = [each["Key"] for each in self._s3.list_objects_v2(Bucket=self._bucket).get("Contents", [])]
        return {key: self.platform.object("state", key) for key in keys}

    def write_state(self, key, data):
        self._s3.put_object(Bucket=self._bucket, Key=key, Body=data)

    def store_secret(self, name, value):
        return self.platform.cloud("secretsmanager").create_secret(Name=name, SecretString=value)["ARN"]

    def make_applies_fail(self, fail):
        if fail:
            self.fail_file.touch()
        else:
            self.fail_file.unlink(missing_ok=True)

    def is_idle(self):
        return True

    def applying(self):
        return set()

    def objects(self):
        """`terraform_data` exists nowhere but in a state."""
        return set()

    def errors(self):
        return []

    def texts_at_rest(self):
        mails = (path.read_text() for path in (self.platform.data / "outbox").glob("*"))
        return [*map(str, self.platform.items()), *mails]

    def once_at_rest(self, model, check):
        """Reactions to events come a moment later, so a promise that is not kept yet is checked again."""
        give_up = time.monotonic() + 120
        while True:
            eventually(lambda: not self._is_busy(model), "the runs to end or to wait", 600)
            try:
                return check()
            except NotKept:
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.5)

    def _is_busy(self, model):
        batches = (self._admin.get(f"batches/{id}") for id in model.batches)
        if any(batch["status"] in ("running", "cancelling") for batch in batches):
            return True
        runs = (
            run for id in model.resources for run in self._admin.get(f"resources/{id}/runs", limit=3)["items"]
        )
        return any(run["status"] in _BUSY for run in runs)


class NotKept(AssertionError):
    """What the platform shows or holds at this moment breaks a promise."""
