"""Which secrets a resource may name, and how a secret's text becomes a variable's value."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from groundplan.domain.base.model import Json
from groundplan.domain.hcl import Collection, Object, Tuple, check_value, convert, parse_type
from groundplan.domain.integrations.integration import SANDBOX, Integration
from groundplan.domain.integrations.secret_arns import SecretArn, is_allowed
from groundplan.domain.resources import locks
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.settings import TAGS_VARIABLE, SecretReference, Settings
from groundplan.domain.templates.variables import RuledVariable

# Each costs a call to AWS and one to KMS, while the runner waits for its task.
MOST_REFERENCES = 20
_KEY_CHARACTERS = 256


class Unusable(Exception):
    """Why a reference gives no value. The message never holds any of the secret."""


@dataclass(frozen=True, repr=False)
class SecretText:
    text: str
    # A parameter of the type StringList, whose items are separated by commas.
    is_list: bool = False


def reader(lineage: Lineage, integrations: Iterable[str]) -> Integration:
    """The integration that reads a resource's secrets. Those of provider aliases never do."""
    for name in integrations:
        if (integration := lineage.integrations.get(name)) and integration.kind == "aws":
            return integration
    raise Unusable("The resource's AWS integration reads the secret, and it has none. Add one.")


def _allows_all(integration: Integration, local: bool) -> bool:
    """With a profile, the sandbox would reach a real account."""
    return (
        local and integration.id == SANDBOX and not integration.config.keys() & {"profile", "secret_prefixes"}
    )


def allows_some(integration: Integration, local: bool) -> bool:
    has_prefixes = bool(integration.config.get("secret_prefixes"))
    return integration.kind == "aws" and (has_prefixes or _allows_all(integration, local))


def allowed_arn(text: str, integration: Integration, local: bool) -> SecretArn:
    try:
        arn = SecretArn.parse(text)
    except ValueError as error:
        raise Unusable(f"{error}.") from None
    if _allows_all(integration, local) or is_allowed(arn, integration.config.get("secret_prefixes", ())):
        return arn
    raise Unusable(
        f'{arn} is not under the secret_prefixes of the integration "{integration.id}". '
        "An admin of the organization can add a prefix."
    )


def faults(lineage: Lineage, settings: Settings, local: bool) -> Iterator[tuple[str, str]]:
    """What can be known to be wrong without reading a secret, each as a field and a message."""
    variables = lineage.version(settings.version).variables if settings.secret_references else {}
    for name, reference in settings.secret_references.items():
        try:
            if variables[name].unique:
                raise Unusable("The variable is unique, so its value must be known when it is saved.")
            if variables[name].derive is not None:
                raise Unusable("The version derives this variable from names, so it cannot be a secret.")
            if name == TAGS_VARIABLE and locks.locked_tags(lineage):
                raise Unusable("An ancestor has locked a tag, which this secret could override.")
            if reference.key is not None and not 0 < len(reference.key) <= _KEY_CHARACTERS:
                raise Unusable(f"A key has 1 to {_KEY_CHARACTERS} characters.")
            allowed_arn(reference.arn, reader(lineage, settings.integrations), local)
        except Unusable as cause:
            yield f"secret_references.{name}", str(cause)


def value_of(secret: SecretText, reference: SecretReference, variable: RuledVariable) -> Json:
    """The value as the module receives it, if it passes the variable's type and rules."""
    value = secret.text if reference.key is None else _entry(secret.text, reference.key)
    constraint = parse_type(variable.type)
    if isinstance(value, str) and isinstance(constraint, Collection | Object | Tuple):
        why = f"The variable is of the type {constraint.kind}, and the secret is not JSON."
        value = value.split(",") if secret.is_list else _json(value, why)
    elif isinstance(value, str) and constraint.kind in ("number", "bool"):
        value = value.strip()
    if value is None:
        raise Unusable("The secret's value is null.")
    # A secret is often shared, and has entries that this module does not ask for.
    mismatches = check_value(variable.model_copy(update={"sensitive": True}), value, drop_unknown=True)
    if mismatches:
        said = " ".join(f"{path}: {message}" if path else message for path, message in mismatches[:5])
        raise Unusable(f"The secret's value does not fit the variable. {said}")
    return convert(constraint, value)


def _entry(text: str, key: str) -> Json:
    why = f'The secret is not a JSON object, so it has no key "{key}".'
    entries = _json(text, why)
    if not isinstance(entries, dict):
        raise Unusable(why)
    if key not in entries:
        raise Unusable(f'The secret has no key "{key}".')
    return entries[key]


def _json(text: str, why_not: str) -> Json:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Unusable(why_not) from None
