"""Takes the secrets out of tofu's JSON plan, which holds them all in clear."""

import re
from collections.abc import Collection, Iterator, Mapping

from groundplan.domain.base.model import Json
from groundplan_runner.masking import SHORTEST, Secrets
from groundplan_runner.tofu.plan_json import (
    Instance,
    Marks,
    ModuleValues,
    Output,
    PlanJson,
    ResourceChange,
    ResourceValues,
    ValueChange,
    Values,
    prior_resources,
    sensitive_variables,
)

# Two words, so that a policy can tell a secret that changes from one that does not.
HIDDEN = "(sensitive)"
HIDDEN_CHANGED = "(sensitive, changed)"
# Providers also mark what is often public, such as the value of a parameter that holds a VPC's id.
SECRET_NAME = re.compile(r"password|passphrase|secret|token|private_key|access_key|connection_string", re.I)


class Hidden(str):
    """Stands where a secret was, and cannot be mistaken for a user's text that reads the same."""


def learn(secrets: Secrets, kind: str, attribute: str, value: Json) -> None:
    """Notes a value that an object of the type `kind` marks as sensitive.

    It is always masked in logs, but hidden in other objects' attributes only if it is surely a secret.
    """
    surely = kind.startswith(("random_", "tls_", "terraform_data")) or SECRET_NAME.search(attribute)
    secrets.add(value, logs_only=not surely)


def learn_output(secrets: Secrets, value: Json) -> None:
    secrets.add(value, logs_only=isinstance(value, dict | list))


def marked_values(resource: ResourceValues) -> list[Json]:
    """The values that an object of the plan's prior state marks as sensitive."""
    return [value for _, value in _marked(resource.get("values"), resource.get("sensitive_values"), "")]


def child(value: Json, step: str | int) -> Json:
    """The part of a value, or of its marks, at one key or index. None if there is no such part."""
    if isinstance(value, dict):
        return value.get(step)
    if isinstance(value, list):
        return value[step] if isinstance(step, int) and step < len(value) else None
    return None


def redacted(plan: PlanJson, secrets: Secrets, secret_variables: Collection[str]) -> PlanJson:
    """A copy of the plan in which every marked value, and every value that holds a known secret, is hidden.

    The plan's own secrets are added to `secrets` first. Only the known parts of the format are copied, since
    a part that a later OpenTofu adds might hold a secret.
    """
    return _Redaction(plan, secrets, secret_variables).document()


