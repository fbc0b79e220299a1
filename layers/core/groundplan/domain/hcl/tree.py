"""A type constraint as a tree. `str()` of any node is canonical HCL."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from groundplan.domain.base.model import Json
from groundplan.domain.hcl.literals import write_literal


@dataclass(frozen=True, slots=True)
class Primitive:
    kind: Literal["string", "number", "bool", "any"]

    def __str__(self) -> str:
        return self.kind


@dataclass(frozen=True, slots=True)
class Collection:
    kind: Literal["list", "set", "map"]
    element: "Type"

    def __str__(self) -> str:
        return f"{self.kind}({self.element})"


@dataclass(frozen=True, slots=True)
class Tuple:
    elements: "tuple[Type, ...]"
    kind: Literal["tuple"] = "tuple"

    def __str__(self) -> str:
        return f"tuple([{', '.join(map(str, self.elements))}])"


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    type: "Type"
    optional: bool = False
    # As the author wrote it: `convert(type, default)` gives what the module receives.
    default: Json = field(default=None, hash=False)

    def __str__(self) -> str:
        if not self.optional:
            return f"{self.name} = {self.type}"
        default = "" if self.default is None else f", {write_literal(self.default)}"
        return f"{self.name} = optional({self.type}{default})"


@dataclass(frozen=True, slots=True)
class Object:
    # In source order.
    attributes: tuple[Attribute, ...]
    kind: Literal["object"] = "object"

    def __str__(self) -> str:
        return f"object({{{', '.join(map(str, self.attributes))}}})"


Type: TypeAlias = Primitive | Collection | Tuple | Object

STRING = Primitive("string")
NUMBER = Primitive("number")
BOOL = Primitive("bool")
ANY = Primitive("any")


def members(of: Type) -> list[Type]:
    """The types directly inside one."""
    if isinstance(of, Collection):
        return [of.element]
    if isinstance(of, Tuple):
        return list(of.elements)
    return [attribute.type for attribute in of.attributes] if isinstance(of, Object) else []


def object_of(types: dict[str, Type]) -> Object:
    """The type of a value, which unlike a constraint has no order and nothing optional."""
    return Object(tuple(Attribute(name, types[name]) for name in sorted(types)))


def type_of(value: Json) -> Type:
    """The type that OpenTofu gives a JSON value. A null has no type yet."""
    if isinstance(value, dict):
        return object_of({name: type_of(item) for name, item in value.items()})
    if isinstance(value, list):
        return Tuple(tuple(map(type_of, value)))
    if value is None:
        return ANY
    return BOOL if isinstance(value, bool) else STRING if isinstance(value, str) else NUMBER
