"""Reads a file or a folder into entries, in the order in which they can be made."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, ValidationError

from groundplan.adapters.files.configuration import schema
from groundplan.adapters.files.configuration.described import Described, key_of
from groundplan.adapters.files.manifests import FILE_BYTES, in_order, read_manifest
from groundplan.adapters.files.manifests.row import place_in
from groundplan.adapters.files.manifests.rows import add_faults, entry_of
from groundplan.adapters.files.manifests.yaml_rows import as_text, entry_lines, fields_of
from groundplan.adapters.files.text import read_text
from groundplan.adapters.files.yaml_values import read_yaml
from groundplan.domain.base.errors import Faults, Invalid, Refusal, TooLarge, Unavailable, closest
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError
from groundplan.wire.checks import NewCheck
from groundplan.wire.configuration import (
    MOST_ENTRIES,
    ConfigurationEntry,
    PrincipalFields,
    SettingsFields,
)
from groundplan.wire.identity import NewGrant
from groundplan.wire.manifests import FileEntry
from groundplan.wire.storages import NewStorage

# By section, the kind of its entries and what they are checked against.
_SECTIONS: dict[str, tuple[str, type[BaseModel]]] = {
    "principals": ("principal", PrincipalFields),
    "settings": ("settings", SettingsFields),
    "integrations": ("integration", schema.Integration),
    "storages": ("storage", NewStorage),
    "templates": ("template", schema.Template),
    "blueprints": ("blueprint", schema.Blueprint),
    "policies": ("policy", schema.Policy),
    "checks": ("check", NewCheck),
    "grants": ("grant", NewGrant),
    "subscriptions": ("subscription", schema.Subscription),
}
# It only spares a long list of resources from being parsed twice.
_MAY_HAVE_SECTIONS = re.compile(rf"^\w+:(?<!resources:)|(?:{'|'.join(_SECTIONS)})[\"']?\s*:", re.MULTILINE)


class Files(Protocol):
    """Where the files lie: on a disk, or in a commit."""

    def names_in(self, path: Path) -> list[str] | None:
        """None if it is no folder."""

    def text_of(self, path: Path) -> str: ...


class _Disk:
    def names_in(self, path: Path) -> list[str] | None:
        return [each.name for each in path.iterdir()] if path.is_dir() else None

    def text_of(self, path: Path) -> str:
        return read_text(path, FILE_BYTES)


def read(path: Path, environment: Mapping[str, str] | None, files: Files | None = None) -> Described:
    """A folder stands for the YAML files directly in it. Refuses with every fault."""
    files = files or _Disk()
    reader = _Reader(environment, files)
    if (names := files.names_in(path)) is not None:
        for name in sorted(filter(is_read, names)):
            reader.add(files.text_of(path / name), path, name)
    elif _has_sections(text := files.text_of(path)):
        reader.add(text, path.parent, None)
    else:
        return Described(resources=read_manifest(text, path.name if path.suffix else ".yaml", environment))
    return reader.finish()


def is_read(name: str) -> bool:
    """Whether a file of this name counts when its folder is read."""
    return name.lower().endswith((".yaml", ".yml")) and not name.startswith(".")


def _has_sections(text: str) -> bool:
    """Apart from resources, which may also stand in a list or a spreadsheet."""
    try:
        content = read_yaml(text, FILE_BYTES) if _MAY_HAVE_SECTIONS.search(text) else None
    except HclError:
        return False
    return isinstance(content, dict) and any(
        closest(name, _SECTIONS) or name in _SECTIONS for name in content
    )


def _tidied(item: dict[str, Json], model: type[BaseModel]) -> dict[str, Json]:
    """A field with nothing after its colon is left out, unless null has a meaning for it."""
    nullable = {name for name, each in model.model_fields.items() if each.default is None}
    fields = {name: value for name, value in item.items() if value is not None or name in nullable}
    if fields.get("kind") == "variables" and "config" in fields:
        # These become environment variables, which are text.
        fields["config"] = as_text(fields["config"])
    return fields if model is SettingsFields else dict(as_text(fields))


class _Reader:
    def __init__(self, environment: Mapping[str, str] | None, files: Files) -> None:
        self._environment = environment
        self._files = files
        self._faults = Faults()
        self._described = Described()
        self._resources: list[FileEntry] = []
        self._places: dict[str, str] = {}

    def add(self, text: str, folder: Path, file: str | None) -> None:
        try:
            content = read_yaml(text, FILE_BYTES) or {}
        except HclError as error:
            self._faults.add(place_in(file, error.line or 1), str(error))
            return
        if not isinstance(content, dict):
            self._faults.add(place_in(file, 1), "It must hold sections, such as `resources:`.")
            return
        for section, listed in content.items():
            where = f"{section} of {file}" if file else section
            if section not in schema.SECTIONS:
                self._faults.add(
                    where, f"There is no such section.{self._faults.hint(section, schema.SECTIONS)}"
                )
            elif section == "settings" and isinstance(listed, dict):
                self._add_entry(section, where, listed, folder)
            elif isinstance(listed, list):
                for line, item in zip(entry_lines(text, section), listed, strict=False):
                    self._add_item(section, file, line, item, folder)
            elif listed is not None:
                self._faults.add(where, "It must hold a list, each item of which begins with a dash.")

    def _add_item(self, section: str, file: str | None, line: int, item: Json, folder: Path) -> None:
        if not isinstance(item, dict):
            self._faults.add(place_in(file, line), "It must be a mapping of fields.")
        elif section != "resources":
            self._add_entry(section, place_in(file, line), item, folder)
        elif entry := entry_of(
            line, fields_of(line, item, self._environment, self._faults, file), {}, self._faults, file
        ):
            self._resources.append(entry)

    def _add_entry(self, section: str, place: str, item: dict[str, Json], folder: Path) -> None:
        kind, model = _SECTIONS[section]
        if "secrets" in item:
            self._faults.add(f"{place}, secrets", "A file holds no secret. Use `secrets_from_env`.")
            return
        try:
            fields = model.model_validate(_tidied(item, model)).model_dump(exclude_unset=True)
            for each_kind, each in self._requests(kind, fields, folder):
                self._keep(place, each_kind, each)
        except ValidationError as error:
            add_faults(place, error, list(model.model_fields), self._faults)
        except Unavailable:
            raise
        except Refusal as refusal:
            self._faults.add(place, refusal.detail)

    def _requests(
        self, kind: str, fields: dict[str, Json], folder: Path
    ) -> Iterator[tuple[str, dict[str, Json]]]:
        for name in ("rego", "definition"):
            if beside := fields.pop(f"{name}_file", None):
                if name in fields:
                    raise Invalid(f"Give either `{name}` or `{name}_file`.")
                fields[name] = self._files.text_of(folder / beside)
        if secrets := fields.pop("secrets_from_env", None):
            fields["secrets"] = {name: self._secret(source) for name, source in secrets.items()}
        if source := fields.pop("target_from_env", None):
            fields["target"] = self._secret(source)
        versions = fields.pop("versions", [])
        yield kind, fields
        for version in versions:
            if beside := version["source"].pop("folder", None):
                self._described.folders[fields["name"], version["version"]] = folder / beside
            yield "version", version | {"template": fields["name"]}
        if kind == "template" and fields.keys() & {"default_version", "watch"}:
            yield "template_defaults", fields

    def _secret(self, variable: str) -> str:
        if self._environment is None:
            raise Invalid("There is no environment to read here. Leave the secret out, and set it by hand.")
        # A CI system gives a secret that does not exist as an empty one.
        if not (value := self._environment.get(variable)):
            raise Invalid("An environment variable that it names is not set.")
        return value

    def _keep(self, place: str, kind: str, fields: dict[str, Json]) -> None:
        entry = ConfigurationEntry.model_validate({"place": place, kind: fields})
        key = key_of(entry)
        if key in self._places:
            raise Invalid(f"The same {kind.partition('_')[0]} is described at {self._places[key]}.")
        self._places[key] = place
        self._described.entries.append(entry)

    def finish(self) -> Described:
        described = self._described
        described.resources = in_order(self._resources, self._faults)
        self._faults.raise_any()
        if not (described.entries or described.resources):
            raise Invalid(
                "It describes nothing. A folder is read for the .yaml and .yml files directly in it."
            )
        if len(described.entries) > MOST_ENTRIES:
            raise TooLarge(f"It has more than {MOST_ENTRIES:,} entries that are not resources. Split it.")
        described.sort_entries()
        return described
