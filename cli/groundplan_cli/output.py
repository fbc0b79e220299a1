"""All that the CLI prints passes here, so users' text is never markup and never steers the terminal."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import TextIO, TypeVar

import typer
from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.text import Text

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.wire.csv_lists import Columns, as_csv
from groundplan.wire.plan_text import Part as Part
from groundplan.wire.plan_text import harmless
from groundplan.wire.plan_text import value as value
from groundplan_cli import streams
from groundplan_cli.exits import ExitCode

T = TypeVar("T")


def say(*parts: Part) -> None:
    """One line of the result."""
    _write(sys.stdout, _text(parts))


def note(*parts: Part) -> None:
    """One line of progress or advice, on standard error."""
    _write(sys.stderr, _text(parts))


def block(text: str, *, indent: str = "", style: str = "", err: bool = False) -> None:
    """Text of several lines."""
    for line in re.split(r"\r?\n", text.removesuffix("\n")) if text else []:
        (note if err else say)(indent, (line.expandtabs(4), style))


def table(
    headings: Sequence[str], rows: Iterable[Sequence[Part]], *, empty: str = "", indent: str = ""
) -> None:
    """One line a row and nothing cut off, so that an id can be copied and `grep` works."""
    cells = [[_text([cell]) for cell in row] for row in rows]
    if not cells:
        if empty:
            note(empty)
        return
    if headings:
        cells.insert(0, [Text(heading.upper(), "dim") for heading in headings])
    widths = [min(max(cell.cell_len for cell in column), 60) for column in zip(*cells, strict=True)]
    for row in cells:
        line = Text(indent)
        for cell, width in zip(row, widths, strict=True):
            line.append_text(cell).append(" " * (max(width - cell.cell_len, 0) + 2))
        line.rstrip()
        _write(sys.stdout, line)


def facts(pairs: Iterable[tuple[str, Part | None]]) -> None:
    """Names beside their values. A pair without a value is left out."""
    table([], ([(name, "dim"), shown] for name, shown in pairs if shown), indent="  ")


def heading(text: str) -> None:
    say()
    say((text, "bold"))


def result(content: object) -> bool:
    """Prints the JSON if `--json` was given, and tells whether it was. Call it once in every command."""
    stream = streams.json_stream()
    if stream is not None:
        print(json.dumps(_plain(content), indent=2), file=stream, flush=True)
    return stream is not None


def csv(columns: Columns[T], items: Iterable[T]) -> None:
    if streams.json_stream():
        raise Invalid("Give either --csv or --json.")
    sys.stdout.buffer.write(as_csv(columns, items).encode(errors="replace"))


def done(content: object, *parts: Part) -> None:
    """The end of a command that changed something."""
    if not result(content):
        say(("✓ ", "green"), *parts)


def moment(time: datetime | None) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M:%S") if time else ""


def interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str, *, secret: bool = False) -> str:
    try:
        return str(typer.prompt(harmless(question), "", show_default=False, hide_input=secret, err=True))
    except typer.Abort:
        note()
        raise KeyboardInterrupt from None


def confirm(question: str, yes: bool) -> None:
    """Ends the command unless the user agrees."""
    if yes:
        return
    if not interactive():
        raise Invalid(f"{question} There is no terminal to ask on, so add --yes.")
    if ask(f"{question} [y/N]").strip().lower() not in ("y", "yes"):
        note("Nothing was changed.")
        raise typer.Exit(ExitCode.STOPPED)


@contextmanager
def busy(doing: str) -> Iterator[Callable[[str], None]]:
    """A spinner in a terminal, and one line elsewhere. Yields a function that sets the text beside it."""
    console = _console(sys.stderr)
    if not console.is_interactive:
        note((f"{doing}...", "dim"))
        yield lambda _: None
        return
    from rich.live import Live
    from rich.spinner import Spinner

    def detail(text: str) -> None:
        line = _text([doing, (f"  {text}", "dim")])
        line.truncate(max(console.width - 4, 10), overflow="ellipsis")
        spinner.update(text=line)

    spinner = Spinner("dots", _text([doing]), style="cyan")
    with Live(spinner, console=console, transient=True, redirect_stdout=False, redirect_stderr=False):
        yield detail


def _plain(content: object) -> Json:
    if isinstance(content, dict):
        return {key: _plain(item) for key, item in content.items()}
    if isinstance(content, list | tuple):
        return [_plain(item) for item in content]
    # A word that a newer server added to an enumeration is no reason for a warning.
    dump = getattr(content, "model_dump", None)
    return dump(mode="json", by_alias=True, warnings=False) if dump else to_jsonable_python(content)


def _text(parts: Iterable[Part]) -> Text:
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((harmless(text), style) for text, style in styled))


def _write(stream: TextIO, line: Text) -> None:
    console = _console(stream)
    if console.is_terminal:
        console.print(line)
    else:
        print(line.plain, file=stream, flush=True)


@lru_cache(maxsize=2)
def _console(stream: TextIO) -> Console:
    return Console(file=stream, markup=False, highlight=False, emoji=False, soft_wrap=True)
