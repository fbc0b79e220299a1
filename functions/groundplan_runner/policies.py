"""Rego policies, evaluated by opa with no way out of the process. One that cannot be evaluated denies."""

import json
import tempfile
from pathlib import Path

from groundplan.adapters.tools import toolchain
from groundplan.domain.base.model import Json
from groundplan.domain.runs.plans import PolicyResult
from groundplan.wire.jobs import PolicySource, PolicyTask, ScopeCost
from groundplan_runner.context import JobContext, TaskFailed

SECONDS = 30
MESSAGES = 20
MESSAGE_CHARACTERS = 500
REPLY_BYTES = 16 * 1024 * 1024
RULES = ("deny", "warn", "approve")
FORBIDDEN = {"http.send", "net.lookup_ip_addr", "opa.runtime", "json.match_schema", "json.verify_schema"}
# A rule that is undefined for this input would make a plain reference to it undefine the whole query.
QUERY = "{" + ", ".join(f'"{rule}": [x | x := data.groundplan.{rule}]' for rule in RULES) + "}"


class Broken(Exception):
    pass


def try_policies(task: PolicyTask, job: JobContext) -> list[PolicyResult]:
    if task.context is None:
        return judge(job, task.policies, None)
    job.download("plan.json", job.folder / "plan.json")
    return judge(
        job, task.policies, {**task.context, "plan": json.loads((job.folder / "plan.json").read_bytes())}
    )


def judge(job: JobContext, policies: list[PolicySource], document: Json) -> list[PolicyResult]:
    """Without a document, only checks them: each passes, or denies with its fault."""
    if not policies:
        return []
    opa = _Opa(job, document)
    results = []
    for policy in policies:
        try:
            opa.load(policy.rego)
            result = opa.check(policy) if document is None else opa.evaluate(policy)
        except Broken as fault:
            result = PolicyResult(
                policy=policy.name, outcome="deny", messages=[f"The policy is broken: {fault}"]
            )
        shown = [job.secrets.mask(message)[:MESSAGE_CHARACTERS] for message in result.messages[:MESSAGES]]
        more = len(result.messages) - len(shown)
        result.messages = shown + ([f"And {more:,} more."] if more else [])
        job.log("\n  ".join([f"Policy {policy.name}: {result.outcome.replace('_', ' ')}", *result.messages]))
        results.append(result)
    return results


class _Opa:
    def __init__(self, job: JobContext, document: Json) -> None:
        self._job = job
        self._program = toolchain.executable("opa")
        # A new folder, in which no module can have left anything.
        self._folder = Path(tempfile.mkdtemp(prefix="policies-", dir=job.folder))
        self._document = document
        self._written: list[ScopeCost | None] = []
        try:
            capabilities = self._run("capabilities", "--current")
        except Broken as fault:
            raise TaskFailed(f"Policies cannot be evaluated, because opa does not work: {fault}") from None
        capabilities["builtins"] = [one for one in capabilities["builtins"] if one["name"] not in FORBIDDEN]
        (self._folder / "capabilities.json").write_text(json.dumps(capabilities | {"allow_net": []}), "utf-8")

    def load(self, rego: str) -> None:
        """Refuses a policy with the wrong package or no known rule, which would let every plan pass."""
        (self._folder / "policy.rego").write_bytes(rego.removeprefix("\ufeff").encode(errors="replace"))
        module = self._run("parse", "--format=json", "--json-include=locations", "policy.rego")
        if [part["value"] for part in module["package"]["path"]] != ["data", "groundplan"]:
            raise Broken(f"line {module['package']['location']['row']}: write `package groundplan`.")
        if not any(rule["head"]["ref"][0]["value"] in RULES for rule in module.get("rules", [])):
            raise Broken("line 1: it has no rule named deny, warn or approve.")

    def check(self, policy: PolicySource) -> PolicyResult:
        self._run("check", "--format=json", "--capabilities=capabilities.json", "policy.rego")
        return PolicyResult(policy=policy.name, outcome="pass")

    def _write_input(self, scope: ScopeCost | None) -> None:
        """A plan can be large, so it is written again only for a policy with another scope."""
        if self._written != [scope]:
            document = self._document | ({"scope": scope.model_dump()} if scope else {})
            (self._folder / "input.json").write_text(json.dumps(document), "utf-8")
            self._written = [scope]

    def evaluate(self, policy: PolicySource) -> PolicyResult:
        self._write_input(policy.scope)
        options = ["--format=json", "--capabilities=capabilities.json", "--strict-builtin-errors"]
        reply = self._run("eval", *options, "--data=policy.rego", "--input=input.json", QUERY)
        rules = reply["result"][0]["expressions"][0]["value"]
        if not all(isinstance(value, bool) for value in rules["approve"]):
            raise Broken("approve must be true or false.")
        if denials := _messages(rules["deny"]):
            return PolicyResult(policy=policy.name, outcome="deny", messages=denials)
        warnings = _messages(rules["warn"])
        if policy.may_approve and any(rules["approve"]):
            return PolicyResult(policy=policy.name, outcome="auto_approve", messages=warnings)
        return PolicyResult(policy=policy.name, outcome="warn" if warnings else "pass", messages=warnings)

    def _run(self, *arguments: str) -> Json:
        output = self._folder / "reply"
        env = {"HOME": str(self._folder), "GOMEMLIMIT": "1GiB"}
        done = self._job.run(
            [self._program, *arguments], self._folder, env, capture=output, quiet=True, timeout=SECONDS
        )
        if done.timed_out:
            raise Broken(f"it took longer than {SECONDS} seconds.")
        if output.stat().st_size > REPLY_BYTES:
            raise Broken("its messages are too long.")
        printed = output.read_text("utf-8", "replace")
        if done.code:
            raise Broken(
                _cause(printed.strip() or done.tail.strip() or f"opa ended with status {done.code}.")
            )
        return json.loads(printed or "null")


def _cause(printed: str) -> str:
    try:
        errors = json.loads(printed)["errors"][:3]
        return "; ".join(f"line {e.get('location', {}).get('row') or 1}: {e['message']}" for e in errors)
    except (ValueError, KeyError, TypeError):
        return printed


def _messages(values: list[Json]) -> list[str]:
    """Whatever shape a rule has, anything but false or empty counts."""
    value = values[0] if values else False
    if value is True:
        return ["The policy gives no reason."]
    if value is False:
        return []
    found = list(value) if isinstance(value, list | dict) else [value]
    return [one if isinstance(one, str) else json.dumps(one) for one in found]
