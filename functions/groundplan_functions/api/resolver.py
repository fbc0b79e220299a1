"""Puts routes into Powertools' resolver, which validates their arguments and documents them."""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from aws_lambda_powertools.event_handler.openapi.params import Path
from pydantic import BaseModel

from groundplan.domain.base.errors import NotFound
from groundplan_functions.api.routing import Route


class Unanswered(Exception):
    """Carries an exception past Powertools, which would answer some in a format of its own."""


def _endpoint(route: Route) -> Callable[..., Response[str]]:
    signature = inspect.signature(route.function)
    in_path = {name for name in signature.parameters if f"<{name}>" in route.path}

    def endpoint(**arguments: Any) -> Response[str]:
        decoded = {
            name: unquote(v) if name in in_path and isinstance(v, str) else v for name, v in arguments.items()
        }
        reply = route.function(**decoded)
        if isinstance(reply, BaseModel):
            return Response(route.status, body=reply.model_dump_json())
        return Response(route.status, body=reply or "")

    # Without a return type Powertools leaves the reply alone, instead of validating and encoding it again.
    parameters = [
        each.replace(annotation=Annotated[each.annotation, Path()]) if each.name in in_path else each
        for each in signature.parameters.values()
    ]
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    endpoint.__annotations__ = {each.name: each.annotation for each in parameters}
    endpoint.__name__ = route.function.__name__
    return endpoint


def _pass_on(error: Exception) -> Response[str]:
    raise Unanswered from error


def _no_route(error: Exception) -> Response[str]:
    raise Unanswered from NotFound("There is nothing at this URL.")


def resolver(
    routes: Iterable[Route], documentation: Callable[[Route], dict[str, Any]] = lambda route: {}
) -> APIGatewayHttpResolver:
    app = APIGatewayHttpResolver(enable_validation=True)
    app.exception_handler([Exception, RequestValidationError])(_pass_on)
    app.not_found(_no_route)
    for route in routes:
        app.route(route.path, route.method, status_code=route.status, **documentation(route))(
            _endpoint(route)
        )
    return app
