"""The secrets that the platform knows around a resource, so that none comes out where no value is expected.

What is written is checked against all of them. What is read is checked against the resource's own, since a
value may have been stored in clear before it became a secret.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TypeVar, overload

from groundplan.domain.base.masking import SECRET_ID, Masker, distinctive_parts, has_secret_id, texts_in
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.values import Sealed
from groundplan.domain.events.event import Event, FieldChange
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services.platform import Platform

M = TypeVar("M", bound=Model)

# The fields of views and events that hold a user's text or values. Names, ids and statuses are left alone.
_FREE_FIELDS = frozenset(
    {"variables", "value", "before", "after", "import_id", "imports"}
    | {"description", "reason", "comment", "error", "messages", "text"}
)


def around(platform: Platform, lineage: Lineage, more: Iterable[Sealed] = ()) -> "KnownSecrets":
    """Those of the resource, its ancestors, its integrations and its versions' defaults."""
    sealed = [secret for each in (lineage.resource, *lineage.ancestors) for secret in each.secrets()]
    for version in lineage.versions.values():
        defaults = (rules.default for rules in version.rules.values())
        sealed += [default.sealed for default in defaults if default and default.sealed]
    bundles = [each.secrets for each in lineage.integrations.values() if each.secrets]
    return KnownSecrets(platform, [*sealed, *more], bundles=bundles)


def in_history(platform: Platform, resource: Resource, run: Run | None = None) -> "KnownSecrets":
    """For revisions, events and runs. Every earlier value of a variable that is secret now is hidden."""
    sealed = [*resource.secrets(), *(run.secrets() if run else ())]
    names = {name for name, value in resource.proposed.variables.items() if value.secret}
    return KnownSecrets(platform, sealed, variables=names | resource.once_in_clear.keys())


def in_view(platform: Platform, resource: Resource) -> "KnownSecrets":
    """For the resource itself, which keeps the clear value until a draft that seals it has been applied."""
    names = still_in_clear(platform, resource)
    return KnownSecrets(platform, resource.once_in_clear.values(), variables=names)


def still_in_clear(platform: Platform, resource: Resource) -> set[str]:
    return {
        name
        for name, sealed in resource.once_in_clear.items()
        if (value := resource.settings.variables.get(name))
        and not value.secret
        and value.plain == _opened(platform, sealed)
    }


def _has_imports(view: Model) -> bool:
    """Runs and events of earlier releases hold even a secret id in clear."""
    repairs = getattr(view.facts if isinstance(view, Event) else view, "repairs", None)
    return bool(repairs and repairs.imports)


def _opened(platform: Platform, sealed: Sealed) -> Json:
    return _unseal(platform, sealed.key, sealed.data)


@lru_cache(maxsize=256)
def _unseal(platform: Platform, key: str, data: str) -> Json:
    """Cached, or each poll of a run would cost a call to KMS for each secret."""
    return platform.keyring.unseal(Sealed(key=key, data=data, fingerprint=""))


class KnownSecrets:
    """Nothing is decrypted until there is something to check."""

    def __init__(
        self,
        platform: Platform,
        sealed: Iterable[Sealed],
        *,
        bundles: Iterable[Sealed] = (),
        variables: Iterable[str] = (),
    ) -> None:
        """Each of `bundles` holds several secrets by name. `variables` are hidden whatever their value."""
        self._platform = platform
        self._sealed = list({each.fingerprint: each for each in sealed}.values())
        self._bundles = list(bundles)
        self._variables = set(variables)

    @cached_property
    def _values(self) -> list[Json]:
        values = [_opened(self._platform, each) for each in self._sealed]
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
        hidden: M = self._hide(view, False) if self._sealed or self._variables or _has_imports(view) else view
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
            yield field, self._hide(self._by_name(field, value), field in _FREE_FIELDS)
        if isinstance(model, Difference) and model.kind == "variable" and model.name in self._variables:
            yield from {"before": None, "after": None, "sensitive": True}.items()

    def _by_name(self, field: str, value: Json) -> Json:
        """Hides the variables' values in a mapping by name, which also covers those too short to find."""
        if not isinstance(value, dict):
            return value
        hidden = dict(value)
        if field == "imports":
            hidden |= dict.fromkeys(filter(has_secret_id, value), SECRET_ID)
        for name in self._variables:
            if field == "variables" and name in value:
                hidden[name] = None
            elif field == "inputs" and name in value:
                hidden[name] = value[name].model_copy(update={"value": None, "sensitive": True})
            elif field == "changes" and f"variables.{name}" in value:
                hidden[f"variables.{name}"] = FieldChange(sensitive=True)
        return hidden
