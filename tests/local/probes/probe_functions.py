"""Handlers that take the place of the real ones. They note each event, and do what the event asks."""

import json
import os
import secrets
import threading
from pathlib import Path

import boto3
from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from botocore.config import Config
from botocore.exceptions import ClientError

NOTES = Path(os.environ["PROBE_NOTES"])
app, router = APIGatewayHttpResolver(), APIGatewayHttpRouter()
logger, metrics = Logger(service="probe"), Metrics(namespace="Probe")
meeting, workers = threading.Barrier(8), threading.Barrier(5)
clients = {}


def note(name, event):
    with NOTES.open("a") as notes:
        notes.write(json.dumps({"from": name, "event": event}) + "\n")


def is_blocked(name):
    return NOTES.with_name(f"block-{name}").exists()


@router.get("/v1/meet/<name>")
def meet(name):
    """Returns only when eight requests are being served at once."""
    router.append_context(name=name)
    logger.append_keys(visitor=name)
    metrics.add_metric(f"visit-{name}", "Count", 1)
    meeting.wait(20)
    logger.info(f"met {name}")
    event, context = router.current_event, router.lambda_context
    return {"names": [event.headers["x-name"], app.context["name"]], "request": context.aws_request_id}


@router.post("/v1/aws")
def aws():
    """Makes the calls in the body from inside the function, each tried once unless retries are asked for."""
    results = []
    for service, operation, params, *retries in router.current_event.json_body:
        key = service, *retries
        if key not in clients:
            clients[key] = boto3.client(service, config=Config(retries={"max_attempts": sum(retries)}))
        try:
            result = getattr(clients[key], operation)(**params)
        except ClientError as error:
            result = error.response
        if "Body" in result:
            result["Body"] = result["Body"].read().decode()
        results.append(result)
    return json.loads(json.dumps(results, default=repr))


@router.get("/v1/note")
def take_note():
    note("api", router.current_event.query_string_parameters)


app.include_router(router)


@metrics.log_metrics
def resolve(event, context):
    return app.resolve(event, context)


def api(event, context):
    if event["rawPath"] == "/v1/me":
        return {"statusCode": 401 if is_blocked(event["headers"]["authorization"].split()[1]) else 200}
    if event["rawPath"] == "/v1/reply":
        reply = json.loads(event["body"])
        return reply | {"body": reply["body"] * reply.pop("times", 1)}
    if event["rawPath"].startswith(("/v1/echo", "/v1/runner")):
        return event
    return resolve(event, context)


def bootstrap(event, _):
    note("bootstrap", event)
    return {"token": secrets.token_hex(8) if event["new_token"] else None, "created": event["new_token"]}


def publish(event, _):
    for record in event["Records"]:
        blocked = is_blocked(record["dynamodb"]["Keys"]["sk"]["S"])
        note("refused" if blocked else "publish", record)
        if blocked:
            return {"batchItemFailures": [{"itemIdentifier": record["dynamodb"]["SequenceNumber"]}]}
    return None


def react(event, _):
    if is_blocked(event["detail-type"]):
        note("refused", event)
        raise RuntimeError("blocked")
    note("react", event)


def sweep(event, _):
    note("sweep", event)


def work(event, _):
    (record,) = event["Records"]
    note("work", record)
    if record["body"].startswith("meet"):
        workers.wait(20)
        note("met", record)
    failed = record["body"].startswith("fail")
    return {"batchItemFailures": [{"itemIdentifier": record["messageId"]}] if failed else []}


def steps(event, _):
    """An execution whose id starts with `approval` waits for a token once, and then ends."""
    note("steps", event)
    if event["step"] == "wait":
        if "eager" in event["id"]:
            boto3.client("stepfunctions").send_task_success(taskToken=event["token"], output="{}")
        return None
    if is_blocked(event["id"]):
        raise RuntimeError("blocked")
    following = event["id"].partition("-")[0] if event["turn"] == 0 else "end"
    return {"id": event["id"], "turn": event["turn"] + 1, "next": following, "mark": "m"}
