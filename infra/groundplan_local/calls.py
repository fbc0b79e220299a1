"""Records the permissions that each function uses, so that a test can check them against its role."""

import base64
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit
from xml.etree import ElementTree

from groundplan_local.protocol import ACCOUNT, REGION, Call, Json, arn
from groundplan_local.services.sessions import Session

Permission = tuple[str, str]

# DynamoDB authorizes a transaction by its parts.
_PARTS = {
    "Put": "PutItem",
    "Update": "UpdateItem",
    "Delete": "DeleteItem",
    "Get": "GetItem",
    "ConditionCheck": "ConditionCheckItem",
}
_ON_BUCKET = {
    "versions": "ListBucketVersions",
    "versioning": "GetBucketVersioning",
    "location": "GetBucketLocation",
    "encryption": "GetEncryptionConfiguration",
    "uploads": "ListBucketMultipartUploads",
}


class CallRecord:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._seen = set(path.read_text().splitlines()) if path.exists() else set()

    def add(self, call: Call, function: str | None, session: Session | None) -> None:
        details: Json = {"role": session.role, "policy": session.policy} if session else {}
        if context := condition_keys(call):
            details["context"] = context
        if call.service == "sts" and (policy := _form(call).get("Policy")):
            details["new_session_policy"] = policy
        for action, resource in set(permissions(call)):
            line = json.dumps({"function": function, "action": action, "resource": resource, **details})
            with self._lock:
                if line not in self._seen:
                    self._seen.add(line)
                    with self._path.open("a") as file:
                        file.write(f"{line}\n")


def condition_keys(call: Call) -> dict[str, str]:
    """What the request itself tells a policy's conditions."""
    keys: dict[str, str | None] = {}
    match call.service:
        case "sts":
            keys = {f"sts:{name}": _form(call).get(name) for name in ("ExternalId", "RoleSessionName")}
        case "s3":
            query = dict(parse_qsl(urlsplit(call.url).query, keep_blank_values=True))
            keys = {"s3:prefix": query.get("prefix")}
        case "ses" if call.method == "POST":
            keys = {"ses:FromAddress": _sender(call)}
        case "ecs":
            keys = {"ecs:cluster": _named("ecs", "cluster/", call.params.get("cluster", "default"))}
    return {name: value for name, value in keys.items() if value is not None}


def _form(call: Call) -> dict[str, str]:
    return dict(parse_qsl(call.body.decode()))


def _sender(call: Call) -> str:
    return str(call.params.get("FromEmailAddress", "*")).rpartition("<")[2].rstrip(">")


def permissions(call: Call) -> Iterator[Permission]:
    path = unquote(urlsplit(call.url).path)
    match call.service:
        case "s3":
            yield from _s3(call, path)
        case "sts":
            form = _form(call)
            yield f"sts:{form['Action']}", form.get("RoleArn", "*")
            if any(name.startswith("Tags.") for name in form):
                yield "sts:TagSession", form["RoleArn"]
        case "lambda":
            yield "lambda:InvokeFunction", arn("lambda", f"function:{path.split('/')[-2].rpartition(':')[2]}")
        case "ses" if path.endswith("/account"):
            yield "ses:GetAccount", "*"
        case "ses" if call.method == "GET":
            yield "ses:GetEmailIdentity", arn("ses", f"identity/{path.rpartition('/')[2]}")
        case "ses":
            yield (
                "ses:SendRawEmail" if "Raw" in call.params["Content"] else "ses:SendEmail",
                arn("ses", f"identity/{_sender(call)}"),
            )
        case "dynamodb":
            yield from _dynamodb(call)
        case _ if call.operation:
            action = call.operation.removesuffix("Batch") if call.service == "sqs" else call.operation
            for resource in _resources(call.service, call.params):
                yield f"{call.service}:{action}", resource
        case _:
            yield f"{call.service}:{call.method} {path}", "*"


def _dynamodb(call: Call) -> Iterator[Permission]:
    request = call.params
    if "TransactItems" in request:
        uses = [
            (_PARTS[part], each["TableName"])
            for item in request["TransactItems"]
            for part, each in item.items()
        ]
    else:
        uses = [
            (call.operation, name) for name in request.get("RequestItems") or [request.get("TableName", "*")]
        ]
    for action, table in uses:
        yield f"dynamodb:{action}", _named("dynamodb", "table/", table)


def _named(service: str, kind: str, name: str) -> str:
    return name if name.startswith("arn:") else arn(service, f"{kind}{name}")


def _resources(service: str, request: Json) -> list[str]:
    match service:
        case "sqs" if "QueueUrl" in request:
            return [arn("sqs", request["QueueUrl"].rpartition("/")[2])]
        case "events" if "Entries" in request:
            return [
                _named("events", "event-bus/", each.get("EventBusName", "default"))
                for each in request["Entries"]
            ]
        case "kms" if "KeyId" in request or "CiphertextBlob" in request:
            return [_named("kms", "key/", request.get("KeyId") or _key_of(request["CiphertextBlob"]))]
        case "states":
            return [request.get("executionArn") or request.get("stateMachineArn", "*")]
        case "codebuild":
            names = request.get("ids") or [request.get("projectName") or request.get("id", "*")]
            prefix = f"arn:aws:codebuild:{REGION}:{ACCOUNT}:build/"
            return [
                arn("codebuild", f"project/{name.removeprefix(prefix).partition(':')[0]}") for name in names
            ]
        case "ecs":
            return list(request.get("tasks") or [request.get("taskDefinition") or request.get("task", "*")])
    return ["*"]


def _key_of(ciphertext: str) -> str:
    return base64.b64decode(ciphertext)[:36].decode(errors="replace")  # moto's ciphertext starts with the id.


def _s3(call: Call, path: str) -> Iterator[Permission]:
    query = parse_qs(urlsplit(call.url).query, keep_blank_values=True)
    bucket, _, key = path.removeprefix("/").partition("/")
    version = "Version" if "versionId" in query else ""
    if not bucket:
        yield "s3:ListAllMyBuckets", "*"
    elif "delete" in query:
        for target in ElementTree.fromstring(call.body).iterfind("{*}Object"):
            version = "Version" if target.findtext("{*}VersionId") else ""
            yield f"s3:DeleteObject{version}", f"arn:aws:s3:::{bucket}/{target.findtext('{*}Key')}"
    elif not key:
        action = next((_ON_BUCKET[name] for name in query if name in _ON_BUCKET), "ListBucket")
        yield f"s3:{action}", f"arn:aws:s3:::{bucket}"
    elif "uploadId" in query and call.method == "DELETE":
        yield "s3:AbortMultipartUpload", f"arn:aws:s3:::{bucket}/{key}"
    else:
        verb = {"GET": "Get", "HEAD": "Get", "DELETE": "Delete"}.get(call.method, "Put")
        yield f"s3:{verb}Object{version}{'Tagging' * ('tagging' in query)}", f"arn:aws:s3:::{bucket}/{key}"
        if source := call.headers.get("x-amz-copy-source"):
            name, _, version = source.removeprefix("/").partition("?versionId=")
            yield f"s3:GetObject{'Version' * bool(version)}", f"arn:aws:s3:::{unquote(name)}"
