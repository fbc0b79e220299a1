"""The one validation of values, for creating, editing, restoring and starting a run."""

from groundplan.domain.base.errors import Faults, FieldError, Invalid
from groundplan.domain.base.unknowns import has_unknown
from groundplan.domain.hcl import canonical, check_value
from groundplan.domain.resources import secret_references
from groundplan.domain.resources.inheritance import Resolution, asked_reference, resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.settings import Input, Settings
from groundplan.domain.templates.template import Version
from groundplan.services.platform import Platform


def check(platform: Platform, lineage: Lineage, settings: Settings, faults: Faults) -> Resolution:
    """Checks every value that a run would use, and notes the unique and the derived ones in `settings`."""
    resolution = resolve(lineage, settings)
    faults.errors += resolution.disagreements.errors + resolution.forbidden.errors
    if settings.version is None:
        return resolution
    version = lineage.version(settings.version)
    settings.unique = {}
    for name, item in resolution.inputs.items():
        variable = version.variables[name]
        if item.is_unread or (item.source.kind == "module_default" and not variable.unique):
            continue
        try:
            value = platform.keyring.open(item.value)
        except Invalid as no_such_part:
            faults.add(f"references.{name}", no_such_part.detail + _whence(lineage, item))
            continue
        if is_unknown(platform, item):
            continue
        if value is None and not variable.nullable and variable.has_limits:
            # OpenTofu puts the module's default in place of the null.
            value = version.module.variables[name].default
        if item.source.kind != "module_default":
            seen_as = variable.model_copy(update={"sensitive": item.sensitive})
            mismatches = check_value(seen_as, value, drop_unknown=item.source.output is not None)
            for path, message in mismatches:
                faults.add(f"variables.{name}{path}", message + _whence(lineage, item))
            # A derived name that is refused is not kept, so that a rename can mend it.
            if item.source.kind == "derived" and not mismatches:
                settings.derived[name] = value
        if variable.unique and value is not None:
            settings.unique[name] = platform.keyring.sign("unique", canonical(variable.type, value))
    return resolution


def is_unknown(platform: Platform, item: Input) -> bool:
    """In a forecast. Such a value is checked when its resource's run starts."""
    return item.value.foreseen and has_unknown(platform.keyring.open(item.value))


def obstacles(platform: Platform, lineage: Lineage, settings: Settings, frozen: bool = True) -> Faults:
    """All that is wrong with the values for a run. A recreate may change what is `frozen`."""
    faults = Faults()
    resolution = check(platform, lineage, settings, faults)
    faults.errors += resolution.gaps.errors
    for field, message in secret_references.faults(lineage, settings, platform.deployment.local):
        faults.add(field, message)
    for name in resolution.missing:
        asked = asked_reference(lineage, lineage.version(settings.version).variables[name])
        advice = f" Refer to {asked.in_words}." if asked else ""
        faults.add(f"variables.{name}", f"It is required, and has no value yet.{advice}")
    for name in thawed(platform, lineage, settings, resolution) if frozen else ():
        refuse_frozen(lineage, resolution, name, faults)
    return faults


def broken_rules(lineage: Lineage, settings: Settings, resolution: Resolution) -> list[FieldError]:
    """For a read, which decrypts nothing. They arise when a rule or an ancestor changes after an edit."""
    faults = Faults()
    faults.errors += resolution.forbidden.errors
    for name, item in resolution.inputs.items():
        variable = lineage.version(settings.version).variables[name]
        is_limited = variable.has_limits or variable.options is not None
        if is_limited and not item.sensitive and item.source.kind != "module_default":
            for path, message in check_value(variable, item.value.plain, drop_unknown=True):
                faults.add(f"variables.{name}{path}", message + _whence(lineage, item))
    return faults.errors


def _whence(lineage: Lineage, item: Input) -> str:
    if item.source.kind == "derived":
        return f' The value, "{item.value.plain}", is derived from names.'
    if not (item.source.is_inherited and item.source.resource):
        return ""
    what = f"the output {item.source.output}" if item.source.output else "a config"
    return f" The value comes from {what} of {lineage.resources[item.source.resource].title}."


def thawed(
    platform: Platform, lineage: Lineage, settings: Settings, resolution: Resolution
) -> dict[str, str]:
    """The frozen variables that would change, each with what it would change to."""
    resource = lineage.resource
    if not (resource.has_objects and resource.used):
        return {}
    old, new = lineage.version(resource.used.version), lineage.version(settings.version)

    def text(version: Version, inputs: dict[str, Input], name: str) -> str:
        if name in inputs and inputs[name].source.kind != "module_default":
            value = platform.keyring.open(inputs[name].value)
        else:
            # Not the default of the rules, which may have changed since the apply.
            value = version.module.variables[name].default
        return canonical(new.variables[name].type, value)

    frozen = (
        n for n, v in new.variables.items() if n in old.variables and (v.frozen or old.variables[n].frozen)
    )
    # A secret reference is compared when a plan has read it.
    both = (*resource.used.inputs.items(), *resolution.inputs.items())
    unread = {name for name, item in both if item.is_unread or is_unknown(platform, item)}
    changes = {
        name: (text(old, resource.used.inputs, name), text(new, resolution.inputs, name))
        for name in frozen
        if name not in unread
    }
    return {name: after for name, (before, after) in changes.items() if before != after}


def refuse_frozen(lineage: Lineage, resolution: Resolution, name: str, faults: Faults) -> None:
    item = resolution.inputs.get(name)
    inherited = item and _whence(lineage, item)
    advice = f"{inherited} Set the earlier value here, or recreate." if inherited else " Destroy it first."
    faults.add(f"variables.{name}", f"It is frozen while {lineage.resource.title} has objects.{advice}")
