"""Changes as lines of text, in the signs that Terraform's users know. For a terminal or a comment."""

import json
import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto

from groundplan.domain.base.model import Json
from groundplan.domain.costs.cost import ObjectCost, dollars
from groundplan.domain.events.event import FieldChange
from groundplan.domain.runs.plans import AttributeChange, Change
from groundplan.wire import value_diff

# Plain text, or text and its style.
Part = str | tuple[str, str]

# Control characters, the marks that reorder text, line separators and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SIGNS = {
    "add": ("+", "green"),
    "change": ("~", "yellow"),
    "destroy": ("-", "red"),
    "replace": ("-/+", "bold red"),
    "import": ("<-", "cyan"),
    "move": ("->", "cyan"),
    "forget": (".", "magenta"),
    "read": ("<=", "dim"),
}
_DOCUMENT_SIGNS = {
    "removed": ("-", "red"),
    "added": ("+", "green"),
    "kept": (" ", ""),
    "remark": (" ", "dim"),
}
# What stands before the sign on a line of a JSON document.
DOCUMENT_MARGIN = " " * 8
_VALUE_CHARACTERS = 60


class Detail(Enum):
    OBJECTS = auto()
    # Without the attributes of what is destroyed, and those of a new object that are empty or not known yet.
    CHANGES = auto()
    ALL = auto()


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def value(content: Json) -> str:
    return json.dumps(content, ensure_ascii=False, default=str)


def value_lines(values: Mapping[str, FieldChange], whole: bool = False) -> list[str]:
    """What an entry of a file changes, before and after."""

    def shown(change: FieldChange) -> str:
        sides = (value(each) for each in (change.before, change.after))
        return " -> ".join(
            each if whole or len(each) <= _VALUE_CHARACTERS else f"{each[:_VALUE_CHARACTERS]}..."
            for each in sides
        )

    return [f"{name}: {'(sensitive)' if each.sensitive else shown(each)}" for name, each in values.items()]


def cost_line(one: ObjectCost) -> str:
    before, after = (
        "not priced" if each is None else dollars(each) for each in (one.monthly_before, one.monthly_after)
    )
    amounts = after if before == after else f"{before} -> {after}"
    return f"{one.address}: {amounts}" + (f". {one.not_priced}" if one.not_priced else "")


def change_lines(change: Change, detail: Detail) -> Iterator[list[Part]]:
    sign, style = _SIGNS.get(change.action, ("?", "bold"))
    line: list[Part] = [(f"{sign:>3} {change.address}", style)]
    remarks = [
        change.action if change.action not in ("add", "change") else "",
        change.previous_address and f"was {change.previous_address}",
        change.import_id and f"id {change.import_id}",
        change.reason,
    ]
    if remark := ", ".join(filter(None, remarks)):
        line.append((f"  ({remark})", "dim"))
    shown = [each for each in change.attributes if _is_shown(change, each, detail)]
    # One element of a map or list must keep its path, or it reads as the whole output.
    is_whole_value = [each.path for each in change.attributes] == ["value"]
    if change.kind == "output" and is_whole_value and detail is not Detail.OBJECTS:
        yield from _attribute_lines([*line, " = "], change, change.attributes[0])
        return
    yield line
    width = min(max((len(each.path) for each in shown), default=0), 40)
    for attribute in shown:
        yield from _attribute_lines([f"      {attribute.path:<{width}} = "], change, attribute)
    if change.attributes_omitted and detail is not Detail.OBJECTS:
        yield [(f"      and {change.attributes_omitted} more attributes, too many to keep", "dim")]


def _is_shown(change: Change, attribute: AttributeChange, detail: Detail) -> bool:
    if detail is not Detail.CHANGES:
        return detail is Detail.ALL
    if change.action == "add":
        return attribute.sensitive or attribute.after not in (None, [], {})
    return change.action not in ("destroy", "forget")


def _attribute_lines(start: list[Part], change: Change, attribute: AttributeChange) -> Iterator[list[Part]]:
    if attribute.sensitive or not value_diff.are_documents(attribute.before, attribute.after):
        yield [*start, *_transition(change, attribute), *_remarks(attribute)]
        return
    yield [*start, ("(JSON)", "dim"), *_remarks(attribute)]
    for kind, text in value_diff.of_attribute(change.action, attribute):
        sign, style = _DOCUMENT_SIGNS[kind]
        yield [DOCUMENT_MARGIN, (f"{sign} {text}", style)]


def _transition(change: Change, attribute: AttributeChange) -> list[Part]:
    before = value(attribute.before)
    after = ("(known after apply)", "dim") if attribute.unknown else (value(attribute.after), "")
    if attribute.sensitive:
        return [("(sensitive)", "dim")]
    if change.action in ("add", "read"):
        return [after]
    if change.action in ("destroy", "forget"):
        return [before]
    return [(before, "red"), " -> ", (after[0], after[1] or "green")]


def _remarks(attribute: AttributeChange) -> list[Part]:
    parts: list[Part] = []
    if attribute.truncated:
        parts.append((" (cut short)", "dim"))
    if attribute.forces_replacement:
        parts.append(("  # forces replacement", "bold red"))
    return parts
