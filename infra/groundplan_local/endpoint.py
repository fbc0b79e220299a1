"""The two ways into the platform's account: HTTP for other processes, a direct call for the functions."""

import io
import json
import threading
import uuid
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import boto3
from botocore.awsrequest import AWSResponse
from botocore.client import BaseClient
from botocore.validate import validate_parameters
from pydantic import ValidationError
from werkzeug.datastructures import EnvironHeaders

from groundplan.adapters import aws
from groundplan.domain.base.loopback import is_loopback
from groundplan_local import invocation
from groundplan_local.account import Account
from groundplan_local.faults import FaultPlan
from groundplan_local.patches.bodies import LARGE, is_large_upload
from groundplan_local.protocol import Call, Json, Reply

FAULTS = "/_groundplan/faults"
USAGE = "/_groundplan/usage"
_ON_ITEMS = ("GetItem", "BatchGetItem", "Query", "UpdateItem", "DeleteItem", "TransactWriteItems")


def application(account: Account) -> WSGIApplication:
    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        headers = {name.lower(): value for name, value in EnvironHeaders(environ)}
        host = headers.get("host", "")
        call = Call(environ["REQUEST_METHOD"], f"http://{host}{environ['REQUEST_URI']}", headers, b"")
        if is_large_upload(call):
            call.upload = environ["wsgi.input"]
        else:
            call.body = environ["wsgi.input"].read()
        # The account checks no signatures, so a web page must not be able to use it.
        if not is_loopback(host.rpartition(":")[0]) or "origin" in headers:
            reply = Reply.of({"message": "This endpoint serves only programs on this machine."}, 403)
        elif environ["PATH_INFO"] == FAULTS:
            reply = _faults(account, call)
        elif environ["PATH_INFO"] == USAGE and account.meter:
            reply = Reply.of(account.meter.reading())
        else:
            reply = account.answer(call)
        if call.method != "HEAD" and not reply.download:
            reply.headers["content-length"] = str(len(reply.body))
        start_response(f"{reply.status} {HTTPStatus(reply.status).phrase}", list(reply.headers.items()))
        if reply.download:
            file: Iterable[bytes] = environ["wsgi.file_wrapper"](reply.download, LARGE)
            return file
        return [] if call.method == "HEAD" else [reply.body]

    return serve


def _faults(account: Account, call: Call) -> Reply:
    if call.method != "GET":
        try:
            account.faults.arrange(FaultPlan.model_validate_json(call.body or b"{}"))
        except ValidationError as error:
            return Reply.of({"message": str(error)}, 422)
    return Reply.of(account.faults.report())


class _Body(io.BytesIO):
    def stream(self, **_: object) -> Iterator[bytes]:
        yield self.getvalue()


def _response(url: str, reply: Reply) -> AWSResponse:
    body = reply.download or _Body(reply.body)
    return AWSResponse(url, reply.status, reply.headers, body)  # type: ignore[arg-type]


def connect_default_session(account: Account, url: str) -> None:
    """Clients of boto3's default session reach the account, and only the account, without a socket."""
    answered = threading.local()

    class Direct(BaseClient):
        """Most calls are DynamoDB's, whose JSON needs none of botocore's slow work but its checks."""

        def _make_api_call(self, operation: str, params: Json) -> Any:
            answered.reply = None
            if self.meta.endpoint_url == url and operation in _ON_ITEMS:
                if operation == "TransactWriteItems":
                    params = {"ClientRequestToken": str(uuid.uuid4()), **params}
                if shape := self.meta.service_model.operation_model(operation).input_shape:
                    validate_parameters(params, shape)
                # Errors and bytes take the usual way, with its retries and decoding.
                try:
                    call = Call.of("dynamodb", operation, params)
                except TypeError:
                    return super()._make_api_call(operation, params)  # type: ignore[misc]
                reply = account.answer(call)
                if reply.status == 200 and b'"B"' not in reply.body and b'"BS"' not in reply.body:
                    metadata = {"HTTPStatusCode": 200, "HTTPHeaders": reply.headers, "RetryAttempts": 0}
                    return json.loads(reply.body) | {"ResponseMetadata": metadata}
                answered.reply = reply
            return super()._make_api_call(operation, params)  # type: ignore[misc]

    def before_send(request: Any, **_: object) -> AWSResponse | None:
        if not request.url.startswith(f"{url}/"):
            return None
        reply, answered.reply = getattr(answered, "reply", None), None
        if reply is None:
            body = request.body.read() if hasattr(request.body, "read") else request.body or b""
            headers = {name.lower(): _text(value) for name, value in request.headers.items()}
            body = body.encode() if isinstance(body, str) else bytes(body)
            reply = account.answer(Call(request.method, request.url, headers, body))
        return _response(request.url, reply)

    def record_presigning(class_attributes: Json, **_: object) -> None:
        """Whoever uses a presigned URL acts with the permissions of the function that signed it."""
        presign = class_attributes["generate_presigned_url"]

        def recording(client: BaseClient, ClientMethod: str, *arguments: Any, **options: Any) -> str:
            signed: str = presign(client, ClientMethod, *arguments, **options)
            if account.calls and (caller := invocation.current.get()) and signed.startswith(f"{url}/"):
                operation = client.meta.method_to_api_mapping[ClientMethod]
                method = client.meta.service_model.operation_model(operation).http["method"]
                call = Call(method, signed, {}, b"")
                account.calls.add(call, caller.function, account.sessions.behind(call))
            return signed

        class_attributes["generate_presigned_url"] = recording

    aws.session.cache_clear()
    # moto makes clients of its own through boto3.
    boto3.setup_default_session(botocore_session=aws.session())
    events: Any = aws.session().get_component("event_emitter")
    events.register(
        "creating-client-class.dynamodb", lambda base_classes, **_: base_classes.insert(0, Direct)
    )
    events.register("before-send", before_send)
    events.register_last("creating-client-class", record_presigning)


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
