"""Variables as people hand them over: in a .tfvars, JSON or YAML file, or as NAME=VALUE."""

import json
import re
from pathlib import Path

from groundplan.adapters.files.text import read_text
from groundplan.adapters.tools.opentofu import evaluate
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import ANY, BOOL, NUMBER, STRING, HclError, parse_type
from groundplan.domain.hcl.literals import Reader
from groundplan.domain.hcl.numbers import read_number
from groundplan.domain.templates.module_schema import Variable

# Comments, indentation and UTF-16 make a file larger than its values.
FILE_BYTES = 4 * limits.VARIABLES_BYTES

_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}\[\]]|[-\w.+]+')
_TWICE = "This key is given twice."


class _StrictReader(Reader):
    def duplicate_key(self, at: int) -> None:
        self.fail(_TWICE, at)


def read_var_file(path: Path) -> dict[str, Json]:
    """Raises Invalid with the file and line. The suffix tells the format, or failing that the content."""
    try:
        text = read_text(path, FILE_BYTES).replace("\r\n", "\n")
        text = text if "\n" in text else text.replace("\r", "\n")
        if text.startswith("```"):
            raise HclError("Remove the Markdown fence around the values.")
        form = _form(path.suffix.lower(), text)
        if form == "hcl":
            return _assignments(_StrictReader(text, evaluate))
        if form == "json":
            return _json_variables(text)
        from groundplan.adapters.files.yaml_values import read_yaml

        found = read_yaml(text)
        return {} if found is None else _variables(found)
    except HclError as error:
        raise Invalid(f"{path} line {error.line}: {error}") from None


def read_bundled_var_file(path: Path) -> dict[str, Json]:
    """A file that OpenTofu will load by itself, read just as it will be."""
    try:
        text = read_text(path, FILE_BYTES)
        return _json_variables(text) if path.suffix == ".json" else _assignments(Reader(text, evaluate))
    except HclError as error:
        raise Invalid(f"{path.name} line {error.line}: {error}") from None


def parse_var(text: str, variable: Variable | None) -> Json:
    """The VALUE of `--var NAME=VALUE`. A bad number or bool stays text, for the check to refuse."""
    constraint = parse_type(variable.type) if variable else ANY
    if constraint in (STRING, ANY):
        return text
    plain = text.strip()
    if plain == "null":
        return None
    if constraint == BOOL:
        return {"true": True, "false": False}.get(plain.lower(), plain)
    if constraint == NUMBER:
        number = read_number(plain)
        return text if number is None else number
    try:
        return _json(text)
    except HclError:
        reader = _StrictReader(text)
    try:
        value = reader.value()
        reader.end()
    except HclError as error:
        example = '{key = "value"}' if constraint.kind in ("map", "object") else '["a", "b"]'
        raise Invalid(f"{error} Write the {constraint.kind} in HCL or JSON, like '{example}'.") from None
    return value


def _form(suffix: str, text: str) -> str:
    if suffix in (".yaml", ".yml"):
        return "yaml"
    reader = Reader(text)
    if suffix == ".json" or reader.peek() == "{":
        return "json"
    return "hcl" if suffix in (".tfvars", ".hcl") or (reader.name() and reader.take("=")) else "yaml"


def _assignments(reader: Reader) -> dict[str, Json]:
    found: dict[str, Json] = {}
    while reader.peek():
        name = reader.name() or reader.fail("Expected a variable's name, without quotes.")
        if name in found:
            reader.fail(f'"{name}" is given twice.')
        if reader.peek(lines=False) != "=":
            reader.fail('Expected "=" after the name. Each line is name = value.')
        reader.expect("=")
        if reader.peek(lines=False) in ("\n", ""):
            reader.fail('Expected a value after "=".')
        found[name] = reader.value(ends_with_line=True)
        if reader.peek(lines=False) not in ("\n", ""):
            reader.fail("Expected a new line after the value.")
    return found


def _json_variables(text: str) -> dict[str, Json]:
    found = _variables(_json(text))
    # In OpenTofu's JSON this key is a comment.
    found.pop("//", None)
    return found


def _variables(found: Json) -> dict[str, Json]:
    if not isinstance(found, dict):
        raise HclError("Expected names with their values.")
    return found


def _json_fault(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not before and not after:
        return "it is empty"
    if after.startswith(("//", "/*", "#")):
        return "it may hold no comments"
    if before.endswith(",") and after.startswith(("}", "]")):
        return "remove the comma after the last item"
    return error.msg.removesuffix(" at")


def _json(text: str) -> Json:
    try:
        value = json.loads(text, parse_float=read_number, parse_int=read_number)
    except json.JSONDecodeError as error:
        raise HclError(f"This is not JSON: {_json_fault(error)}.", error.lineno) from None
    except RecursionError:
        raise HclError(f"This is nested more than {limits.NESTING} levels deep.") from None
    # Python's reader lets these pass, and its hooks know no line numbers.
    place = Reader(text)
    keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in ("{", "["):
            keys.append(set())
            if len(keys) > limits.NESTING + 1:
                place.fail(f"This is nested more than {limits.NESTING} levels deep.", token.start())
        elif token[0] in ("}", "]"):
            keys.pop()
        elif token[2]:
            key = json.loads(token[1])
            if key in keys[-1] and (key != "//" or len(keys) > 1):
                place.fail(_TWICE, token.start())
            keys[-1].add(key)
        elif not token[1] and token[0] not in ("true", "false", "null") and read_number(token[0]) is None:
            place.fail("This is not a number that OpenTofu can hold.", token.start())
    return value
