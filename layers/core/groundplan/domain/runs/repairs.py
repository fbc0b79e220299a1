"""What an admin can ask of a run beyond the module's own plan."""

import re

from pydantic import Field

from groundplan.domain.base.model import Model

_NAME = r"[^\W\d][\w-]*"
_STRING = r'"(?:[^"\\$%\x00-\x1f]|\\["\\nrt]|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\$\$\{|%%\{|[$%](?!\{))*"'
_KEY = rf"\[(?:[0-9]+|{_STRING})\]"
_MODULE = rf"module\.{_NAME}(?:{_KEY})?"
_ADDRESS = re.compile(rf"(?:{_MODULE}\.)*(?:{_MODULE}|(?:data\.)?{_NAME}\.{_NAME}(?:{_KEY})?)")


def is_address(text: str) -> bool:
    return len(text) <= 2000 and _ADDRESS.fullmatch(text) is not None


def address_fault(text: str) -> str | None:
    if is_address(text):
        return None
    return f'{text[:200]!r} is not an address, such as aws_vpc.main or module.net.aws_subnet.this["a"].'


class Repairs(Model):
    replace: list[str] = []
    targets: list[str] = []
    forget: list[str] = []
    imports: dict[str, str] = {}
    moves: dict[str, str] = {}
    # False plans from the state alone. It is shown only then.
    refresh: bool = Field(default=True, exclude_if=bool)

    @property
    def addresses(self) -> list[str]:
        return [*self.replace, *self.targets, *self.forget, *self.imports, *self.moves, *self.moves.values()]

    def __bool__(self) -> bool:
        return bool(self.addresses) or not self.refresh
