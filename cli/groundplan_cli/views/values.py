"""What an entry of a file changes, before and after."""

from collections.abc import Mapping

from groundplan.domain.events.event import FieldChange
from groundplan_cli import output

_CHARACTERS = 60


def value_lines(values: Mapping[str, FieldChange]) -> list[str]:
    def shown(change: FieldChange) -> str:
        sides = (output.value(each) for each in (change.before, change.after))
        return " -> ".join(each if len(each) <= _CHARACTERS else f"{each[:_CHARACTERS]}..." for each in sides)

    return [f"{name}: {'(sensitive)' if each.sensitive else shown(each)}" for name, each in values.items()]
