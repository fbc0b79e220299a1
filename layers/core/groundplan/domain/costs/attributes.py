"""How the table of types reads an object. Whatever cannot be relied on raises `NotPriced`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar

from groundplan.domain.base.model import Json
from groundplan.domain.costs.charges import NotPriced
from groundplan.domain.costs.document import is_hidden, items, maps, part, text
from groundplan.domain.costs.objects import PlannedObject, PlannedObjects, Side

T = TypeVar("T")

_LONGEST_TEXT = 100
_LARGEST_NUMBER = 1e9


@dataclass
class Attributes:
    """One side of an object, or of a block within it. An attribute without a default is required."""

    _plan: PlannedObjects
    _object: PlannedObject
    _side: Side
    _values: dict[str, Json]
    _unknown: dict[str, Json]
    # Of every block that this may be, since a set of blocks is not planned in the order of its source.
    _expressions: list[dict[str, Json]]

    @classmethod
    def of(cls, plan: PlannedObjects, one: PlannedObject, side: Side) -> "Attributes":
        values = one.values[side]
        unknown = one.after_unknown if side == "after" else None
        if not isinstance(values, dict) or unknown is True:
            raise NotPriced("The plan does not show its attributes.")
        return cls(plan, one, side, values, part(unknown), [part(one.declared, "expressions")])

    @property
    def planned_on(self) -> date | None:
        return self._plan.day

    def text(self, name: str, default: str | None = None) -> str:
        value = self._value(name, default)
        if not isinstance(value, str) or len(value) > _LONGEST_TEXT or not value.isprintable():
            raise _unusable(name)
        return value

    def number(self, name: str, default: float | None = None) -> float:
        value = self._value(name, default)
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            raise _unusable(name) from None
        if isinstance(value, bool) or not 0 <= number <= _LARGEST_NUMBER:
            raise _unusable(name)
        return number

    def flag(self, name: str, default: bool = False) -> bool:
        value = self._value(name, default)
        # A launch template has its flags as text.
        if value not in (True, False, "true", "false"):
            raise _unusable(name)
        return value in (True, "true")

    def choice(self, name: str, choices: Mapping[str, T], default: str | None = None) -> T:
        value = self.text(name, default)
        if value not in choices:
            raise NotPriced(f"There is no fixed price for its {name}, {value}.")
        return choices[value]

    def count(self, name: str) -> int:
        return len(self._list(name))

    def first(self, name: str, default: str) -> str:
        """The first text of a list."""
        values = self._list(name)
        if True in items(self._unknown.get(name))[:1]:
            raise _not_known(name)
        return replace(self, _values={name: values[0] if values else None}, _unknown={}).text(name, default)

    def has(self, name: str) -> bool:
        """Whether it is set, even if to something unknown or sensitive."""
        if self._unknown.get(name) is True:
            return self._is_set_from_unknown(name)
        return self._values.get(name) not in (None, "", [])

    def known(self, name: str) -> Json:
        """The value if the plan shows it, and otherwise None."""
        value = self._values.get(name)
        return None if is_hidden(value) or value == "" else value

    def changes(self, name: str) -> bool:
        """Whether the plan gives an attribute of the object itself a new, known value."""
        return self.known(name) not in (None, part(self._object.values.get("before")).get(name))

    def blocks(self, name: str) -> list["Attributes"]:
        marks = items(self._unknown.get(name))
        expressions = [inner for outer in self._expressions for inner in maps(outer.get(name))]
        blocks = []
        for at, values in enumerate(self._list(name)):
            unknown = marks[at] if at < len(marks) else None
            if unknown is True:
                raise _not_known(name)
            if is_hidden(values):
                raise _sensitive(name)
            # A block that sets nothing is null in a state.
            if not isinstance(values, dict | None):
                raise _unusable(name)
            blocks.append(
                replace(self, _values=part(values), _unknown=part(unknown), _expressions=expressions)
            )
        return blocks

    def block(self, name: str) -> "Attributes":
        """The only block of that name, or an empty one."""
        blocks = self.blocks(name)
        return blocks[0] if blocks else self.empty()

    def empty(self) -> "Attributes":
        return replace(self, _values={}, _unknown={}, _expressions=[])

    def linked(self, type: str, *names: str) -> "Attributes | None":
        """The object in this plan that one of these attributes names, if there is no doubt which it is."""
        for name in names:
            value = self.known(name)
            if isinstance(value, str):
                found = set(self._plan.named(self._side, type, value))
                if len(found) > 1:
                    found &= self._referred_to(type, name)
            elif self._unknown.get(name) is True:
                found = self._referred_to(type, name)
            else:
                continue
            if len(found) == 1:
                return Attributes.of(self._plan, found.pop(), self._side)
        return None

    def names_existing(self, type: str, name: str) -> bool:
        """Whether an attribute names an object of that type which existed before the plan."""
        return bool(self._plan.named("before", type, text(self.known(name))))

    def _referred_to(self, type: str, name: str) -> set[PlannedObject]:
        expressions = [block.get(name) for block in self._expressions]
        return {one for each in expressions for one in self._plan.referred_to(type, self._object, each)}

    def _list(self, name: str) -> list[Json]:
        value = self._value(name, [])
        if not isinstance(value, list):
            raise _unusable(name)
        return value

    def _value(self, name: str, default: Json) -> Json:
        value = self._values.get(name)
        if self._unknown.get(name) is True and (default is None or self._is_set_from_unknown(name)):
            raise _not_known(name)
        if is_hidden(value):
            raise _sensitive(name)
        if value is not None and value != "":
            return value
        if default is None:
            raise NotPriced(f"Its {name} is not set.")
        return default

    def _is_set_from_unknown(self, name: str) -> bool:
        """An attribute is also unknown if it is left out or null, and AWS will fill in its default."""
        one = self._object
        if not one.declared:
            return True
        return any(
            isinstance(block[name], list)
            or self._plan.configuration.may_be_unknown(one.module, one.declared, block[name])
            for block in self._expressions
            if name in block
        )


def _not_known(name: str) -> NotPriced:
    return NotPriced(f"Its {name} is not known until the apply.")


def _sensitive(name: str) -> NotPriced:
    return NotPriced(f"Its {name} is sensitive.")


def _unusable(name: str) -> NotPriced:
    return NotPriced(f"Its {name} has a value that cannot be priced.")
