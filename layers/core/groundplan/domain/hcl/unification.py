"""The one type that OpenTofu picks for the members of a collection of `any`."""

from collections.abc import Iterable
from typing import Literal

from groundplan.domain.hcl.tree import (
    ANY,
    STRING,
    Collection,
    Object,
    Primitive,
    Tuple,
    Type,
    members,
    object_of,
)


def unify(candidates: Iterable[Type]) -> Type | None:
    """None when there is no such type. ANY leaves each member as it is."""
    types = list(dict.fromkeys(candidates))
    if len(types) <= 1:
        return types[0] if types else ANY
    known = [each for each in types if each != ANY]
    kinds = {each.kind for each in known}
    if kinds >= {"object", "tuple"}:
        return None
    if all(isinstance(each, Primitive) for each in known):
        found = STRING if STRING in known else known[0] if len(known) == 1 else None
    elif len(known) < len(types) and len(kinds) == 1:
        return ANY
    else:
        found = _unify_structures(known, kinds)
    return found or (ANY if len(known) < len(types) else None)


def _unify_structures(types: list[Type], kinds: Iterable[str]) -> Type | None:
    kind: Literal["list", "set", "map"]
    match sorted(kinds):
        case ["object"] | ["tuple"] if len({_shape(each) for each in types}) == 1:
            columns = [unify(column) for column in zip(*map(members, types), strict=True)]
            unified = [column for column in columns if column is not None]
            if len(unified) < len(columns):
                return None
            names = _shape(types[0])
            if isinstance(names, int):
                return Tuple(tuple(unified))
            return object_of(dict(zip(names, unified, strict=True)))
        case ["object"] | ["map"] | ["map", "object"]:
            kind = "map"
        case ["tuple"] | ["list"] | ["list", "tuple"] | ["list", "set"] | ["list", "set", "tuple"]:
            kind = "list"
        case ["set"] | ["set", "tuple"]:
            kind = "set"
        case _:
            return None
    element = unify(member for each in types for member in members(each))
    if element is None or (element == ANY and not all(_fits_any(each) for each in types)):
        return None
    return Collection(kind, element)


def _shape(of: Type) -> int | tuple[str, ...]:
    return (
        tuple(attribute.name for attribute in of.attributes) if isinstance(of, Object) else len(members(of))
    )


def _fits_any(of: Type) -> bool:
    return isinstance(of, Collection) or element_for_any(of) is not None


def element_for_any(of: Type) -> Type | None:
    """What `any` stands for when a value of this type becomes a list, a set or a map."""
    inside = members(of)
    element = unify(inside)
    if element == ANY and isinstance(of, Tuple) and any(member != ANY for member in inside):
        return None
    return element
