"""Replies as models, also when a newer server sent them."""

from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import httpx2
from pydantic import BaseModel, TypeAdapter, ValidationError

from groundplan.client.errors import GroundplanError
from groundplan.domain.base.model import Json
from groundplan.wire.common import Problem

M = TypeVar("M", bound=BaseModel)


def read_reply(model: type[M], reply: httpx2.Response) -> M:
    try:
        content = reply.json()
        try:
            return model.model_validate(content)
        except ValidationError:
            return _grown_model(model, content)
    except ValueError:
        raise GroundplanError(
            f"The reply from {reply.url.host} (HTTP {reply.status_code}) is not what Groundplan sends. "
            "Check the platform's address, or upgrade this client.",
            "bad_reply",
            reply.status_code,
        ) from None


def read_problem(reply: httpx2.Response) -> GroundplanError:
    try:
        problem = read_reply(Problem, reply)
    except GroundplanError as unreadable:
        # API Gateway refuses some requests by itself, in its own format.
        status = reply.status_code
        if status == 413:
            return GroundplanError("The request is too large.", "too_large", status)
        if status == 429 or status >= 500:
            detail = f"The platform is busy or down (HTTP {status}). Try again in a moment."
            return GroundplanError(detail, "unavailable", status)
        return unreadable
    return GroundplanError(problem.detail, problem.code, reply.status_code, problem.errors)


def _grown_model(model: type[M], content: Json) -> M:
    """Validates as pydantic would, but keeps an unknown word of an enumeration and drops an unknown field."""
    if not isinstance(content, dict):
        raise ValueError("not an object")
    values = {}
    for name, field in model.model_fields.items():
        if (key := field.alias or name) in content:
            values[name] = _grown(field.annotation, content[key])
        elif field.is_required():
            raise ValueError(f"{key} is missing")
    return model.model_construct(**values)


def _grown(annotation: Any, value: Json) -> Json:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Literal and isinstance(value, str):
        return value
    if origin is list and isinstance(value, list):
        return [_grown(inner[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _grown(inner[1], item) for key, item in value.items()}
    if origin in (Union, UnionType) and inner[1:] == (NoneType,) and value is not None:
        return _grown(inner[0], value)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return _grown_model(annotation, value)
    return _adapter(annotation).validate_python(value)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
