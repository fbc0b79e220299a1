"""A dump as the text of a file."""

from collections.abc import Iterable

import yaml

from groundplan.adapters.files.configuration.schema import SECTIONS
from groundplan.domain.base.model import Json
from groundplan.domain.hcl.numbers import number_text
from groundplan.wire.configuration import DumpedEntry


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML reads U+0085 as the end of a line, unless it is escaped.
        style = '"' if "\x85" in data else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_float(self, data: float) -> yaml.ScalarNode:
        """The reader takes any other spelling of a number for text."""
        kind = "int" if data.is_integer() else "float"
        return self.represent_scalar(f"tag:yaml.org,2002:{kind}", number_text(data))


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(float, _Dumper.represent_float)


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
