"""Takes the secrets out of tofu's JSON plan, which holds them all in clear."""

import re
from collections.abc import Collection, Iterator

from groundplan.domain.base.model import Json
from groundplan_runner.masking import SHORTEST, Secrets

# Two words, so that a policy can tell a secret that changes from one that does not.
HIDDEN = "(sensitive)"
HIDDEN_CHANGED = "(sensitive, changed)"
# Providers also mark what is often public, such as the value of a parameter that holds a VPC's id.
SECRET_NAME = re.compile(r"password|passphrase|secret|token|private_key|access_key|connection_string", re.I)


class Hidden(str):
    """Stands where a secret was, and cannot be mistaken for a user's text that reads the same."""


def learn(secrets: Secrets, kind: str, attribute: str, value: Json) -> None:
    """Notes a value that an object of the type `kind` marks as sensitive."""
    surely = kind.startswith(("random_", "tls_", "terraform_data")) or SECRET_NAME.search(attribute)
    secrets.add(value, logs_only=not surely)


def learn_output(secrets: Secrets, value: Json) -> None:
    secrets.add(value, logs_only=isinstance(value, dict | list))


def marked_values(resource: Json) -> list[Json]:
    """Of a resource in a plan's prior state."""
    return [value for _, value in _marked(resource.get("values"), resource.get("sensitive_values"), "")]


def child(value: Json, step: str | int) -> Json:
    """Of a value, or of its marks; a mark on the whole covers every part."""
    if isinstance(value, dict):
        return value.get(step)
    if isinstance(value, list):
        return value[step] if isinstance(step, int) and step < len(value) else None
    return None


def modules(module: Json) -> Iterator[Json]:
    yield module
    for inner in module.get("child_modules", []):
        yield from modules(inner)


def prior_resources(plan: Json) -> list[Json]:
    root = plan.get("prior_state", {}).get("values", {}).get("root_module", {})
    return [resource for module in modules(root) for resource in module.get("resources", [])]


def redacted(plan: Json, secrets: Secrets, secret_variables: Collection[str]) -> Json:
    """Holds only the parts of the format that are known here, since a new part might hold a secret."""
    return _Redaction(plan, secrets, secret_variables).document()


