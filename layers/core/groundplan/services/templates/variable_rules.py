"""Gives a version the rules for its variables: from a request, or carried over from another version."""

from collections.abc import Iterable

from groundplan.domain.base.errors import Faults
from groundplan.domain.base.ids import canonical
from groundplan.domain.base.model import Json
from groundplan.domain.base.values import Value
from groundplan.domain.events.event import FieldChange, differences
from groundplan.domain.templates.template import Template, Version
from groundplan.domain.templates.variables import WORDING, Rules
from groundplan.services.platform import Platform
from groundplan.services.templates import rule_checks, templates
from groundplan.wire.templates import NewVersion, VariableRules, VersionChange


def give(
    platform: Platform,
    template: Template,
    version: Version,
    new: NewVersion,
    earlier: Version | None,
    faults: Faults,
) -> None:
    """For a version that is yet to be imported. `earlier` is the one whose rules carry over, if any do."""
    if earlier:
        version.rules = {name: _carried(rules) for name, rules in earlier.rules.items()}
        version.rules_from = earlier.label
        version.expose = earlier.expose
        version.expose_from = earlier.label
    change = VersionChange(
        **{name: getattr(new, name) for name in new.model_fields_set & {"variables", "expose"}}
    )
    _lay_on(platform, template, version, change, faults)


def _carried(rules: Rules) -> Rules:
    """A secret default stays secret, even if the new module no longer marks its variable."""
    is_secret = rules.default is not None and rules.default.secret
    return rules.model_copy(update={"sensitive": rules.sensitive or is_secret}, deep=True)


def change(
    platform: Platform, template: Template, version: Version, change: VersionChange, authors: list[str]
) -> None:
    """Changes the rules of a version that is ready, or refuses with every fault."""
    before = {name: _effect(version, name) for name in version.module.variables}
    earlier_defaults = _defaults(version)
    faults = Faults()
    if change.replace == "all":
        version.rules = _secret_defaults(version, change.variables or {})
        version.expose = None
    _lay_on(platform, template, version, change, faults)
    faults.raise_any()
    rule_checks.fit(platform, version, faults)
    faults.raise_any()
    _keep_fingerprints(platform, earlier_defaults, version)
    if changed := [name for name, effect in before.items() if effect != _effect(version, name)]:
        version.rule_authors.record({f"variables.{name}": authors for name in changed})


def _defaults(version: Version) -> dict[str, Value]:
    return {name: rules.default for name, rules in version.rules.items() if rules.default}


def _keep_fingerprints(platform: Platform, earlier: dict[str, Value], version: Version) -> None:
    """A default that has only become a secret is the same value, and makes no resource stale."""
    for name, default in _defaults(version).items():
        old = earlier.get(name)
        if not (default.secret and old and default.fingerprint != old.fingerprint):
            continue
        if canonical(platform.keyring.open(old)) == canonical(platform.keyring.open(default)):
            default.clear_fingerprint = old.fingerprint


def _secret_defaults(version: Version, names: Iterable[str]) -> dict[str, Rules]:
    """Nobody can read these to give them again, so they stay until they are replaced or given as null."""
    return {
        name: Rules(default=rules.default, sensitive=rules.sensitive)
        for name in names
        if (rules := version.rules.get(name)) and rules.default and rules.default.secret
    }


def _effect(version: Version, name: str) -> Json:
    """What a variable's rules do to a run."""
    default = version.rules.get(name, Rules()).default
    return version.ruled(name).model_dump(exclude={*WORDING}), default and default.fingerprint


def _lay_on(
    platform: Platform, template: Template, version: Version, change: VersionChange, faults: Faults
) -> None:
    """Checks only what needs no module."""
    given = change.variables or {}
    if "expose" in change.model_fields_set:
        _expose(version, change.expose, given, faults)
    above = templates.ancestry(platform, template.parents) if given else {}
    for name, new in given.items():
        kept = version.rules.get(name, Rules()) if change.replace != "variables" else Rules()
        rules = _merged(platform, kept, new)
        if rules.default is kept.default and kept.sensitive and not rules.sensitive and rules.default:
            faults.add(f"variables.{name}.default", "That would show the secret. Replace it, or remove it.")
        for misfit in rule_checks.contradictions(platform, rules, template.id, above, faults):
            faults.add(f"variables.{name}{misfit.path}", misfit.message)
        version.rules[name] = rules
        if version.expose is not None and "hidden" in new.model_fields_set:
            others = [each for each in version.expose if each != name]
            version.expose = others if new.hidden else list(dict.fromkeys([*version.expose, name]))


def _expose(
    version: Version, names: list[str] | None, given: dict[str, VariableRules], faults: Faults
) -> None:
    version.expose = None if names is None else list(dict.fromkeys(names))
    version.expose_from = None
    for name in names or ():
        if name in given and given[name].hidden:
            faults.add(f"variables.{name}.hidden", "It is also in `expose`. Choose one or the other.")
        elif name in version.rules:
            version.rules[name].hidden = False


def _merged(platform: Platform, kept: Rules, new: VariableRules) -> Rules:
    """Every new default is sealed, since only the module can say that it is no secret."""
    fields = {name: getattr(new, name) for name in new.model_fields_set}
    if fields.get("default") is not None:
        fields["default"] = platform.keyring.keep(new.default, secret=True)
    return kept.model_copy(update=fields)


def shown(version: Version) -> dict[str, VariableRules]:
    return {
        name: VariableRules(**{**dict(rules), "default": rules.default.plain if rules.default else None})
        for name, rules in version.rules.items()
    }


def audited_changes(before: Version, after: Version) -> dict[str, FieldChange]:
    """A default that is a secret on either side is shown on neither."""
    old, new = _defaults(before), _defaults(after)
    secret = {name for side in (old, new) for name, default in side.items() if default.secret}
    changes = differences(_audited(before, secret), _audited(after, secret))
    for name in sorted(secret):
        if name not in old or name not in new or old[name].fingerprint != new[name].fingerprint:
            changes[f"variables.{name}.default"] = FieldChange(sensitive=True)
    return changes


def _audited(version: Version, secret: set[str]) -> dict[str, Json]:
    rules = {
        f"variables.{name}": each.model_dump(
            exclude={"default"} if name in secret else None, exclude_defaults=True
        )
        for name, each in version.rules.items()
    }
    return {"expose": version.expose, **rules}
