"""Ways to break a local platform, and to make it look at what is due."""

import json
import os
import signal
from contextlib import suppress
from importlib.resources import files

import psutil

from groundplan.adapters.store import items
from groundplan.domain.events.event import Event
from support.platform import eventually, http_client

# A container that takes long to start: a runner waits before its claim for as long as a file exists.
SLOW_START = """
import os, time
hold = os.path.join(os.path.dirname(__file__), "hold")
def wait():
    while os.path.exists(hold):
        time.sleep(0.05)
os.register_at_fork(after_in_child=wait)
"""


def inject(platform, *faults, seed=0):
    """Replaces the faults, and gives how often each of the earlier ones struck."""
    with http_client(base_url=platform.aws_url) as http:
        struck = http.get("/_groundplan/faults").json()["struck"]
        http.put("/_groundplan/faults", json={"seed": seed, "faults": faults}).raise_for_status()
    return struck


def invoke(platform, module, event):
    """False if the function failed."""
    resources = json.loads((files("groundplan_local") / "stack.json").read_text())["Resources"]
    handlers = {each.get("Properties", {}).get("Handler", ""): name for name, each in resources.items()}
    name = next(name for handler, name in handlers.items() if handler.endswith(f".{module}.handler"))
    return "FunctionError" not in platform.aws("lambda").invoke(FunctionName=name, Payload=json.dumps(event))


def sweep(platform):
    """What the schedule does once a minute."""
    return invoke(platform, "events.sweep", {})


def sweep_until(platform, look, what="the sweep"):
    return eventually(lambda: sweep(platform) and look(), what)


def record(platform, kind, id):
    key = {"pk": {"S": f"{kind}#{id}"}, "sk": {"S": "-"}}
    item = platform.aws("dynamodb").get_item(TableName=platform.environment["GROUNDPLAN_TABLE"], Key=key)
    return json.loads(item["Item"]["body"]["S"])


def rewrite(platform, kind, id, **fields):
    """Changes a stored record, as the passing of time would."""
    platform.aws("dynamodb").update_item(
        TableName=platform.environment["GROUNDPLAN_TABLE"],
        Key={"pk": {"S": f"{kind}#{id}"}, "sk": {"S": "-"}},
        UpdateExpression="SET body = :body",
        ExpressionAttributeValues={":body": {"S": json.dumps(record(platform, kind, id) | fields)}},
    )


SPOILS = {
    "newer": {"format": {"N": "999"}},
    "damaged": {"body": {"S": '{"cut off'}},
    "incomplete": {"body": {"S": "{}"}},
}


def spoil(platform, kind, id, how):
    """Makes a stored record unreadable."""
    table, dynamodb = platform.environment["GROUNDPLAN_TABLE"], platform.aws("dynamodb")
    item = dynamodb.get_item(TableName=table, Key=items.record_key(kind, id))["Item"]
    dynamodb.put_item(TableName=table, Item=item | SPOILS[how])


def plant_event(platform, how, **fields):
    """Puts an event that cannot be read on the stream. Gives its id, and a function that mends it."""
    table, dynamodb = platform.environment["GROUNDPLAN_TABLE"], platform.aws("dynamodb")
    event = Event(type="groundplan.draft.discarded", actor="admin", subject="settings", **fields)
    item, stored = items.encode(event, None)
    dynamodb.put_item(TableName=table, Item=item | SPOILS[how])
    for key in stored.entries:
        dynamodb.put_item(TableName=table, Item={**items.key(*key), "ref": {"S": event.id}})
    return event.id, lambda: dynamodb.put_item(TableName=table, Item=item)


def runner_pid(platform, run):
    """None unless the platform has a runner at work for that run."""
    return _pid_of(platform, record(platform, "run", run["id"])["job"])


def forecast_runner_pid(platform, batch, resource):
    with suppress(KeyError):
        return _pid_of(platform, record(platform, "forecast", f"{batch}.{resource}")["job"])
    return None


def _pid_of(platform, job):
    """A runner's file is named for the first job that it had."""
    with suppress(FileNotFoundError, KeyError):
        wanted = record(platform, "job", job)
        if not wanted.get("runner_since"):
            return int((platform.data / "jobs" / f"{job}.pid").read_text())
        for file in (platform.data / "jobs").glob("*.pid"):
            if record(platform, "job", file.stem)["compute_id"] == wanted["compute_id"]:
                return int(file.read_text())
    return None


def runners(platform):
    found = []
    for file in (platform.data / "jobs").glob("*.pid"):
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            found.append(psutil.Process(int(file.read_text())))
    return found


def kill_runner(platform, run):
    os.kill(eventually(lambda: runner_pid(platform, run), "the runner"), signal.SIGKILL)