class _Redaction:
    def __init__(self, plan: Json, secrets: Secrets, secret_variables: Collection[str]) -> None:
        self._plan, self._secrets = plan, secrets
        declared = plan.get("configuration", {}).get("root_module", {}).get("variables", {})
        self._secret_variables = {name for name, one in declared.items() if one.get("sensitive")}
        self._secret_variables |= set(secret_variables)
        for name in self._secret_variables:
            secrets.add(plan.get("variables", {}).get(name, {}).get("value"))

        # What is marked on one side, or at one time, is hidden wherever that object is shown.
        self._marks: dict[str, list[Json]] = {}
        # A provider may copy a marked argument into an attribute that has no mark.
        self._echoes: dict[str, set[str]] = {}
        for resource in prior_resources(plan):
            self._note(resource, resource.get("values"), resource.get("sensitive_values"))
        for resource in (*plan.get("resource_changes", []), *plan.get("resource_drift", [])):
            for side in ("before", "after"):
                self._note(
                    resource, resource["change"].get(side), resource["change"].get(f"{side}_sensitive")
                )
        for name, change in plan.get("output_changes", {}).items():
            if any(has_mark(change.get(f"{side}_sensitive")) for side in ("before", "after")):
                self._marks[f"output.{name}"] = [True]
                learn_output(secrets, change.get("before"))
                learn_output(secrets, change.get("after"))

    def document(self) -> Json:
        plan = self._plan
        kept = ("format_version", "terraform_version", "timestamp", "errored", "applyable", "complete")
        marked = set().union(*self._echoes.values())
        return {name: plan[name] for name in kept if name in plan} | {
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

    def _note(self, resource: Json, values: Json, marks: Json) -> None:
        if not has_mark(marks):
            return
        self._marks.setdefault(resource["address"], []).append(marks)
        for attribute, value in _marked(values, marks, ""):
            learn(self._secrets, resource["type"], attribute, value)
            self._echoes.setdefault(resource["address"], set()).update(texts(value))

    def _resource_change(self, resource: Json) -> Json:
        return resource | {"change": self._change(resource["address"], resource["change"])}

    def _change(self, address: str, change: Json) -> Json:
        marks, echoes = self._marks.get(address, []), self._echoes.get(address, set())
        is_object = not address.startswith("output.")
        before, after = self._pair(change.get("before"), change.get("after"), marks, echoes, is_object)
        shown = {"actions": change["actions"], "before": before, "after": after}
        shown["after_unknown"] = _shaped(change.get("after_unknown", False), after)
        shown["replace_paths"] = [p for p in change.get("replace_paths", []) if not self._secrets.found_in(p)]
        if "importing" in change:
            shown["importing"] = {"id": self._hide(change["importing"].get("id", ""), [], echoes)}
        return shown

    def _pair(
        self, before: Json, after: Json, marks: list[Json], echoes: set[str], is_object: bool = False
    ) -> tuple[Json, Json]:
        """Both sides are walked together, so that a secret also hides what it replaces or gives way to."""
        if not any(mark is True for mark in marks):
            shapes = {type(side) for side in (before, after) if side is not None}
            # A map's keys can hold a secret. The names of an object's attributes only happen to match one.
            if shapes == {dict} and (
                is_object or not self._secrets.found_in([*(before or ()), *(after or ())])
            ):
                pairs = {
                    key: self._pair(child(before, key), child(after, key), _inner(marks, key), echoes)
                    for key in {**(before or {}), **(after or {})}
                }
                return before and {k: pairs[k][0] for k in before}, after and {k: pairs[k][1] for k in after}
            if shapes == {list}:
                items = [
                    self._pair(child(before, at), child(after, at), _inner(marks, at), echoes)
                    for at in range(max(len(before or ()), len(after or ())))
                ]
                return (
                    before and [item[0] for item in items[: len(before)]],
                    after and [item[1] for item in items[: len(after)]],
                )
            both = [before, after]
            echoed = echoes and not echoes.isdisjoint(texts(both))
            if not (echoed or any(map(has_mark, marks)) or self._secrets.found_in(both)):
                return before, after
        changed = before is not None and before != after
        return (
            None if before is None else Hidden(HIDDEN),
            None if after is None else Hidden(HIDDEN_CHANGED if changed else HIDDEN),
        )

    def _hide(self, value: Json, marks: list[Json], echoes: set[str]) -> Json:
        return self._pair(value, None, marks, echoes)[0]

    def _values(self, values: Json) -> Json:
        outputs = {}
        for name, output in values.get("outputs", {}).items():
            marks = [output.get("sensitive"), *self._marks.get(f"output.{name}", [])]
            outputs[name] = {
                "sensitive": True in marks,
                "value": self._hide(output.get("value"), marks, set()),
            }
        return {"outputs": outputs, "root_module": self._module(values.get("root_module", {}))}

    def _module(self, module: Json) -> Json:
        resources = []
        for resource in module.get("resources", []):
            address = resource["address"]
            marks = [resource.get("sensitive_values"), *self._marks.get(address, [])]
            kept = ("address", "mode", "type", "name", "index", "provider_name", "depends_on", "tainted")
            values, _ = self._pair(
                resource.get("values"), None, marks, self._echoes.get(address, set()), True
            )
            resources.append({name: resource[name] for name in kept if name in resource} | {"values": values})
        inner = [self._module(one) for one in module.get("child_modules", [])]
        return {"address": module.get("address", ""), "resources": resources, "child_modules": inner}

    def _configuration(self, node: Json, parent: str = "", grandparent: str = "") -> Json:
        """Nothing marks a literal or a default as secret, so all go. Their values are in the changes."""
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


def texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)
    elif isinstance(value, str) and len(value) >= SHORTEST:
        yield value


def _inner(marks: list[Json], step: str | int) -> list[Json]:
    return [inner for mark in marks if (inner := child(mark, step))]


def has_mark(marks: Json) -> bool:
    if isinstance(marks, dict | list):
        return any(map(has_mark, marks.values() if isinstance(marks, dict) else marks))
    return marks is True


def _marked(value: Json, marks: Json, attribute: str) -> Iterator[tuple[str, Json]]:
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
