"""A manifest in YAML: a list of entries with the fields of `POST /v1/resources`."""

from collections.abc import Iterator, Mapping

import yaml

from groundplan.adapters.files.manifests.row import place_in
from groundplan.adapters.files.yaml_values import read_yaml
from groundplan.domain.base.errors import Faults, Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError

SECRETS = "secrets_from_env"
_NOT_TEXT = (
    *("variables", "dependency_configs", "protected", "inherited_by_children", "path", "run_options"),
    *("config", "abstract", "default", "auto_approve", "disabled", "enforce", "on_destroy", "seconds"),
)


def yaml_rows(
    text: str, most_bytes: int, environment: Mapping[str, str] | None, faults: Faults
) -> Iterator[tuple[int, dict[str, Json], dict[str, str]]]:
    try:
        content = read_yaml(text, most_bytes)
    except HclError as error:
        raise Invalid.field(f"line {error.line or 1}", str(error)) from None
    listed = content.get("resources") if isinstance(content, dict) and len(content) == 1 else content
    if not isinstance(listed, list):
        raise Invalid(
            "The file must hold `resources:` and nothing else, with a list of resources under it. "
            "Only `groundplan apply` takes other sections."
        )
    for line, item in zip(entry_lines(text), listed, strict=False):
        if not isinstance(item, dict):
            faults.add(f"line {line}", "It must be a mapping with a name and a template.")
            continue
        yield line, fields_of(line, item, environment, faults), {}


def fields_of(
    line: int,
    item: dict[str, Json],
    environment: Mapping[str, str] | None,
    faults: Faults,
    file: str | None = None,
) -> dict[str, Json]:
    fields = {key: value for key, value in as_text(item).items() if value is not None}
    _add_secrets(place_in(file, line), fields, environment, faults)
    return fields


def is_list_of_entries(text: str, most_bytes: int) -> bool:
    try:
        content = read_yaml(text, most_bytes)
    except HclError:
        return False
    listed = content.get("resources") if isinstance(content, dict) else content
    return isinstance(listed, list) and any(isinstance(item, dict) and "name" in item for item in listed)


def entry_lines(text: str, section: str = "resources") -> list[int]:
    listed = next(each for each in yaml.compose_all(text, yaml.BaseLoader) if each.value)
    if isinstance(listed, yaml.MappingNode):
        listed = next((value for key, value in listed.value if key.value == section), listed)
    if not isinstance(listed, yaml.SequenceNode):
        raise Invalid(f"Write the list directly under `{section}:`.")
    return [item.start_mark.line + 1 for item in listed.value]


def _add_secrets(
    place: str, fields: dict[str, Json], environment: Mapping[str, str] | None, faults: Faults
) -> None:
    secrets, field = fields.pop(SECRETS, {}), f"{place}, {SECRETS}"
    if not isinstance(secrets, dict):
        faults.add(field, "It must map variables to the names of environment variables.")
        return
    if environment is None:
        if secrets:
            advice = "Use the command line, or give the value and name it in `sensitive_variables`."
            faults.add(field, f"There is no environment to read here. {advice}")
        return
    for name, source in secrets.items():
        # A CI system gives a secret that does not exist as an empty one.
        if not (value := environment.get(str(source))):
            faults.add(f"{field}.{name}", "The environment variable that it names is not set.")
        elif isinstance(fields.setdefault("variables", {}), dict):
            fields["variables"][name] = value
    if secrets and isinstance(marked := fields.get("sensitive_variables", []), list):
        fields["sensitive_variables"] = [*marked, *secrets]


def as_text(value: Json) -> Json:
    """YAML reads `version: 2` as a number and a tag's `true` as a bool, where only text can be meant."""
    if isinstance(value, list):
        return [as_text(item) for item in value]
    if isinstance(value, dict):
        return {key: item if key in _NOT_TEXT else as_text(item) for key, item in value.items()}
    return str(value).lower() if isinstance(value, bool | int | float) else value
