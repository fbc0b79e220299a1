"""HCL's literal values, read and written. Working out any other expression is left to OpenTofu."""

import re
from collections.abc import Callable, Iterator
from typing import NoReturn

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json
from groundplan.domain.hcl.numbers import number_text, read_number

_COMMENT = r"#[^\n]*|//[^\n]*|/\*.*?\*/"
_SPACE = re.compile(rf"(?:[ \t\r]+|{_COMMENT})*", re.S)
_LINES = re.compile(rf"(?:[ \t\r\n]+|{_COMMENT})*", re.S)
# Letters of any script, with the combining marks that `\w` leaves out.
_NAME = re.compile(r"[^\W\d](?:[\w-]|[\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e])*")
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_HEREDOC = re.compile(r"<<(-?)([^\W\d][\w-]*)\r?\n")
_TEMPLATE = re.compile(r"\$\$\{|%%\{|[$%]\{")
_QUOTED = re.compile(r'\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\.|["\n]|\$\$\{|%%\{|[$%]\{')
_ESCAPES = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', "\\\\": "\\", "$${": "${", "%%{": "%{"}
_WRITTEN = {meaning: escape for escape, meaning in _ESCAPES.items()}
_NEEDS_ESCAPE = re.compile(r'(?<![$%])[$%]+\{|["\\\x00-\x1f\x7f]')
_KEYWORDS = {"true": True, "false": False, "null": None}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}

Evaluate = Callable[[str], Json]


