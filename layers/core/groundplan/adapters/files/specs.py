"""A Spec as people hand it over: YAML or JSON, in a file or as a generator's text."""

import json
from pathlib import Path

from groundplan.adapters.files.text import read_text
from groundplan.adapters.files.yaml_values import read_yaml
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, TooLarge
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError
from groundplan.domain.specs import Spec, check_spec

# How many times longer than its text a Spec may become through YAML aliases.
_GROWTH = 20


def read_spec(path: Path) -> Spec:
    try:
        return parse_spec(read_text(path, limits.SPEC_BYTES), path.name)
    except TooLarge:
        raise _too_large(path.name) from None


def parse_spec(text: str, name: str) -> Spec:
    if len(text) > limits.SPEC_BYTES:
        raise _too_large(name)
    try:
        document = _document(text)
        _check_values(document, 0)
    except HclError as error:
        raise Invalid(f"{name} line {error.line}: {error}") from None
    except ValueError as error:
        raise Invalid(f"{name}: {error}") from None
    return check_spec(document)


def _too_large(name: str) -> TooLarge:
    return TooLarge(f"{name} is larger than a Spec's limit of {limits.SPEC_BYTES // limits.MB} MB.")


def _document(text: str) -> Json:
    if text.lstrip().startswith("```"):
        raise HclError("Remove the Markdown fence around the Spec.")
    broken = None
    if text.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(text, object_pairs_hook=_mapping, parse_constant=str)
        except RecursionError:
            raise ValueError(f"This is nested more than {limits.NESTING} levels deep.") from None
        except json.JSONDecodeError as error:
            # YAML can start with a bracket too.
            broken = HclError(f"This is not JSON: {error.msg}.", error.lineno)
    try:
        return read_yaml(text, min(limits.SPEC_BYTES, limits.MB + _GROWTH * len(text)), all_numbers=True)
    except HclError as error:
        raise broken or error from None


def _mapping(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f'The key "{name[:100]}" is given twice in one object.')
        found[name] = value
    return found


def _check_values(value: Json, depth: int) -> None:
    if depth > limits.NESTING:
        raise ValueError(f"This is nested more than {limits.NESTING} levels deep.")
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_values(item, depth + 1)
    elif isinstance(value, str) and not value.isascii() and any("\ud800" <= one <= "\udfff" for one in value):
        raise ValueError("An escape such as \\ud83d is half a character. Write the character itself.")
    elif value in (float("inf"), float("-inf")):
        raise ValueError("A number is too large.")
