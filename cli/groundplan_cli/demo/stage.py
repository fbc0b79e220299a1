"""What a scene can do: tell, and run a command as somebody."""

import os
import shlex
import shutil
import sys
import textwrap
import time
from pathlib import Path
from typing import NoReturn

import typer

from groundplan.client import Client
from groundplan.client.models import NewToken
from groundplan_cli import main, output
from groundplan_cli.commands.template_import import follow_import
from groundplan_cli.demo.platform import Platform
from groundplan_cli.exits import ExitCode

ADMIN = "admin"
_PACKAGED = Path(__file__).with_name("templates")
EXAMPLES = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "examples" / "templates"


class Stage:
    def __init__(self, platform: Platform) -> None:
        self.platform = platform
        self.client = Client(platform.url, platform.token)
        self._tokens = {ADMIN: platform.token}

    def tell(self, text: str) -> None:
        output.say()
        output.block(textwrap.fill(text, width()))
        _breathe(len(text) / 120)

    def run(self, command: str, *, by: str = ADMIN, expect: ExitCode = ExitCode.OK) -> None:
        """Shows a command and runs it as if it had been typed. Any other exit code ends the demo."""
        output.say()
        output.say(
            (by, "green" if by == ADMIN else "magenta"), (" $ ", "dim"), (f"groundplan {command}", "bold")
        )
        _breathe(0.4)
        if by not in self._tokens:
            self._tokens[by] = self.client.tokens.create(NewToken(principal=by)).token
        os.environ |= {"GROUNDPLAN_URL": self.platform.url, "GROUNDPLAN_TOKEN": self._tokens[by]}
        code = main.run(shlex.split(command))
        if code == ExitCode.INTERRUPTED:
            raise KeyboardInterrupt
        if code != expect:
            self._give_up()

    def finish_import(self, template: str, version: str) -> None:
        """Waits for an import that was started with --detach."""
        try:
            follow_import(self.client, template, version)
        except typer.Exit:
            self._give_up()

    def _give_up(self) -> NoReturn:
        log = self.platform.data / "platform.log"
        output.note((f"The demo ends here, as that did not go as planned. The log is {log}.", "red"))
        raise typer.Exit(ExitCode.FAILED)


def width() -> int:
    return min(shutil.get_terminal_size((100, 24)).columns, 100)


def _breathe(seconds: float) -> None:
    """Time to read, if anybody is watching."""
    if sys.stdout.isatty():
        time.sleep(seconds)
