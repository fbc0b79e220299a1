"""Values that are known only once another resource has been applied. They exist only in forecasts."""

from groundplan.domain.base.model import Json

# Stands for an unknown value, or for an unknown part of one.
UNKNOWN = "(known after apply)"


def has_unknown(value: Json) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_unknown, value.values() if isinstance(value, dict) else value))
    return bool(value == UNKNOWN)


def with_unknowns(known: Json, marks: Json, placeholder: Json = UNKNOWN) -> Json:
    """Joins the two halves in which OpenTofu's JSON plan gives a value: `after` and `after_unknown`."""
    if marks is True:
        return placeholder
    if isinstance(known, dict) and isinstance(marks, dict):
        names = [*known, *(name for name, mark in marks.items() if mark is True)]
        return {name: with_unknowns(known.get(name), marks.get(name), placeholder) for name in names}
    if isinstance(known, list) and isinstance(marks, list):
        return [
            with_unknowns(item, marks[index] if index < len(marks) else None, placeholder)
            for index, item in enumerate(known)
        ]
    return known
