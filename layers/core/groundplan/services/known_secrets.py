"""The secrets that the platform knows around a resource, so that none comes out where no value is expected.

What is written is checked against all of them. What is read is checked against the resource's own, since a
value may have been stored in clear before it became a secret.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TypeVar, overload

from groundplan.adapters.keyring import Keyring
from groundplan.domain.base.masking import SECRET_ID, Masker, distinctive_parts, has_secret_id, texts_in
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.values import Sealed, Value
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.events.event import Event, FieldChange
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Input, Settings
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.template import version_id
from groundplan.services.platform import Platform

M = TypeVar("M", bound=Model)

# The fields of views and events that hold a user's text or values. Names, ids and statuses are left alone.
_FREE_FIELDS = frozenset(
    {"variables", "value", "before", "after", "import_id", "imports"}
    | {"description", "reason", "comment", "error", "message", "messages", "text"}
)


def around(platform: Platform, lineage: Lineage, more: Iterable[Sealed] = ()) -> "KnownSecrets":
    """Those of the resource, its references, its ancestors, its integrations and its versions' defaults."""
    sealed = [secret for each in (lineage.resource, *lineage.ancestors) for secret in each.secrets()]
    sealed += referred_to(lineage, lineage.resource.proposed)
    for version in lineage.versions.values():
        defaults = (rules.default for rules in version.rules.values())
        sealed += [default.sealed for default in defaults if default and default.sealed]
    bundles = [each.secrets for each in lineage.integrations.values() if each.secrets]
    return KnownSecrets(platform, [*sealed, *more], bundles=bundles)


def referred_to(lineage: Lineage, settings: Settings) -> Iterator[Sealed]:
    """The sensitive outputs that these settings may read. Their sources' other secrets are none of theirs."""
    for name, reference in settings.live_references.items():
        source = lineage.resources.get(reference.resource)
        output = source.outputs.get(reference.output) if source else None
        if output and output.sealed and name in settings.trusted_references:
            yield output.sealed


def in_history(platform: Platform, lineage: Lineage, run: Run | None = None) -> "KnownSecrets":
    """For revisions, events and runs. Every earlier value of a variable that is secret now is hidden."""
    resource = lineage.resource
    names = marked_sensitive(lineage) | _sealed_names(resource.proposed) | resource.once_in_clear.keys()
    clear = [value.plain for _, value in _unsealed(lineage)]
    outputs = {name for name, value in resource.outputs.items() if value.secret}
    outputs |= {*resource.outputs_once_in_clear, *_repeating(platform, resource.outputs, clear)}
    if run:
        # The run's plan and log quote the values of their own time, which may have been replaced since.
        records = run.snapshots.values()
        clear += [each.inputs[name].value.plain for each in records for name in names & each.inputs.keys()]
        clear += [each.before for each in run.changes if each.kind == "variable" and each.name in names]
        # Earlier releases stored even a secret id in clear.
        clear += [
            id for address, id in run.repairs.imports.items() if has_secret_id(address) and id != SECRET_ID
        ]
    sealed = [*resource.secrets(), *(run.secrets() if run else ())]
    return KnownSecrets(platform, sealed, variables=names, outputs=outputs, clear=clear)


def in_view(platform: Platform, lineage: Lineage) -> "KnownSecrets":
    """For the resource itself. Its outputs may repeat a value that became a secret after the last apply."""
    unsealed = _unsealed(lineage)
    return KnownSecrets(
        platform,
        lineage.resource.once_in_clear.values(),
        variables=(name for name, _ in unsealed),
        clear=(value.plain for _, value in unsealed),
    )


def seal_sensitive_variables(platform: Platform, lineage: Lineage) -> bool:
    """Seals what the resource holds in clear although one of its versions marks it as sensitive.

    That is no change of its settings: it needs no revision, makes nothing stale and voids no plan.
    Returns whether the resource must be stored.
    """
    return _seal_in_place(platform, lineage.resource, marked_sensitive(lineage))


def seal_earlier_values(platform: Platform, resource: Resource, settings: Settings) -> None:
    """For the settings that an edit is about to store: what is secret in them is so at once, and for good."""
    _seal_in_place(platform, resource, _sealed_names(settings))