class _Redaction:
    def __init__(self, plan: PlanJson, secrets: Secrets, secret_variables: Collection[str]) -> None:
        self._plan = plan
        self._secrets = secrets
        self._secret_variables = sensitive_variables(plan) | set(secret_variables)
        for name in self._secret_variables:
            secrets.add(plan.get("variables", {}).get(name, {}).get("value"))

        # What is marked on one side, or at one time, is hidden wherever that object is shown.
        self._marks: dict[str, list[Marks]] = {}
        # A provider may copy a marked argument into an attribute that has no mark.
        self._echoes: dict[str, set[str]] = {}
        for resource in prior_resources(plan):
            self._note(resource, resource.get("values"), resource.get("sensitive_values"))
        for changed in (*plan.get("resource_changes", []), *plan.get("resource_drift", [])):
            change = changed["change"]
            self._note(changed, change.get("before"), change.get("before_sensitive"))
            self._note(changed, change.get("after"), change.get("after_sensitive"))
        for name, change in plan.get("output_changes", {}).items():
            if has_mark(change.get("before_sensitive")) or has_mark(change.get("after_sensitive")):
                self._marks[f"output.{name}"] = [True]
                learn_output(secrets, change.get("before"))
                learn_output(secrets, change.get("after"))

    def document(self) -> PlanJson:
        plan = self._plan
        kept = ("format_version", "terraform_version", "timestamp", "errored", "applyable", "complete")
        marked = set().union(*self._echoes.values())
        document: PlanJson = _only(plan, kept)
        document |= {
            "variables": {
                name: {"value": self._hide(one.get("value"), [name in self._secret_variables], marked)}
                for name, one in plan.get("variables", {}).items()
            },
            "resource_changes": [self._resource_change(one) for one in plan.get("resource_changes", [])],
            "resource_drift": [self._resource_change(one) for one in plan.get("resource_drift", [])],
            "output_changes": {
                name: self._change(f"output.{name}", change)
                for name, change in plan.get("output_changes", {}).items()
            },
            "planned_values": self._values(plan.get("planned_values", {})),
            "prior_state": {"values": self._values(plan.get("prior_state", {}).get("values", {}))},
            "configuration": self._configuration(plan.get("configuration", {})),
        }
        return document

    def _note(self, resource: Instance, values: Json, marks: Marks) -> None:
        if not has_mark(marks):
            return
        self._marks.setdefault(resource["address"], []).append(marks)
        for attribute, value in _marked(values, marks, ""):
            learn(self._secrets, resource["type"], attribute, value)
            self._echoes.setdefault(resource["address"], set()).update(texts(value))

    def _resource_change(self, resource: ResourceChange) -> ResourceChange:
        return {**resource, "change": self._change(resource["address"], resource["change"])}

    def _change(self, address: str, change: ValueChange) -> ValueChange:
        marks = self._marks.get(address, [])
        echoes = self._echoes.get(address, set())
        is_object = not address.startswith("output.")
        before, after = self._pair(change.get("before"), change.get("after"), marks, echoes, is_object)
        shown: ValueChange = {"actions": change["actions"], "before": before, "after": after}
        shown["after_unknown"] = _shaped(change.get("after_unknown", False), after)
        shown["replace_paths"] = [p for p in change.get("replace_paths", []) if not self._secrets.found_in(p)]
        if "importing" in change:
            shown["importing"] = {"id": self._hide(change["importing"].get("id", ""), [], echoes)}
        return shown

    def _pair(
        self, before: Json, after: Json, marks: list[Marks], echoes: set[str], is_object: bool = False
    ) -> tuple[Json, Json]:
        """Redacts both sides of a change together: where either side is secret, both are hidden.

        Otherwise the old value of something that has just become a secret would be shown.
        """
        if any(mark is True for mark in marks):
            return _hidden(before, after)
        shapes = {type(side) for side in (before, after) if side is not None}
        # A map whose keys hold a secret is hidden whole. Attribute names match one only by chance.
        if shapes == {dict} and (is_object or not self._secrets.found_in([*(before or ()), *(after or ())])):
            return self._pair_of_maps(before, after, marks, echoes)
        if shapes == {list}:
            return self._pair_of_lists(before, after, marks, echoes)
        both = [before, after]
        echoed = bool(echoes) and not echoes.isdisjoint(texts(both))
        if echoed or any(map(has_mark, marks)) or self._secrets.found_in(both):
            return _hidden(before, after)
        return before, after

    def _pair_of_maps(
        self, before: Json, after: Json, marks: list[Marks], echoes: set[str]
    ) -> tuple[Json, Json]:
        pairs = {
            key: self._pair(child(before, key), child(after, key), _inner(marks, key), echoes)
            for key in {**(before or {}), **(after or {})}
        }
        if before:
            before = {key: pairs[key][0] for key in before}
        if after:
            after = {key: pairs[key][1] for key in after}
        return before, after

    def _pair_of_lists(
        self, before: Json, after: Json, marks: list[Marks], echoes: set[str]
    ) -> tuple[Json, Json]:
        pairs = [
            self._pair(child(before, at), child(after, at), _inner(marks, at), echoes)
            for at in range(max(len(before or ()), len(after or ())))
        ]
        if before:
            before = [pair[0] for pair in pairs[: len(before)]]
        if after:
            after = [pair[1] for pair in pairs[: len(after)]]
        return before, after

    def _hide(self, value: Json, marks: list[Json], echoes: set[str]) -> Json:
        return self._pair(value, None, marks, echoes)[0]

    def _values(self, values: Values) -> Values:
        outputs: dict[str, Output] = {}
        for name, output in values.get("outputs", {}).items():
            marks = [output.get("sensitive"), *self._marks.get(f"output.{name}", [])]
            outputs[name] = {
                "sensitive": True in marks,
                "value": self._hide(output.get("value"), marks, set()),
            }
        return {"outputs": outputs, "root_module": self._module(values.get("root_module", {}))}

    def _module(self, module: ModuleValues) -> ModuleValues:
        resources: list[ResourceValues] = []
        for resource in module.get("resources", []):
            address = resource["address"]
            marks = [resource.get("sensitive_values"), *self._marks.get(address, [])]
            kept = ("address", "mode", "type", "name", "index", "provider_name", "depends_on", "tainted")
            echoes = self._echoes.get(address, set())
            values, _ = self._pair(resource.get("values"), None, marks, echoes, is_object=True)
            resources.append(_only(resource, kept) | {"values": values})
        inner = [self._module(one) for one in module.get("child_modules", [])]
        return {"address": module.get("address", ""), "resources": resources, "child_modules": inner}

    def _configuration(self, node: Json, parent: str = "", grandparent: str = "") -> Json:
        """Hides every literal and default, which nothing marks, and the credentials in a module's URL."""
        if isinstance(node, list):
            return [self._configuration(item, parent, grandparent) for item in node]
        if isinstance(node, dict):
            return {
                name: HIDDEN
                if name == "constant_value" or (name == "default" and grandparent == "variables")
                else self._configuration(item, name, parent)
                for name, item in node.items()
            }
        if isinstance(node, str) and parent == "source":
            node = re.sub(r"(?<=//)[^/@]*@|(?<=[?&])(?!ref=)[^&]*", "", node)
        return HIDDEN if self._secrets.found_in(node) else node


