"""Reads the tables that Infracost recorded for its examples."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

_OBJECT = re.compile(r"^ ((?:module\.|aws_)\S+)")
_LINE = re.compile(r"─ (.+?) {2,}([\d,.]+) {2,}(.+?) {2,}\$([\d,.]+) *(\*?)")


class Line(NamedTuple):
    label: str
    quantity: float
    unit: str
    dollars: float
    # Infracost stars what it counts as usage.
    is_usage: bool


class Recorded(NamedTuple):
    lines: list[Line]
    # What the example's usage file says about the object, which no plan shows.
    overrides: set[str]

    @property
    def fixed(self) -> float:
        return sum(line.dollars for line in self.lines if not line.is_usage)


def read(example: Path) -> dict[str, Recorded]:
    """By address, with the example as a module."""
    usage = {}
    for file in example.glob("*.usage.yml"):
        usage |= yaml.safe_load(file.read_text())["resource_usage"]
    objects: dict[str, Recorded] = {}
    lines: list[Line] = []
    for row in (example / f"{example.name}.golden").read_text().splitlines():
        if found := _OBJECT.match(row):
            lines = []
            objects[f"module.{example.name}.{found[1]}"] = Recorded(lines, set(usage.get(found[1], ())))
        elif found := _LINE.search(row):
            label, quantity, unit, dollars, star = found.groups()
            lines.append(Line(label, _number(quantity), unit, _number(dollars), bool(star)))
    return objects


def _number(text: str) -> float:
    return float(text.replace(",", ""))
