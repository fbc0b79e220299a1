"""Reading a request's JSON, within the stated limits."""

import base64
import json
import math
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, TooLarge


def text_of(event: dict[str, Any], most_bytes: int) -> str:
    body = event.get("body") or ""
    data = base64.b64decode(body) if event.get("isBase64Encoded") else body.encode(errors="surrogatepass")
    if len(data) > most_bytes:
        raise TooLarge(f"The body has {len(data):,} bytes, and may have {most_bytes:,}.")
    return decoded(data)


def decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid.field("body", "It is not UTF-8.") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number


def _fields(kind: Any, value: Any) -> int:
    """How many fields and items validation would look at. It does not look into a variable's value."""
    origin = get_origin(kind)
    inside = get_args(kind)
    if not isinstance(value, dict | list):
        return 0
    if origin in (Annotated, Union, UnionType):
        return max(_fields(each, value) for each in inside)
    if origin in (list, dict) and inside[-1] is not Any:
        if len(value) > limits.BODY_FIELDS:
            return len(value)
        items = value.values() if isinstance(value, dict) else value
        return len(value) + sum(_fields(inside[-1], item) for item in items)
    if isinstance(kind, type) and issubclass(kind, BaseModel) and isinstance(value, dict):
        known = kind.model_fields.items()
        return len(value) + sum(_fields(field.annotation, value.get(name)) for name, field in known)
    return 0


def check_json(text: str, model: Any, most_fields: int = limits.BODY_FIELDS) -> None:
    too_deep = Invalid.field("body", f"It is nested more than {limits.NESTING} levels deep.")
    try:
        value = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        raise Invalid.field(
            "body", f"It is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from None
    except ValueError:
        raise Invalid.field(
            "body", "It holds a number that is not finite, or has thousands of digits."
        ) from None
    if not isinstance(value, dict):
        raise Invalid.field("body", "It must be a JSON object.")
    level: list[Any] = [value]
    # A variable's value starts up to three levels down.
    for _ in range(limits.NESTING + 3):
        inside = (item for node in level for item in (node.values() if isinstance(node, dict) else node))
        level = [item for item in inside if isinstance(item, dict | list)]
    if level:
        raise too_deep
    # Validation reports every bad item, at a thousand times the item's size.
    if _fields(model, value) > most_fields:
        raise TooLarge(f"The body has more than {most_fields:,} fields and items.")
    if "\\u" in text:
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise Invalid.field("body", "It holds half of a surrogate pair, which is not text.") from None
