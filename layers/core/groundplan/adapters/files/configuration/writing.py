"""A dump as the text of a file."""

from collections.abc import Iterable

import yaml

from groundplan.adapters.files.configuration.schema import SECTIONS
from groundplan.domain.base.model import Json
from groundplan.wire.configuration import DumpedEntry


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def as_yaml(entries: Iterable[DumpedEntry]) -> str:
    sections: dict[str, list[dict[str, Json]]] = {name: [] for name in (*SECTIONS, "versions")}
    for entry in sorted((each for each in entries if each.fields), key=lambda each: each.order):
        sections[entry.section].append(dict(entry.fields))
    templates = {each["name"]: each for each in sections["templates"]}
    for version in sections.pop("versions"):
        templates[version.pop("template")].setdefault("versions", []).append(version)
    return "\n".join(
        yaml.dump({name: listed}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
        for name, listed in sections.items()
        if listed
    )
