"""How a tool is declared, called and audited."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_jsonable_python

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json
from groundplan.domain.identity.principals import Caller
from groundplan.services import paths
from groundplan.services.events import tool_calls
from groundplan.services.platform import platform
from groundplan_functions.api import problems

F = TypeVar("F", bound=Callable[..., dict[str, Json]])
# `adds` makes something new, and `changes` can lead to the destruction of objects.
Effect = Literal["reads", "adds", "changes"]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Place = Annotated[
    str, Field(min_length=1, max_length=limits.PATH, description="An id, or a path such as /retail/staging.")
]
Cursor = Annotated[str | None, Field(max_length=2000, description="The `next` of the last reply.")]

REPLY_CHARACTERS = 30_000
# The longest text, and the most items of a list or a map, tried in turn until a reply is short enough.
_CUTS = ((10_000, 300), (1000, 300), (200, 100), (100, 25), (100, 10), (50, 3))


@dataclass(frozen=True)
class Tool:
    function: Callable[..., dict[str, Json]]
    effect: Effect

    @property
    def _arguments(self) -> type[BaseModel]:
        model: type[BaseModel] = self.function.__annotations__["asked"]
        return model

    @property
    def listed(self) -> dict[str, Json]:
        name = self.function.__name__
        return {
            "name": name,
            "title": name.replace("_", " ").capitalize(),
            "description": " ".join((inspect.getdoc(self.function) or "").split()),
            "inputSchema": self._arguments.model_json_schema(),
            "annotations": {
                "readOnlyHint": self.effect == "reads",
                "destructiveHint": self.effect == "changes",
                "idempotentHint": self.effect == "reads",
                # A plan reaches the cloud.
                "openWorldHint": self.effect != "reads",
            },
        }

    def call(self, caller: Caller, arguments: dict[str, Json]) -> dict[str, Json]:
        """A refusal is a result, so that the agent reads it and can correct its call."""
        try:
            with tool_calls.audited(platform(), caller, self.function.__name__):
                reply, is_error = self._attempt(caller, arguments), False
        except Exception as error:
            reply, is_error = problems.problem(error).model_dump(include={"code", "detail", "errors"}), True
        return {"content": [{"type": "text", "text": short_text(reply)}], "isError": is_error}

    def _attempt(self, caller: Caller, arguments: dict[str, Json]) -> dict[str, Json]:
        try:
            return self.function(caller, self._arguments.model_validate(arguments))
        except ValidationError as error:
            raise problems.invalid(error.errors()) from None


class Tools:
    """A function's docstring describes the tool to the agent, and its parameter `asked` the arguments."""

    def __init__(self) -> None:
        self.all: dict[str, Tool] = {}

    def __call__(self, effect: Effect) -> Callable[[F], F]:
        def register(function: F) -> F:
            self.all[function.__name__] = Tool(function, effect)
            return function

        return register


def resource_id(caller: Caller, place: str) -> str:
    return paths.id_of(platform(), caller, "resource", place)


def link(path: str) -> str:
    return f"{platform().deployment.public_url}/{path}"


def picked(view: BaseModel, names: str) -> dict[str, Any]:
    """These fields of it, without those that are empty."""
    values = view.model_dump(mode="json", include=set(names.split()), exclude_none=True)
    return {name: values[name] for name in names.split() if values.get(name) not in (None, "", [], {})}


def short_text(reply: dict[str, Json]) -> str:
    """JSON that says where it was cut."""
    whole = to_jsonable_python(reply)
    for longest, most in _CUTS:
        kept = {name: each if name == "next" else _cut(each, longest, most) for name, each in whole.items()}
        if len(text := json.dumps(kept, separators=(",", ":"), ensure_ascii=False)) <= REPLY_CHARACTERS:
            return text
    return json.dumps({"cut": text[: REPLY_CHARACTERS // 3]})


def _cut(value: Json, longest: int, most: int) -> Json:
    if isinstance(value, str) and len(value) > longest:
        return f"{value[:longest]}… ({len(value) - longest} more characters)"
    if isinstance(value, list):
        return [_cut(each, longest, most) for each in value[:most]] + [f"… ({len(value) - most} more)"] * (
            len(value) > most
        )
    if isinstance(value, dict):
        kept = {name: _cut(each, longest, most) for name, each in list(value.items())[:most]}
        return kept | ({"…": f"{len(value) - most} more"} if len(value) > most else {})
    return value
