"""Runs tofu, and turns its machine-readable output into a log and errors that people can read."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from groundplan.adapters.tools.opentofu import explain
from groundplan.domain.base.model import Json
from groundplan.domain.templates.engines import Engine
from groundplan_runner.context import Finished, JobContext, TaskFailed
from groundplan_runner.tofu.lock_file import LockFile, NotLocked
from groundplan_runner.tofu.provider_cache import cached_providers
from groundplan_runner.tofu.shared_providers import SharedProviders

KEPT_ERRORS = 1000
SHOWN_ERRORS = 5
KEPT_CHARACTERS = 6000
# The runner describes the plan itself, once it is redacted.
UNLOGGED = {"planned_change", "resource_drift", "outputs"}
ADVICE = re.compile(
    r"\s*(You may now begin|Successfully configured|\[reset\]|Providers are signed|OpenTofu has been)"
)
_PRINTED_ERROR = re.compile(r"^(│ )?Error: ", re.M)
_NOT_LOCKED = "Error acquiring the state lock"
_HOLDER = re.compile(r"^\s*Who: +(\S.*)$", re.M)


@dataclass
class Diagnostic:
    summary: str
    detail: str = ""
    address: str = ""
    file: str = ""
    line: int = 0
    span: tuple[int, int] = (0, 0)
    context: str = ""

    def __str__(self) -> str:
        place = f"{self.file} line {self.line}" if self.file else ""
        where = ", ".join(filter(None, [self.address or self.context, place]))
        text = f"{self.summary} ({where})" if where else self.summary
        return f"{text}: {self.detail}" if self.detail else text


@dataclass
class Outcome:
    code: int = 0
    errors: list[Diagnostic] = field(default_factory=list)
    # What was not JSON, such as a crash or all that Terraform's `init` prints.
    text: str = ""

    @property
    def message(self) -> str:
        """The engine's own errors. Its exit status stands in only if it gave none."""
        errors = list(dict.fromkeys(map(str, self.errors)))
        if not errors and _PRINTED_ERROR.search(self.text):
            return explain(self.text)
        more = [f"The log has {len(errors) - SHOWN_ERRORS} more errors."] if errors[SHOWN_ERRORS:] else []
        ending = f"was killed by signal {-self.code}" if self.code < 0 else f"ended with status {self.code}"
        return "\n\n".join(errors[:SHOWN_ERRORS] + more) or f"The engine {ending}.\n{self.text}".strip()

    def check(self) -> None:
        if self.code:
            raise TaskFailed(self.message, logged=bool(self.errors))