class HclError(ValueError):
    """Never quotes a value, which may be a secret."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class _Computed(Exception):
    """The expression is more than a literal."""


class Reader:
    """Moves through HCL text. `evaluate` is given each expression that is not a literal."""

    def __init__(self, text: str, evaluate: Evaluate | None = None) -> None:
        self.text = text
        self.at = 0
        self._evaluate = evaluate

    def fail(self, message: str, at: int | None = None) -> NoReturn:
        raise HclError(message, self.text.count("\n", 0, self.at if at is None else at) + 1)

    def peek(self, *, lines: bool = True) -> str:
        """The next character after space and comments; empty at the end."""
        self._match(_LINES if lines else _SPACE)
        return self.text[self.at : self.at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.at += found
        return found

    def expect(self, character: str) -> None:
        if not self.take(character):
            self.fail(f'Expected "{character}".')

    def end(self) -> None:
        if self.peek():
            self.fail("Expected nothing more.")

    def name(self) -> str | None:
        self.peek()
        return self._match(_NAME)

    def quoted(self) -> str:
        if self.peek() != '"':
            self.fail("Expected text in double quotes.")
        return self._quoted(0, literal=False)

    def items(self, opener: str) -> Iterator[None]:
        """Stops at each item between brackets. In braces a new line does the work of a comma."""
        self.expect(opener)
        start, closer = self.at, _CLOSERS[opener]
        while not self.take(closer):
            if not self.peek():
                self.fail(f'This "{opener}" is never closed.', start)
            yield
            on_new_line = opener == "{" and self.peek(lines=False) == "\n"
            if not (self.take(",") or on_new_line or self.peek() in (closer, "")):
                self.fail(f'Expected "," or "{closer}".')

    def value(self, depth: int = 0, *, ends_with_line: bool = False) -> Json:
        self._within_limit(depth)
        self.peek()
        start = self.at
        try:
            found = self._literal(depth)
            end = self.at
            if self.peek(lines=not ends_with_line) in ("", "\n", ",", ")", "]", "}"):
                self.at = end
                return found
            if self._match(_NAME) or self.peek() == '"':
                self.fail("Expected a comma or a new line after a value.", end)
        except _Computed:
            pass
        self.at = start
        self._skip(depth, ends_with_line=ends_with_line)
        if self.at == start:
            self.fail("Expected a value.")
        if self._evaluate is None:
            self.fail("Expected a plain value. Text needs double quotes.", start)
        try:
            return self._evaluate(self.text[start : self.at])
        except HclError as error:
            self.fail(str(error), start)

    def expression(self) -> str:
        """The text of an argument's expression, which ends with its line."""
        self.peek()
        start = self.at
        self._skip(0, ends_with_line=True)
        return self.text[start : self.at]

    def _literal(self, depth: int) -> Json:
        first = self.peek()
        if first == '"':
            return self._quoted(depth, literal=True)
        if first in ("[", "{"):
            inside = Reader(self.text)
            inside.at = self.at + 1
            if inside.name() == "for" and inside.name():
                raise _Computed
            return [self.value(depth + 1) for _ in self.items("[")] if first == "[" else self._object(depth)
        if _HEREDOC.match(self.text, self.at):
            return _TEMPLATE.sub(_unescape_template, self._heredoc())
        if digits := self._match(_NUMBER):
            number = read_number(digits)
            return self.fail("This number is too large.") if number is None else number
        if (word := self.name()) in _KEYWORDS:
            return _KEYWORDS[word]
        raise _Computed

    def _object(self, depth: int) -> dict[str, Json]:
        found: dict[str, Json] = {}
        for _ in self.items("{"):
            start = self.at
            key = self.name()
            if key is None:
                written = self._literal(depth + 1)
                if isinstance(written, list | dict):
                    self.fail("A key must be text.", start)
                key = written if isinstance(written, str) else write_literal(written)
            if not (self.take("=") or self.take(":")):
                self.fail('Expected "=" after a key. A key with a dot or a space needs double quotes.', start)
            if key in found:
                self.duplicate_key(start)
            found[key] = self.value(depth + 1, ends_with_line=True)
        return found

    def duplicate_key(self, at: int) -> None:
        """In HCL the later value wins."""

    def _quoted(self, depth: int, *, literal: bool) -> str:
        start = self.at
        self.at += 1
        parts = []
        while (mark := _QUOTED.search(self.text, self.at)) and mark[0] != "\n":
            parts.append(self.text[self.at : mark.start()])
            self.at = mark.end()
            if mark[0] == '"':
                return "".join(parts)
            if mark[0] in ("${", "%{"):
                if literal:
                    raise _Computed
                self.skip_to("}", depth)
            else:
                parts.append(_ESCAPES.get(mark[0]) or self._code_point(mark[0]))
        return self.fail("This text has no closing quote.", start)

    def _code_point(self, escape: str) -> str:
        code = int(escape[2:], 16) if len(escape) > 2 else -1
        if not 0 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
            self.fail(r"This is not an escape that HCL knows. Write a backslash as \\.")
        return chr(code)

    def _heredoc(self) -> str:
        opening = _HEREDOC.match(self.text, self.at)
        assert opening
        closing = re.compile(rf"^[ \t]*{opening[2]}[ \t\r]*$", re.M).search(self.text, opening.end())
        if not closing:
            self.fail("This heredoc is never closed.")
        self.at = closing.end()
        lines = re.findall(r"[^\n]*\n", self.text[opening.end() : closing.start()])
        if not opening[1]:
            return "".join(lines)
        indent = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
        return "".join(line[indent:] if line.strip() else line for line in lines)

    def _skip(self, depth: int, *, ends_with_line: bool = False) -> None:
        """Moves past one expression without understanding it."""
        self._within_limit(depth)
        while (character := self.peek(lines=not ends_with_line)) not in ("", "\n", ",", ")", "]", "}"):
            if character == '"':
                self._quoted(depth, literal=False)
            elif _HEREDOC.match(self.text, self.at):
                self._heredoc()
            else:
                self.at += 1
                if character in _CLOSERS:
                    self.skip_to(_CLOSERS[character], depth)

    def skip_to(self, closer: str, depth: int = 0) -> None:
        """Moves past the bracket that closes an open one."""
        self._skip(depth + 1)
        while self.take(","):
            self._skip(depth + 1)
        self.expect(closer)

    def _within_limit(self, depth: int) -> None:
        if depth > limits.NESTING:
            self.fail(f"This is nested more than {limits.NESTING} levels deep.")

    def _match(self, pattern: re.Pattern[str]) -> str | None:
        found = pattern.match(self.text, self.at)
        if not found:
            return None
        self.at = found.end()
        return found[0]


def _unescape_template(mark: re.Match[str]) -> str:
    if mark[0] not in _ESCAPES:
        raise _Computed
    return _ESCAPES[mark[0]]


def write_literal(value: Json) -> str:
    """One line of HCL that means exactly this value."""
    if isinstance(value, dict):
        pairs = (f"{_write_key(key)} = {write_literal(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(write_literal, value)) + "]"
    if isinstance(value, str):
        return '"' + _NEEDS_ESCAPE.sub(_escape, value) + '"'
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return number_text(value)


def _write_key(key: str) -> str:
    bare = key.isascii() and _NAME.fullmatch(key) and key != "for" and key not in _KEYWORDS
    return key if bare else write_literal(key)


def _escape(found: re.Match[str]) -> str:
    return _WRITTEN.get(found[0]) or "".join(f"\\u{ord(character):04x}" for character in found[0])
