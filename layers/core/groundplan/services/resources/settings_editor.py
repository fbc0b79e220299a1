"""Lays a change over a resource's settings, and finds all that is wrong with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from groundplan.adapters.store import Transaction
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, TooLarge
from groundplan.domain.base.ids import canonical
from groundplan.domain.base.records import Record
from groundplan.domain.base.values import Sealed, Value
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.resources import locks, secret_references
from groundplan.domain.resources import names as resource_names
from groundplan.domain.resources.inheritance import resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.settings import TAGS_VARIABLE, RunOptions, Settings
from groundplan.domain.storages import check_workspace
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import known_secrets
from groundplan.services.integrations import selection
from groundplan.services.known_secrets import KnownSecrets
from groundplan.services.platform import Platform
from groundplan.services.resources import provider_settings, validation
from groundplan.services.resources.reference_editor import ReferenceEditor
from groundplan.services.templates import versions
from groundplan.wire.resources import SettingsChange

_CONCRETE_ONLY = ("version", "variables", "references", "secret_references", "providers", "workspace")


def scopes(lineage: Lineage) -> set[str]:
    return {ORGANIZATION, lineage.resource.id, *lineage.resource.ancestors}


@dataclass
class SettingsEditor:
    platform: Platform
    caller: Caller
    lineage: Lineage
    faults: Faults
    # What the new settings name, which must not vanish before they are stored.
    relied_on: list[Record] = field(default_factory=list)
    secrets: frozenset[str] = frozenset()
    # Lets the change name another region or account although objects exist, for a recreate to apply.
    relocate: bool = False
    # The settings serve one dry run, and are never stored on the resource.
    for_dry_run: bool = False

    def apply(self, base: Settings, change: SettingsChange, unset: Sequence[str] = ()) -> Settings:
        # Otherwise a rule that was added since would make this edit's author change the variable.
        known_secrets.seal_sensitive_variables(self.platform, self.lineage)
        settings = base.model_copy(deep=True)
        self._describe(settings, change)
        if change.integrations is not None:
            self._choose_integrations(settings, change.integrations)
        if self.lineage.resource.abstract:
            for name in (name for name in _CONCRETE_ONLY if getattr(change, name)):
                self.faults.add(name, "An abstract resource has none.")
            if change.run_options not in (None, RunOptions()):
                self.faults.add("run_options", "An abstract resource has none.")
            self._check_config_outputs(settings, None)
            validation.check(self.platform, self.lineage, settings, self.faults)
        elif version := self._choose_version(settings, change.version):
            if change.workspace is not None:
                settings.workspace = change.workspace
                if message := check_workspace(change.workspace):
                    self.faults.add("workspace", message)
            if change.run_options is not None:
                self._set_run_options(settings, change.run_options)
            self._set_values(settings, version, change, unset)
            self._check_secret_references(base, settings)
            self._set_providers(base, settings, version, change)
            self._check_config_outputs(settings, version)
            self._check_values(base, settings)
        if not self.for_dry_run:
            known_secrets.seal_earlier_values(self.platform, self.lineage.resource, settings)
        self._refuse_secrets_in_clear(base, settings)
        self._refuse_overriding_locks(base, settings)
        return settings

    def guard(self, transaction: Transaction) -> None:
        """For the transaction that stores the new settings."""
        transaction.rely_on(*self.relied_on)
        self._references.guard(transaction)

    @cached_property
    def _references(self) -> ReferenceEditor:
        return ReferenceEditor(self.platform, self.caller, self.lineage, self.faults)

    def known_secrets(self, settings: Settings) -> KnownSecrets:
        """Those around the resource, and those that the new settings bring."""
        brought = [value.sealed for value in settings.variables.values() if value.sealed]
        brought += known_secrets.referred_to(self.lineage, settings)
        return known_secrets.around(self.platform, self.lineage, brought)

    def _refuse_secrets_in_clear(self, base: Settings, settings: Settings) -> None:
        """Any reader sees labels, tags and configs, and masking one would change what is applied."""
        known = self.known_secrets(settings)
        for field_name in ("labels", "dependency_tags", "dependency_configs"):
            if any(each.field == field_name for each in self.faults.errors):
                continue
            before = getattr(base, field_name)
            for index, item in enumerate(getattr(settings, field_name)):
                if item not in before and known.found_in(item if isinstance(item, str) else dict(item)):
                    message = "It holds a secret, and would be shown. Pass it in a sensitive variable."
                    self.faults.add(f"{field_name}[{index}]", message)

    def _refuse_overriding_locks(self, base: Settings, settings: Settings) -> None:
        """What was set before the lock may stay. The lock wins over it, and the resource has a warning."""
        earlier = list(locks.overriding(self.lineage, self._with_tags_in_clear(base)))
        for error, held in locks.overriding(self.lineage, self._with_tags_in_clear(settings)):
            if (error, held) not in earlier:
                self.faults.add(error.field, error.message)

    def _with_tags_in_clear(self, settings: Settings) -> Settings:
        """A copy in which the keys of a secret variable `tags` can be compared with the locked tags."""
        tags = settings.variables.get(TAGS_VARIABLE)
        if not (tags and tags.secret and locks.locked_tags(self.lineage)):
            return settings
        opened = {TAGS_VARIABLE: Value(plain=self.platform.keyring.open(tags))}
        return settings.model_copy(update={"variables": settings.variables | opened})

    def _describe(self, settings: Settings, change: SettingsChange) -> None:
        if change.labels is not None:
            settings.labels = list(dict.fromkeys(change.labels))
            resource_names.check_labels(settings.labels, self.faults)
        if change.dependency_tags is not None:
            resource_names.check_tags(change.dependency_tags, self.faults)
            settings.dependency_tags = change.dependency_tags
        if change.dependency_configs is not None:
            resource_names.check_configs(change.dependency_configs, self.faults)
            settings.dependency_configs = change.dependency_configs

    def _choose_integrations(self, settings: Settings, names: list[str]) -> None:
        settings.integrations = list(dict.fromkeys(names))
        if len(settings.integrations) > limits.INTEGRATIONS:
            self.faults.add("integrations", f"Use at most {limits.INTEGRATIONS} integrations.")
        else:
            chosen = selection.choose(
                self.platform, settings.integrations, scopes(self.lineage), self.faults, self.caller
            )
            self.relied_on += chosen
            self.lineage.integrations |= {integration.id: integration for integration in chosen}

    def _set_providers(
        self, base: Settings, settings: Settings, version: Version, change: SettingsChange
    ) -> None:
        platform, lineage = self.platform, self.lineage
        settings.providers = provider_settings.changed(lineage, base, change.providers, version)
        if (settings.providers, settings.version) != (base.providers, base.version):
            self.relied_on += provider_settings.check(platform, lineage, settings, self.faults, self.caller)
        if not (self.relocate or self.faults.errors):
            provider_settings.refuse_new_moves(platform, lineage, base, settings, self.faults)

    def _choose_version(self, settings: Settings, label: str | None) -> Version | None:
        resource = self.lineage.resource
        if label is None or label == settings.version:
            return self.lineage.version(settings.version) if settings.version else None
        version = self.platform.store.get(Version, version_id(resource.template, label))
        if version is None:
            self.faults.add("version", versions.unknown(self.platform, resource.template, label))
        elif label != resource.settings.version and (fault := version.why_unusable(self.for_dry_run)):
            self.faults.add("version", fault)
        else:
            settings.version, self.lineage.versions[version.id] = label, version
            self.relied_on.append(version)
            return version
        return None

    def _set_run_options(self, settings: Settings, options: RunOptions) -> None:
        if options.log_level not in (None, settings.run_options.log_level):
            self.caller.require("admin", "set a log level, since a debug log can hold credentials")
        settings.run_options = options

    def _set_values(
        self, settings: Settings, version: Version, change: SettingsChange, unset: Sequence[str]
    ) -> None:
        known, given = version.variables, change.variables or {}
        for name in unset:
            had = settings.remove_own_value(name)
            if name in given:
                self.faults.add(f"variables.{name}", "It is both set and unset.")
            elif not had and name not in known and not self.faults.full:
                self.faults.add(
                    "unset", f'There is no variable "{name[:100]}".' + self.faults.hint(name, known)
                )
        if change.references is not None:
            for name in change.references.keys() & given.keys():
                self.faults.add(f"references.{name}", "Give the variable either a value or a reference.")
            self._references.replace(settings, change.references)
        if change.secret_references is not None:
            self._set_secret_references(settings, change)
        secret = {name for name, value in settings.variables.items() if value.secret}
        secret |= {name for name, variable in known.items() if variable.secret} | self.secrets
        for name in change.sensitive_variables or ():
            secret.add(name)
            if name not in {*settings.variables, *settings.secret_references, *given}:
                self.faults.add(
                    "sensitive_variables", f'"{name[:100]}" has no value of its own to keep secret.'
                )
        for name, value in given.items():
            if value is None and (name in secret or name in settings.secret_references):
                message = (
                    "It is sensitive, and null is only how it reads. Leave it out to keep it, or unset it."
                )
                self.faults.add(f"variables.{name}", message)
            else:
                settings.variables[name] = Value(plain=value)
                settings.references.pop(name, None)
                settings.secret_references.pop(name, None)
        _require_small(settings)
        for group in ("variables", "references", "secret_references"):
            values = getattr(settings, group)
            for name in [name for name in values if name not in known]:
                del values[name]
                if not self.faults.full:
                    fresh = name in (getattr(change, group) or {})
                    advice = self.faults.hint(name, known) if fresh else " Unset it with this change."
                    self.faults.add(
                        f"{group}.{name}", f"The version {version.label} has no such variable.{advice}"
                    )
        self._seal(settings, secret)
        # A variable that repeats a secret, as a connection URL repeats its password, is a secret too.
        around = self.known_secrets(settings)
        self._seal(
            settings, {name for name, each in settings.variables.items() if around.found_in(each.plain)}
        )
        settings.trusted_references = sorted(set(settings.trusted_references) & settings.references.keys())
        settings.severed_references = sorted(set(settings.severed_references) & settings.references.keys())

    def _seal(self, settings: Settings, names: set[str]) -> None:
        for name in names & settings.variables.keys():
            if not settings.variables[name].secret:
                sealed = self.platform.keyring.seal(settings.variables[name].plain)
                settings.variables[name] = self._stored_secret(name, sealed) or Value(sealed=sealed)

    def _stored_secret(self, name: str, sealed: Sealed) -> Value | None:
        """Sending a secret again is no change, even if it has the fingerprint from its time in clear."""
        resource = self.lineage.resource
        for settings in (resource.proposed, resource.settings):
            stored = settings.variables.get(name)
            if stored and stored.sealed and stored.sealed.fingerprint == sealed.fingerprint:
                return stored
        return None

    def _set_secret_references(self, settings: Settings, change: SettingsChange) -> None:
        references = change.secret_references or {}
        if len(references) > secret_references.MOST_REFERENCES:
            self.faults.add("secret_references", f"Use at most {secret_references.MOST_REFERENCES}.")
            return
        settings.secret_references = {}
        for name, reference in references.items():
            if name in (change.variables or {}) or name in (change.references or {}):
                message = "Give the variable only one of a value, a reference and a secret reference."
                self.faults.add(f"secret_references.{name}", message)
            settings.remove_own_value(name)
            settings.secret_references[name] = reference

    def _check_secret_references(self, base: Settings, settings: Settings) -> None:
        """Prefixes that were narrowed since stop the next run, but must not stop every edit."""
        is_same_reader = (base.integrations, base.version) == (settings.integrations, settings.version)
        fresh = {
            name: reference
            for name, reference in settings.secret_references.items()
            if not (is_same_reader and base.secret_references.get(name) == reference)
        }
        checked = settings.model_copy(update={"secret_references": fresh})
        for field_name, message in secret_references.faults(
            self.lineage, checked, self.platform.deployment.local
        ):
            self.faults.add(field_name, message)

    def _check_config_outputs(self, settings: Settings, version: Version | None) -> None:
        outputs = version.module.outputs if version else {}
        for index, config in enumerate(settings.dependency_configs):
            if (name := config.from_output) is None or self.faults.full:
                continue
            field, stored = (
                f"dependency_configs[{index}].from_output",
                self.lineage.resource.outputs.get(name),
            )
            if name not in outputs:
                self.faults.add(
                    field, f'This resource has no output "{name[:100]}".' + self.faults.hint(name, outputs)
                )
            elif outputs[name].sensitive or (stored and stored.secret):
                self.faults.add(
                    field, "A sensitive output cannot feed a config. Use a reference in the child."
                )

    def _check_values(self, base: Settings, settings: Settings) -> None:
        platform, lineage = self.platform, self.lineage
        resolution = validation.check(platform, lineage, settings, self.faults)
        if thawed := validation.thawed(platform, lineage, settings, resolution):
            # What an ancestor changed stops the next update, but must not stop every edit.
            already = validation.thawed(platform, lineage, base, resolve(lineage, base))
            for name in (name for name, value in thawed.items() if already.get(name) != value):
                validation.refuse_frozen(lineage, resolution, name, self.faults)


def _require_small(settings: Settings) -> None:
    size = sum(
        len(name) + (len(value.sealed.data) * 3 // 4 if value.sealed else len(canonical(value.plain)))
        for name, value in settings.variables.items()
    )
    if size > limits.VARIABLES_BYTES:
        raise TooLarge(f"The variables have {size:,} bytes, and may have {limits.VARIABLES_BYTES:,}.")
