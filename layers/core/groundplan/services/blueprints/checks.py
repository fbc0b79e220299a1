"""Checks a definition against the templates that it names, whatever values an instance will be given."""

from contextlib import suppress

from groundplan.adapters.files.manifests import Row, in_order
from groundplan.adapters.files.manifests.rows import entry_of
from groundplan.adapters.files.manifests.yaml_rows import fields_of
from groundplan.domain.base.errors import Faults, Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.blueprints import substitution
from groundplan.domain.blueprints.blueprint import Definition, Part
from groundplan.domain.hcl import Collection, Object, Tuple, check_value, parse_type
from groundplan.domain.templates.template import Template, Version, version_id
from groundplan.domain.templates.variables import RuledVariable
from groundplan.services.platform import Platform
from groundplan.services.templates import default_version, templates, versions


class _Samples(dict[str, Json]):
    """Stands in for an instance's values. An expression without a sample stays as it is written."""

    def __missing__(self, expression: str) -> str:
        return f"${{{expression}}}"


def _sample(variable: RuledVariable) -> Json:
    """A value of the variable's shape."""
    constraint = parse_type(variable.type)
    if variable.default is not None:
        return variable.default
    if isinstance(constraint, Object) or (
        isinstance(constraint, Collection) and str(constraint).startswith("map")
    ):
        return {}
    return [] if isinstance(constraint, Collection | Tuple) else {"number": 0, "bool": False}[variable.type]


def as_written(definition: Definition, faults: Faults) -> list[tuple[Part, Row]]:
    """Its entries, linked to each other by their names as they are written."""
    samples = _Samples()
    for name, variable in definition.variables.items():
        if variable.type not in ("string", "any"):
            samples[substitution.VARIABLE + name] = _sample(variable)
    parts, entries = [], []
    for part in definition.parts:
        try:
            fields = fields_of(part.line, part.filled(samples, set()), None, faults)
        except Invalid as refusal:
            faults.add(f"line {part.line}", refusal.detail)
            continue
        if entry := entry_of(part.line, fields, {}, faults):
            parts.append(part)
            entries.append(entry)
    return [(parts[row.index], row) for row in sorted(in_order(entries, faults), key=lambda row: row.index)]


