"""Converts a value to a type by OpenTofu's rules, and notes each place where it cannot."""

import json
from decimal import Decimal
from typing import NamedTuple

from groundplan.domain.base.errors import did_you_mean
from groundplan.domain.base.model import Json
from groundplan.domain.hcl.literals import write_literal
from groundplan.domain.hcl.normal import Typed, typed
from groundplan.domain.hcl.numbers import read_number
from groundplan.domain.hcl.tree import (
    ANY,
    NUMBER,
    STRING,
    Collection,
    Object,
    Primitive,
    Tuple,
    Type,
    members,
    object_of,
)
from groundplan.domain.hcl.unification import element_for_any, unify

MOST_MISMATCHES = 200

_BOOLS = {"true": True, "1": True, "false": False, "0": False}
_NOUNS = {
    "string": "text",
    "number": "a number",
    "bool": "true or false",
    "list": "a list",
    "set": "a list",
    "tuple": "a list",
    "map": "a map",
    "object": "an object",
}
_MIXED = "All elements must have the same type."


class Mismatch(NamedTuple):
    # To be appended to the variable's name: empty for the whole value, or like `.users[0].name`.
    path: str
    message: str


class Conversion:
    def __init__(self, *, drop_unknown: bool, secret: bool = False) -> None:
        self.mismatches: list[Mismatch] = []
        self._drop_unknown = drop_unknown
        self._secret = secret
        self._refused = 0

    def cast(self, given: Typed, want: Type, path: str = "") -> Typed:
        if want == ANY:
            return given
        if given.value is None:
            return Typed(None, _settled(want, given.type))
        if isinstance(want, Primitive):
            return self._primitive(given, want, path)
        if not isinstance(given.value, dict if want.kind in ("map", "object") else list):
            return self._wrong_kind(given, want, path)
        if isinstance(want, Object):
            return self._object(given, want, path)
        if isinstance(want, Tuple):
            return self._tuple(given, want, path)
        return self._collection(given, want, path)

    def _primitive(self, given: Typed, want: Primitive, path: str) -> Typed:
        if given.type == want:
            return given
        if want == STRING and isinstance(given.type, Primitive):
            # A number that is too exact for a float is text already.
            return Typed(given.value if isinstance(given.value, str) else write_literal(given.value), want)
        if given.type != STRING:
            return self._wrong_kind(given, want, path)
        value = read_number(given.value) if want == NUMBER else _BOOLS.get(given.value)
        return self._refuse(path, f"Must be {_NOUNS[want.kind]}.") if value is None else Typed(value, want)

    def _object(self, given: Typed, want: Object, path: str) -> Typed:
        parts = _parts(given)
        found: dict[str, Typed] = {}
        for attribute in want.attributes:
            part, where = parts.get(attribute.name), f"{path}.{attribute.name}"
            if part is None and not attribute.optional:
                found[attribute.name] = self._refuse(where, "This attribute is required.")
            elif attribute.default is not None and (part is None or part.value is None):
                default = typed(attribute.default)
                found[attribute.name] = Conversion(drop_unknown=True).cast(default, attribute.type)
            else:
                found[attribute.name] = self.cast(part or Typed(None, ANY), attribute.type, where)
        for name in () if self._drop_unknown else parts:
            if name not in found and self._refused < MOST_MISMATCHES:
                hint = did_you_mean(name, found) or f" It has: {', '.join(found) or 'none'}."
                self._refuse(path + path_step(name, self._secret), f"The object has no such attribute.{hint}")
        types = object_of({name: part.type for name, part in found.items()})
        return Typed({name: part.value for name, part in found.items()}, types)

    def _tuple(self, given: Typed, want: Tuple, path: str) -> Typed:
        if len(given.value) != len(want.elements):
            return self._refuse(path, f"Must be a list of exactly {len(want.elements)}: {want}.")
        found = [self.cast(part, want.elements[at], f"{path}[{at}]") for at, part in _parts(given).items()]
        return Typed([part.value for part in found], Tuple(tuple(part.type for part in found)))

    def _collection(self, given: Typed, want: Collection, path: str) -> Typed:
        element = element_for_any(given.type) if want.element == ANY else want.element
        if element is None:
            return self._refuse(path, _MIXED)
        refused = self._refused
        parts = {
            key: self.cast(part, element, path + path_step(key, self._secret))
            for key, part in _parts(given).items()
        }
        if self._refused > refused:
            return Typed(None, ANY)
        # An `any` further down may have come out differently in each element. Sets get no second try.
        if want.kind == "list" or (want.kind == "map" and isinstance(element, Collection | Object)):
            types = {part.type for part in parts.values()}
            if len(types) > 1:
                common, again = unify(types), Conversion(drop_unknown=True)
                if common is not None:
                    parts = {key: again.cast(part, common) for key, part in parts.items()}
                if common is None or again.mismatches:
                    return self._refuse(path, _MIXED)
        types = {part.type for part in parts.values()} - {ANY}
        if len(types) > 1:
            return self._refuse(path, _MIXED)
        element = types.pop() if types else _settled(element, ANY)
        if want.kind == "map":
            return Typed({key: part.value for key, part in parts.items()}, Collection("map", element))
        values = [part.value for part in parts.values()]
        return Typed(
            _as_set(values, element) if want.kind == "set" else values, Collection(want.kind, element)
        )

    def _wrong_kind(self, given: Typed, want: Type, path: str) -> Typed:
        return self._refuse(path, f"Must be {_NOUNS[want.kind]}, not {_NOUNS[given.type.kind]}.")

    def _refuse(self, path: str, message: str) -> Typed:
        self._refused += 1
        if self._refused <= MOST_MISMATCHES:
            self.mismatches.append(Mismatch(path, message))
        return Typed(None, ANY)