@dataclass
class Tofu:
    job: JobContext
    program: Path
    module: Path
    env: dict[str, str]
    engine: Engine
    # The file of inputs, which holds secrets, and the variable that each of its lines sets.
    inputs: Path
    input_lines: list[str]
    # For commands that only prepare the real ones: nothing that they print is logged.
    quiet: bool = False
    # The address of an object that is Groundplan's own, which no log, count or list of orphans includes.
    unlisted: str = ""
    # Set if the engine cannot lock the state itself.
    lock_file: LockFile | None = None
    shared_providers: SharedProviders | None = None

    @property
    def is_opentofu(self) -> bool:
        return self.engine.name == "opentofu"

    @property
    def applies_with_var_file(self) -> bool:
        """Older releases refuse one beside a saved plan."""
        return not (self.is_opentofu and self.engine.is_before(1, 11))

    @property
    def var_file(self) -> str:
        return f"-var-file={self.inputs}"

    def init(self) -> None:
        # Terraform's `init` has had -json only since 1.9.
        options = ["-json", self.var_file] if self.is_opentofu else []
        with cached_providers(self.job, self.module, self.program):
            self.stream("init", "-input=false", "-get=false", "-lock=false", "-reconfigure", *options).check()

    def stream(
        self,
        command: str,
        *arguments: str,
        on_event: Callable[[Json], None] | None = None,
        log_errors: bool = True,
        writes_state: bool = False,
        saves: Path | None = None,
    ) -> Outcome:
        outcome = Outcome()

        def on_line(line: str) -> None:
            event = _event(line)
            if event is None:
                if line.strip():
                    # What comes before the first error is progress, and must not crowd the error out.
                    if _PRINTED_ERROR.match(line) and not _PRINTED_ERROR.search(outcome.text):
                        outcome.text = ""
                    if len(outcome.text) < KEPT_CHARACTERS:
                        outcome.text += self.job.secrets.mask(line)[:2000]
                    self.job.log(line)
                return
            if self.unlisted and event.get("hook", {}).get("resource", {}).get("addr") == self.unlisted:
                return
            if on_event:
                on_event(event)
            if event.get("@level") == "error" and not event.keys() & {"diagnostic", "hook"}:
                # `init` reports a backend or a state that it cannot read as a bare message.
                summary = event["@message"].strip().removeprefix("Error: ")
                event["diagnostic"] = {"severity": "error", "summary": summary}
            if "diagnostic" in event:
                diagnostic = self._diagnostic(event["diagnostic"])
                is_error = event["diagnostic"].get("severity") == "error"
                if is_error and len(outcome.errors) < KEPT_ERRORS:
                    outcome.errors.append(diagnostic)
                if (log_errors or not is_error) and not self.quiet:
                    self.job.log(f"{'Error' if is_error else 'Warning'}: {diagnostic}")
            elif self.quiet or (self.unlisted and event.get("type") == "change_summary"):
                return
            elif _worth_logging(command, event):
                self.job.log(event["@message"].strip("\n"))

        argv: list[str | Path] = [self.program, command, "-no-color", *arguments]
        run = partial(
            self.job.run, argv, self.module, on_line=on_line, writes_state=writes_state, saves=saves
        )
        try:
            outcome.code = self._run(command, run, writes_state).code
        except NotLocked as failure:
            outcome = Outcome(1, [Diagnostic(_NOT_LOCKED, str(failure))])
            self.job.log(f"Error: {outcome.message}")
        return outcome

    def quietly(
        self, command: str, *arguments: str, into: Path | bool = False, writes_state: bool = False
    ) -> Finished:
        """For commands whose output holds secrets. OpenTofu may need variables to read the configuration."""
        options = ["-no-color", *([self.var_file] if self.is_opentofu else [])]
        argv: list[str | Path] = [self.program, *command.split(), *options, *arguments]
        run = partial(self.job.run, argv, self.module, capture=into, quiet=True, writes_state=writes_state)
        try:
            return self._run(command.split()[0], run, writes_state)
        except NotLocked as failure:
            # Not raised, so that a state which could not be pushed is still handed over.
            return Finished(1, "", f"Error: {_NOT_LOCKED}\n{failure}")

    def _run(self, command: str, run: Callable[[dict[str, str]], Finished], writes_state: bool) -> Finished:
        """`run` takes the environment."""

        def with_providers() -> Finished:
            if self.shared_providers is None:
                return run(self.env)
            with self.shared_providers.serving(command, self.env) as env:
                return run(env)

        return self.lock_file.around(with_providers) if self.lock_file and writes_state else with_providers()

    def _diagnostic(self, found: Json) -> Diagnostic:
        """Leaves out the quoted source and its values, which may be secrets that nobody has marked."""
        diagnostic = Diagnostic(
            found.get("summary", ""), found.get("detail", "").strip(), found.get("address", "")
        )
        if diagnostic.summary == _NOT_LOCKED and (who := _HOLDER.search(diagnostic.detail)):
            # tofu's own advice is a flag that nobody can give here.
            diagnostic.detail = (
                f"{who[1]} holds it. Run again when they are done. If nothing is running, an admin can "
                "remove the lock with `groundplan state unlock`."
            )
        if place := found.get("range"):
            line = place["start"]["line"]
            if Path(place["filename"]).name == self.inputs.name:
                names = self.input_lines[line - 1 : line]
                diagnostic.context = f'variable "{names[0]}"' if names and names[0] else "the variables"
                return diagnostic
            diagnostic.file = place["filename"]
            diagnostic.line = line
            diagnostic.span = (place["start"]["byte"], place["end"]["byte"])
            snippet = found.get("snippet") or {}
            declared = re.match(r'\s*((?:variable|output)\s+"?[\w-]+"?)', snippet.get("code", ""))
            used = [value["traversal"] for value in snippet.get("values") or []]
            variables = ", ".join(name for name in used if name.startswith("var."))
            diagnostic.context = declared[1] if declared else snippet.get("context") or variables
        return diagnostic


def _event(line: str) -> Json:
    try:
        event = json.loads(line) if line.startswith('{"@') else None
    except (ValueError, RecursionError):
        return None
    return event if event and isinstance(event.get("@message"), str) else None


def _worth_logging(command: str, event: Json) -> bool:
    kind = event.get("type")
    message = event["@message"]
    if kind == "version":
        return command == "init"
    if kind == "change_summary":
        return command == "apply"
    return bool(kind not in UNLOGGED and message.strip() and not ADVICE.match(message))