class DefinitionCheck:
    def __init__(self, platform: Platform, definition: Definition, faults: Faults) -> None:
        self._platform = platform
        self._definition = definition
        self._faults = faults
        self._entries = {row.title: (part, row) for part, row in as_written(definition, faults)}
        # Entries that could not be read are known by name, so that naming one is no further fault.
        self._names = {str(part.fields.get("name")) for part in definition.parts}
        self._templates = platform.store.many(
            Template, (row.resource.template for _, row in self._entries.values())
        )
        self._versions = {title: self._version(row) for title, (_, row) in self._entries.items()}

    def run(self) -> None:
        for part, row in self._entries.values():
            if template := self._templates.get(row.resource.template):
                self._check_parents(part, row, template)
                self._check_variables(part, row, template)
            else:
                self._faults.add(
                    row.place_of("template"), templates.unknown(self._platform, row.resource.template)
                )
            self._check_references(row)
            self._check_conditions(part, row)

    def _version(self, row: Row) -> Version | None:
        """None if it is abstract, has a fault, or takes its version from a variable."""
        template, label = self._templates.get(row.resource.template), row.resource.version
        if template is None or template.abstract or (label and "${" in label):
            return None
        if label is None:
            version = default_version.of(self._platform, template)
            fault = (
                None if version else f"The template {template.id} has no version that is ready and active."
            )
        else:
            version = self._platform.store.get(Version, version_id(template.id, label))
            fault = (
                version.why_unusable(False)
                if version
                else versions.unknown(self._platform, template.id, label)
            )
        if fault:
            self._faults.add(row.place_of("version"), fault)
        return None if fault else version

    def _is_outside(self, text: str, field: str) -> bool:
        """Whether it names a resource that no entry describes. Any other unknown name is a fault."""
        if (
            text in self._names
            or text.startswith(("/", "res_"))
            or substitution.whole(text) not in (None, "name")
        ):
            return True
        advice = self._faults.hint(text, self._names) or " Name a resource outside the blueprint by its path."
        self._faults.add(field, f'No entry is named "{text[:200]}".{advice}')
        return False

    def _check_parents(self, part: Part, row: Row, template: Template) -> None:
        field = row.place_of("parents")
        if part is self._definition.parts[0]:
            if row.resource.parents:
                self._faults.add(
                    field, "The first entry is the root, which gets its parents from each order."
                )
            return
        inside = [
            self._entries[each][1].resource.template for each in row.resource.parents if each in self._entries
        ]
        others = [each for each in row.resource.parents if each not in self._entries]
        for text in others:
            self._is_outside(text, field)
        for name in (name for name in inside if name not in template.parents and name in self._templates):
            self._faults.add(field, f"{name} is not a parent template of {template.id}.")
        lacking = [name for name in template.parents if inside.count(name) != 1]
        is_open = len(lacking) == len(others) or substitution.whole(part.fields.get("parents"))
        for name in [] if is_open else lacking:
            self._faults.add(
                field, f"It needs exactly one parent of the template {name}, and has {inside.count(name)}."
            )
        if others and not lacking:
            self._faults.add(field, f"It has more parents than the template {template.id} takes.")

    def _check_variables(self, part: Part, row: Row, template: Template) -> None:
        wanted, version = row.resource, self._versions[row.title]
        for group in ("variables", "references", "secret_references"):
            for name in getattr(wanted, group) or {}:
                field = row.place_of(f"{group}.{name}")
                if template.abstract:
                    self._faults.add(row.place_of(group), "An abstract resource has none.")
                elif version and name not in version.variables:
                    hint = self._faults.hint(name, version.variables)
                    self._faults.add(field, f"{template.id} {version.label} has no such variable.{hint}")
                elif version and group == "variables":
                    self._check_value(part, name, version.variables[name], field)
        for index, config in enumerate(wanted.dependency_configs or ()):
            if config.from_output:
                self._check_output(
                    row, config.from_output, row.place_of(f"dependency_configs[{index}].from_output")
                )

    def _check_value(self, part: Part, name: str, variable: RuledVariable, field: str) -> None:
        """As far as it is known: a value that is written out, or the default that stands in for one."""
        written = part.fields["variables"]
        defaults = {
            substitution.VARIABLE + each: declared.default
            for each, declared in self._definition.variables.items()
            if declared.default is not None
        }
        if not variable.is_settable:
            self._faults.add(field, "The version hides or locks this variable, so it cannot be set.")
        elif isinstance(written, dict):
            used = set(substitution.expressions(written[name])) - {substitution.NAME}
            is_secret = variable.secret or name in (part.fields.get("sensitive_variables") or ())
            if is_secret and used and used.isdisjoint(self._definition.secrets):
                self._faults.add(field, f"It is a secret, so give {min(used)} `sensitive: true`.")
            with suppress(KeyError, Invalid):
                for path, message in check_value(variable, substitution.substitute(written[name], defaults)):
                    self._faults.add(field + path, message)

    def _check_references(self, row: Row) -> None:
        for name, reference in (row.resource.references or {}).items():
            field = row.place_of(f"references.{name}")
            if reference.resource in self._entries:
                self._check_output(self._entries[reference.resource][1], reference.output, field)
            else:
                self._is_outside(reference.resource, field)

    def _check_output(self, source: Row, output: str, field: str) -> None:
        template, version = self._templates.get(source.resource.template), self._versions[source.title]
        outputs = version.module.outputs if version else {}
        if (version or (template and template.abstract)) and output not in outputs and "${" not in output:
            hint = self._faults.hint(output, outputs)
            self._faults.add(field, f'{source.resource.template} has no output "{output[:100]}".{hint}')

    def _check_conditions(self, part: Part, row: Row) -> None:
        if part is self._definition.parts[0] and part.when is not True:
            self._faults.add(row.place_of("when"), "The first entry is the root, which every instance has.")
        for other, needed in (self._entries[title] for title in row.needs if title in self._entries):
            if other.when is not True and part.when not in (other.when, False):
                self._faults.add(
                    row.place_of("when"),
                    f"It needs {needed.resource.name}, so give it the same `when` as that.",
                )
