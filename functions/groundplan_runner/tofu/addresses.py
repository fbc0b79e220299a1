"""Addresses of objects and modules. One that parses can be neither an option nor more HCL than an address."""

import json
import re

from groundplan.domain.runs.repairs import address_fault
from groundplan_runner.context import TaskFailed

# The object in which a Spec's runs keep their inventory.
INVENTORY = "terraform_data.groundplan_inventory"

_ANY_KEY = re.compile(r'\[(?:[0-9]+|"(?:[^"\\]|\\.)*")\]')
_STEP = re.compile(rf"[^.\[]+(?:{_ANY_KEY.pattern})*")


def checked(text: str) -> str:
    if fault := address_fault(text):
        raise TaskFailed(fault)
    return text


def without_keys(address: str) -> str:
    return _ANY_KEY.sub("", address)


def steps(address: str) -> list[str]:
    """Splits at the dots that are outside keys. Each step keeps its key."""
    return _STEP.findall(address)


def covers(outer: str, address: str) -> bool:
    return address == outer or address.startswith((outer + "[", outer + "."))


def key_of(index: str | int | None) -> str:
    """As tofu writes it in an address."""
    return "" if index is None else f"[{index if isinstance(index, int) else quoted(index)}]"


def quoted(text: str) -> str:
    """An HCL string that is this text and no template."""
    return '"' + literal("".join(map(_escaped, text))) + '"'


def literal(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")


def _escaped(character: str) -> str:
    if character in '"\\\n\r\t':
        return json.dumps(character)[1:-1]
    if character.isprintable():
        return character
    return f"\\u{ord(character):04x}" if ord(character) < 0x10000 else f"\\U{ord(character):08x}"
