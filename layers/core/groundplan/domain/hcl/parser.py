"""Reads a type constraint."""

from functools import lru_cache
from typing import Literal

from groundplan.domain.base import limits
from groundplan.domain.hcl.literals import Evaluate, Reader
from groundplan.domain.hcl.tree import ANY, BOOL, NUMBER, STRING, Attribute, Collection, Object, Tuple, Type

_PRIMITIVES = {str(primitive): primitive for primitive in (STRING, NUMBER, BOOL, ANY)}
_COLLECTIONS: dict[str, Literal["list", "set", "map"]] = {"list": "list", "set": "set", "map": "map"}


@lru_cache(maxsize=1024)
def parse_type(text: str, evaluate: Evaluate | None = None) -> Type:
    """Raises HclError. A default that is not a literal needs `evaluate`; `str()` writes it as a literal."""
    reader = Reader(text, evaluate)
    found = _type(reader, 0)
    reader.end()
    return found


def _type(reader: Reader, depth: int) -> Type:
    if depth > limits.NESTING:
        reader.fail(f"This type is nested more than {limits.NESTING} levels deep.")
    found: Type
    if reader.take("("):
        found = _type(reader, depth + 1)
        reader.expect(")")
        return found
    word = reader.name()
    if word in _PRIMITIVES:
        return _PRIMITIVES[word]
    if word in ("list", "map") and depth == 0 and not reader.peek():
        return Collection(_COLLECTIONS[word], ANY)
    if word not in (*_COLLECTIONS, "tuple", "object"):
        reader.fail("Expected string, number, bool, any, list(), set(), map(), tuple() or object().")
    reader.expect("(")
    if word == "tuple":
        found = Tuple(tuple(_type(reader, depth + 1) for _ in reader.items("[")))
    elif word == "object":
        attributes = [_attribute(reader, depth + 1) for _ in reader.items("{")]
        found = Object(tuple({attribute.name: attribute for attribute in attributes}.values()))
    else:
        found = Collection(_COLLECTIONS[word], _type(reader, depth + 1))
    _close_call(reader)
    return found


def _attribute(reader: Reader, depth: int) -> Attribute:
    name = reader.name() or reader.fail("Expected the name of an attribute.")
    if not reader.take(":"):
        reader.expect("=")
    start = reader.at
    if reader.name() != "optional":
        reader.at = start
        return Attribute(name, _type(reader, depth))
    reader.expect("(")
    inner = _type(reader, depth)
    default = reader.value() if reader.take(",") and reader.peek() != ")" else None
    _close_call(reader)
    return Attribute(name, inner, optional=True, default=default)


def _close_call(reader: Reader) -> None:
    reader.take(",")
    reader.expect(")")