def _hidden(before: Json, after: Json) -> tuple[Hidden | None, Hidden | None]:
    """The placeholders for both sides. They still say whether a side is absent, and whether it changes."""
    hidden_before = None if before is None else Hidden(HIDDEN)
    if after is None:
        return hidden_before, None
    changed = before is not None and before != after
    return hidden_before, Hidden(HIDDEN_CHANGED if changed else HIDDEN)


def _only(part: Mapping[str, object], names: Collection[str]) -> Json:
    return {name: part[name] for name in names if name in part}


def texts(value: Json) -> Iterator[str]:
    """The strings in a value that are long enough to be recognised elsewhere."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)
    elif isinstance(value, str) and len(value) >= SHORTEST:
        yield value


def _inner(marks: list[Json], step: str | int) -> list[Json]:
    return [inner for mark in marks if (inner := child(mark, step))]


def has_mark(marks: Marks) -> bool:
    if isinstance(marks, dict | list):
        return any(map(has_mark, marks.values() if isinstance(marks, dict) else marks))
    return marks is True


def _marked(value: Json, marks: Marks, attribute: str) -> Iterator[tuple[str, Json]]:
    """Each marked part of a value, with the name of the innermost attribute that holds it."""
    if marks is True:
        yield attribute, value
    elif isinstance(marks, dict):
        for name, inner in marks.items():
            yield from _marked(child(value, name), inner, name)
    elif isinstance(marks, list):
        for at, inner in enumerate(marks):
            yield from _marked(child(value, at), inner, attribute)


def _shaped(unknown: Json, after: Json) -> Json:
    """The keys of a hidden map are part of the secret, and would show in the marks of its unknown parts."""
    if isinstance(after, Hidden):
        return has_mark(unknown)
    if isinstance(unknown, dict):
        return {name: _shaped(inner, child(after, name)) for name, inner in unknown.items()}
    if isinstance(unknown, list):
        return [_shaped(inner, child(after, at)) for at, inner in enumerate(unknown)]
    return unknown
