"""A form as JSON Schema, for programs that fill it in. The server's own checks stay the judge."""

from collections.abc import Mapping

from groundplan.domain.base.model import Json
from groundplan.domain.hcl import parse_type
from groundplan.domain.hcl.tree import Collection, Object, Tuple, Type
from groundplan.domain.templates.variables import RuledVariable

_PRIMITIVES = {"string": "string", "number": "number", "bool": "boolean"}


def form_schema(variables: Mapping[str, RuledVariable]) -> dict[str, Json]:
    """Of the variables that people can set."""
    shown = sorted(
        ((name, each) for name, each in variables.items() if each.is_settable), key=lambda pair: pair[1].order
    )
    return {
        "type": "object",
        "properties": {name: _of_variable(each) for name, each in shown},
        "required": [name for name, each in shown if each.needs_value],
        "additionalProperties": False,
    }


def _of_variable(variable: RuledVariable) -> dict[str, Json]:
    # These hold for each element of a collection.
    limits = {
        "pattern": variable.pattern and f"^(?:{variable.pattern})$",
        "minimum": variable.min,
        "maximum": variable.max,
    }
    notes = [variable.description, *(f"It is {mark}." for mark in variable.marks)]
    if variable.reference:
        notes.append(f"Left out, it is {variable.reference.in_words}.")
    about = {
        "title": variable.title,
        "description": " ".join(filter(None, notes)) or None,
        "default": variable.default,
        "enum": variable.options,
    }
    return _of_type(parse_type(variable.type), _present(limits)) | _present(about)


def _present(fields: Mapping[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value is not None}


def _of_type(type: Type, limits: dict[str, Json]) -> dict[str, Json]:
    if isinstance(type, Collection):
        element = _of_type(type.element, limits)
        return (
            {"type": "object", "additionalProperties": element}
            if type.kind == "map"
            else {"type": "array", "items": element}
        )
    if isinstance(type, Tuple):
        items = [_of_type(each, {}) for each in type.elements]
        return {"type": "array", "minItems": len(items), "maxItems": len(items)} | (
            {"prefixItems": items} if items else {}
        )
    if isinstance(type, Object):
        return {
            "type": "object",
            "properties": {each.name: _of_type(each.type, {}) for each in type.attributes},
            "required": [each.name for each in type.attributes if not each.optional],
        }
    return _present({"type": _PRIMITIVES.get(type.kind)}) | limits