def _seal_in_place(platform: Platform, resource: Resource, names: set[str]) -> bool:
    clear = [value.plain for _, value in _in_clear(resource, names)]
    if not clear:
        return False
    # A variable that repeats one of them, as a connection URL repeats its password, is a secret too.
    for settings in (resource.settings, resource.proposed):
        names = names | _repeating(platform, settings.variables, clear)
    outputs = _repeating(platform, resource.outputs, clear)
    resource.outputs_once_in_clear = sorted({*resource.outputs_once_in_clear, *outputs})
    # The next apply would seal them too. Until then, references would pass them on in clear.
    for name in outputs:
        output = resource.outputs[name]
        resource.outputs[name] = Value(
            sealed=platform.keyring.seal(output.plain), clear_fingerprint=output.fingerprint
        )

    secrets: dict[str, Sealed] = {}
    for name, value in _in_clear(resource, names):
        if value.fingerprint not in secrets:
            secrets[value.fingerprint] = platform.keyring.seal(value.plain)
        resource.once_in_clear[name] = secrets[value.fingerprint]
    sealed = {clear: Value(sealed=secret, clear_fingerprint=clear) for clear, secret in secrets.items()}
    for settings in (resource.settings, resource.proposed):
        for name in (names & settings.variables.keys()) - _sealed_names(settings):
            settings.variables[name] = sealed[settings.variables[name].fingerprint]
    for record in filter(None, (resource.last_success, resource.used)):
        for name, item in record.inputs.items():
            if name in names and _is_in_clear(item):
                item.value = sealed[item.value.fingerprint]
                item.sensitive = True
    return True


def marked_sensitive(lineage: Lineage) -> set[str]:
    """The variables that are sensitive in the resource's version, or in that of its draft."""
    resource = lineage.resource
    labels = {each.version for each in (resource.settings, resource.proposed) if each.version}
    versions = filter(None, (lineage.versions.get(version_id(resource.template, each)) for each in labels))
    return {name for version in versions for name, variable in version.variables.items() if variable.secret}


def _repeating(platform: Platform, values: dict[str, Value], secrets: list[Json]) -> set[str]:
    """The names of the values that contain one of these secrets."""
    if not secrets:
        return set()
    known = KnownSecrets(platform, (), clear=secrets)
    return {name for name, value in values.items() if known.found_in(value.plain)}


def _sealed_names(settings: Settings) -> set[str]:
    return {name for name, value in settings.variables.items() if value.secret}


def _unsealed(lineage: Lineage) -> list[tuple[str, Value]]:
    """Secrets that wait to be sealed after a new rule, or that came back with a restored state."""
    resource = lineage.resource
    return list(_in_clear(resource, marked_sensitive(lineage) | _sealed_names(resource.proposed)))


def _in_clear(resource: Resource, names: set[str]) -> Iterator[tuple[str, Value]]:
    """The values of these variables that the resource holds in clear. Those of its last apply come last."""
    for settings in (resource.proposed, resource.settings):
        for name in (names & settings.variables.keys()) - _sealed_names(settings):
            yield name, settings.variables[name]
    for record in filter(None, (resource.last_success, resource.used)):
        for name in names & record.inputs.keys():
            if _is_in_clear(record.inputs[name]):
                yield name, record.inputs[name].value


def _is_in_clear(item: Input) -> bool:
    """A config that feeds a sensitive variable is not sealed, since its ancestor shows it to every reader."""
    if item.value.secret or item.value.plain is None:
        return False
    return item.source.kind == "own" or not item.sensitive


def _has_imports(view: Model) -> bool:
    """Runs and events of earlier releases hold even a secret id in clear."""
    repairs = getattr(view.facts if isinstance(view, Event) else view, "repairs", None)
    return bool(repairs and repairs.imports)


def _opened(platform: Platform, sealed: Sealed) -> Json:
    return _unseal(platform.keyring, sealed.key, sealed.data)


