"""Values that are typed as they would be in a .tfvars file, or as JSON."""

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError, write_literal
from groundplan.domain.hcl.literals import Reader


def read(field: str, text: str, type: str = "") -> Json:
    """A string needs no quotes."""
    if type == "string":
        return text
    try:
        reader = Reader(text)
        value = reader.value()
        reader.end()
    except HclError as error:
        if type == "any" and not text.startswith(("[", "{", '"')):
            return text
        # A fault at the very end may be noticed only at the brace that `assignments` adds.
        line = min(error.line, text.removesuffix("\n}").count("\n") + 1)
        raise Invalid.field(field, f"Line {line}: {error}" if "\n" in text else str(error)) from None
    return value


def write(value: Json, type: str) -> str:
    return str(value) if type == "string" else write_literal(value)


def assignments(field: str, text: str) -> dict[str, Json]:
    found: dict[str, Json] = read(field, text if text.startswith("{") else f"{{{text}\n}}")
    return found
