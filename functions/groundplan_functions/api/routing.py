"""How a route is declared.

A module or package under `routes/` is named for the first segment of its paths and is imported when that
segment is first asked for, so a cold start pays only for the routes it serves.
"""

import inspect
import pkgutil
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Annotated, Any, Literal, TypeVar

from aws_lambda_powertools.event_handler.openapi.params import Query

from groundplan.domain.base import limits
from groundplan.domain.identity.principals import Caller
from groundplan_functions.api import routes as routes_package

F = TypeVar("F", bound=Callable[..., Any])

Limit = Annotated[int, Query(ge=1, le=limits.PAGE)]
Cursor = Annotated[str | None, Query(max_length=2000, description="The `next` of the last page.")]
Text = Annotated[str | None, Query(max_length=300)]
Place = Annotated[str | None, Query(max_length=limits.PATH)]

# `open` needs no token. A `ci` route checks an identity token itself, and a `runner` route, which is no part
# of the public API, a job's token. A `tofu` route is for principals, and also takes Basic authentication.
Audience = Literal["principal", "tofu", "open", "ci", "runner"]


@dataclass
class Exchange:
    """The request being answered."""

    event: dict[str, Any]
    headers: dict[str, str]
    token: str
    caller: Caller | None = None
    # The `WWW-Authenticate` of a 401.
    challenge: str = "Bearer"
    reply_headers: dict[str, str] = field(default_factory=dict)


exchange: ContextVar[Exchange] = ContextVar("exchange")


def caller() -> Caller:
    found = exchange.get().caller
    assert found is not None, "Only a route for principals has a caller."
    return found


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    function: Callable[..., Any]
    status: int
    audience: Audience
    # Its reply holds a secret, and is never stored for a replay.
    secret: bool
    # For a function that returns text instead of a model.
    content_type: str

    @property
    def body(self) -> Any:
        return self.function.__annotations__.get("body")

    @property
    def query_parameters(self) -> list[str]:
        names = inspect.signature(self.function).parameters
        return [name for name in names if name != "body" and f"<{name}>" not in self.path]

    @property
    def reply(self) -> Any:
        return inspect.signature(self.function).return_annotation


class Routes:
    """A function's docstring is its summary, and Powertools validates and documents its annotations."""

    def __init__(self, audience: Audience = "principal") -> None:
        self.all: list[Route] = []
        self._audience = audience

    def route(
        self,
        method: str,
        path: str,
        status: int = 200,
        secret: bool = False,
        content_type: str = "application/json",
        audience: Audience | None = None,
    ) -> Callable[[F], F]:
        def register(function: F) -> F:
            self.all.append(
                Route(method, path, function, status, audience or self._audience, secret, content_type)
            )
            return function

        return register

    def get(self, path: str, content_type: str = "application/json") -> Callable[[F], F]:
        return self.route("GET", path, content_type=content_type)

    def post(self, path: str, status: int = 200, secret: bool = False) -> Callable[[F], F]:
        return self.route("POST", path, status, secret)

    def patch(self, path: str) -> Callable[[F], F]:
        return self.route("PATCH", path)

    def delete(self, path: str, status: int = 204) -> Callable[[F], F]:
        return self.route("DELETE", path, status)


SEGMENTS = sorted(module.name for module in pkgutil.iter_modules(routes_package.__path__))


def segment_of(path: str) -> str | None:
    name = path.removeprefix("/v1/").split("/")[0].split(".")[0].replace("-", "_")
    return name if name in SEGMENTS else None


@cache
def modules_of(segment: str) -> list[str]:
    """A package's `core` comes first, so that the commonest requests import no other module of it."""
    found = import_module(f"{routes_package.__name__}.{segment}")
    inside = (each.name for each in pkgutil.iter_modules(getattr(found, "__path__", [])))
    names = sorted(inside, key=lambda name: name != "core")
    return [f"{found.__name__}.{name}" for name in names] or [found.__name__]


def routes_in(module: str) -> list[Route]:
    found: Routes = import_module(module).routes
    return found.all


def routes_of(segment: str) -> Iterator[Route]:
    for module in sorted(modules_of(segment)):
        yield from routes_in(module)