@lru_cache(maxsize=256)
def _unseal(keyring: Keyring, key: str, data: str) -> Json:
    """Cached, or each poll of a run would cost a call to KMS for each secret."""
    return keyring.unseal(Sealed(key=key, data=data, fingerprint=""))


class KnownSecrets:
    """Nothing is decrypted until there is something to check."""

    def __init__(
        self,
        platform: Platform,
        sealed: Iterable[Sealed],
        *,
        bundles: Iterable[Sealed] = (),
        variables: Iterable[str] = (),
        outputs: Iterable[str] = (),
        clear: Iterable[Json] = (),
    ) -> None:
        """Each of `bundles` holds several secrets by name.

        `variables` and `outputs` are hidden whatever their value. `clear` are values that were stored before
        they became secrets.
        """
        self._platform = platform
        self._sealed = list({each.fingerprint: each for each in sealed}.values())
        self._bundles = list(bundles)
        self._variables = set(variables)
        self._outputs = set(outputs)
        self._clear = [value for value in clear if value is not None]

    @cached_property
    def _values(self) -> list[Json]:
        values = self._clear + [_opened(self._platform, each) for each in self._sealed]
        for bundle in self._bundles:
            values += _opened(self._platform, bundle).values()
        return values

    @cached_property
    def _distinctive(self) -> set[str]:
        return {part for value in self._values for part in distinctive_parts(value)}

    @cached_property
    def _mask_any(self) -> Masker:
        return Masker([*self._distinctive, *(each for each in self._values if isinstance(each, str))])

    @cached_property
    def _mask_distinctive(self) -> Masker:
        # The lines of a secret, such as those of a kubeconfig, are common in other values.
        return Masker(self._distinctive, by_line=False)

    @overload
    def mask(self, text: str) -> str: ...
    @overload
    def mask(self, text: None) -> None: ...
    def mask(self, text: str | None) -> str | None:
        """For a reason, a comment or a description, before it is stored."""
        return self._mask_any(text) if text else text

    def found_in(self, value: Json) -> bool:
        """For what cannot be masked without changing what is applied: a variable, a label or a tag."""
        return any(self._mask_distinctive(text) != text for text in texts_in(value))

    def hide(self, view: M) -> M:
        """A copy of a view or an event without the secrets."""
        if not (self._sealed or self._clear or self._variables or self._outputs or _has_imports(view)):
            return view
        hidden: M = self._hide(view, False)
        return hidden

    def _hide(self, node: Json, is_free: bool) -> Json:
        if isinstance(node, Model):
            return node.model_copy(update=dict(self._hide_fields(node)))
        if isinstance(node, dict):
            return {key: self._hide(item, is_free) for key, item in node.items()}
        if isinstance(node, list):
            return [self._hide(item, is_free) for item in node]
        return self._mask_distinctive(node) if is_free and isinstance(node, str) else node

    def _hide_fields(self, model: Model) -> Iterator[tuple[str, Json]]:
        for field, value in model:
            is_free = field in _FREE_FIELDS or (field == "output" and isinstance(model, CheckResult))
            yield field, self._hide(self._by_name(field, value), is_free)
        if isinstance(model, Difference) and model.kind == "variable" and model.name in self._variables:
            yield from {"before": None, "after": None, "sensitive": True}.items()

    def _by_name(self, field: str, value: Json) -> Json:
        """Hides the variables' values in a mapping by name, which also covers those too short to find."""
        if not isinstance(value, dict):
            return value
        hidden = dict(value)
        if field == "imports":
            hidden |= dict.fromkeys(filter(has_secret_id, value), SECRET_ID)
        if field == "changes":
            secret = {f"outputs.{name}" for name in self._outputs} & value.keys()
            hidden |= dict.fromkeys(secret, FieldChange(sensitive=True))
        for name in self._variables:
            if field == "variables" and name in value:
                hidden[name] = None
            elif field == "inputs" and name in value:
                hidden[name] = value[name].model_copy(update={"value": None, "sensitive": True})
            elif field == "changes" and f"variables.{name}" in value:
                hidden[f"variables.{name}"] = FieldChange(sensitive=True)
        return hidden