def path_step(key: str | int, secret: bool) -> str:
    """The keys of a secret map are secret too."""
    if isinstance(key, int):
        return f"[{key}]"
    if secret:
        return "[*]"
    return f".{key[:100]}" if key.isidentifier() else f"[{json.dumps(key[:100], ensure_ascii=False)}]"


def _parts(whole: Typed) -> dict[Json, Typed]:
    if isinstance(whole.type, Object):
        types = {attribute.name: attribute.type for attribute in whole.type.attributes}
        return {name: Typed(value, types[name]) for name, value in whole.value.items()}
    if isinstance(whole.type, Tuple):
        return dict(enumerate(map(Typed, whole.value, whole.type.elements)))
    [element] = members(whole.type)
    pairs = whole.value.items() if isinstance(whole.value, dict) else enumerate(whole.value)
    return {key: Typed(value, element) for key, value in pairs}


def _settled(want: Type, had: Type) -> Type:
    """The type of a null that is converted: the constraint, with each `any` filled from what it was."""
    if want == ANY:
        return had
    if isinstance(want, Collection):
        return Collection(want.kind, _settled(want.element, unify(members(had)) or ANY))
    if isinstance(want, Tuple):
        before = dict(enumerate(members(had)))
        return Tuple(tuple(_settled(each, before.get(at, ANY)) for at, each in enumerate(want.elements)))
    if isinstance(want, Object):
        named = {each.name: each.type for each in had.attributes} if isinstance(had, Object) else {}
        return object_of(
            {each.name: _settled(each.type, named.get(each.name, ANY)) for each in want.attributes}
        )
    return want


def _as_set(values: list[Json], element: Type) -> list[Json]:
    distinct = {json.dumps(value, sort_keys=True): value for value in values}
    nulls = [distinct.pop("null")] if "null" in distinct else []
    if not isinstance(element, Primitive):
        return [distinct[text] for text in sorted(distinct)] + nulls
    return (
        sorted(distinct.values(), key=lambda value: Decimal(str(value)) if element == NUMBER else value)
        + nulls
    )
