"""Questions that OpenTofu answers without an init: what a module declares, and what an expression means."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from groundplan.adapters.tools.toolchain import command_user, executable
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError
from groundplan.domain.hcl.numbers import read_number

SECONDS = 120
ERRORS_SHOWN = 5

# Errors name files by their path through this link, which is then cut off.
_LINK = "inspected-module"
_FRAME = re.compile(r"^[╷│╵] ?", re.M)
_DIAGNOSTIC = re.compile(r"^(Error|Warning): ", re.M)
_PLACE = re.compile(r"^ +on (.+?) line (\d+)\b", re.M)
_EXCERPT = re.compile(r"^ +(on .+ line \d+.*|with .+,|\d+:.*|[├│].*|\(source code not available\))$", re.M)
_NAMES_SOMETHING = re.compile(r"(?!(true|false|null)\b)[^\W\d]")


def show_module(folder: Path) -> dict[str, Json]:
    """The reply of `tofu show -json -module`. It holds the defaults of sensitive variables."""
    with tempfile.TemporaryDirectory() as home:
        settings = Path(home) / "cli.tfrc"
        settings.touch()
        (Path(home) / _LINK).symlink_to(folder.resolve())
        env = {"HOME": home, "TF_DATA_DIR": home, "TF_CLI_CONFIG_FILE": str(settings)}
        try:
            done = subprocess.run(
                [executable("tofu"), "show", "-no-color", "-json", f"-module={_LINK}"],
                # Inside the folder, it would ask for the variables of an encryption block.
                cwd=home,
                env=env | {"PATH": os.environ.get("PATH", os.defpath), "CHECKPOINT_DISABLE": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=SECONDS,
                user=command_user(),
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Invalid(f"OpenTofu could not read the module within {SECONDS} seconds.") from None
    printed, complaint = (output.decode(errors="replace") for output in (done.stdout, done.stderr))
    reply = next((line for line in printed.split("\n") if line.startswith("{")), None)
    if done.returncode or reply is None:
        raise Invalid(explain((complaint or printed).replace(f"{_LINK}/", "")))
    shown: dict[str, Json] = json.loads(reply, parse_float=read_number, parse_int=read_number)
    return shown


def evaluate(expression: str) -> Json:
    """The value of a constant expression such as `60 * 60`, worked out as a variable's default is."""
    if _NAMES_SOMETHING.match(expression):
        raise HclError("Expected a value, not a name or a function. Text needs double quotes.")
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "main.tf").write_text(f'variable "it" {{\n  default = {expression}\n}}\n', "utf-8")
        try:
            return show_module(Path(folder))["root_module"]["variables"]["it"].get("default")
        except Invalid:
            # OpenTofu's own words could quote a secret.
            raise HclError(
                "This is not a constant value. Text needs double quotes, and ${ in it is written $${."
            ) from None


def explain(output: str) -> str:
    """The errors that `tofu -no-color` printed, one to a line with its file and line, without excerpts."""
    pieces = _DIAGNOSTIC.split(_FRAME.sub("", output))
    errors = [
        _one_line(text) for kind, text in zip(pieces[1::2], pieces[2::2], strict=True) if kind == "Error"
    ]
    errors = list(dict.fromkeys(errors))
    if not errors:
        return " ".join(output.split())[-1000:] or "OpenTofu failed and gave no reason."
    more = [f"And {len(errors) - ERRORS_SHOWN} more."] if len(errors) > ERRORS_SHOWN else []
    return "\n".join(errors[:ERRORS_SHOWN] + more)


def _one_line(diagnostic: str) -> str:
    summary, _, rest = diagnostic.partition("\n")
    place = _PLACE.search(rest)
    detail = " ".join(_EXCERPT.sub("", rest).split())[:1000]
    where = f"{place[1]} line {place[2]}: " if place else ""
    return f"{where}{summary.strip().rstrip('.')}. {detail}".strip()
