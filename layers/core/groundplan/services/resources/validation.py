"""The one validation of values, for creating, editing, restoring and starting a run."""

from groundplan.domain.base.errors import Faults
from groundplan.domain.hcl import canonical, check_value
from groundplan.domain.resources.inheritance import Resolution, resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.settings import Input, Settings
from groundplan.domain.templates.template import Version
from groundplan.services.platform import Platform


def check(platform: Platform, lineage: Lineage, settings: Settings, faults: Faults) -> Resolution:
    """Checks every value that a run would use, and notes the unique ones in `settings`."""
    resolution = resolve(lineage, settings)
    faults.errors += resolution.disagreements.errors
    if settings.version is None:
        return resolution
    version = lineage.version(settings.version)
    settings.unique = {}
    for name, item in resolution.inputs.items():
        variable = version.variables[name]
        if item.is_unread or (item.source.kind == "module_default" and not variable.unique):
            continue
        value = platform.keyring.open(item.value)
        if item.source.kind != "module_default":
            seen_as = variable.model_copy(update={"sensitive": item.sensitive})
            for path, message in check_value(seen_as, value, drop_unknown=item.source.output is not None):
                faults.add(f"variables.{name}{path}", message + _whence(lineage, item))
        if variable.unique and value is not None:
            settings.unique[name] = platform.keyring.sign("unique", canonical(variable.type, value))
    return resolution


def _whence(lineage: Lineage, item: Input) -> str:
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
        value = (
            platform.keyring.open(inputs[name].value) if name in inputs else version.variables[name].default
        )
        return canonical(new.variables[name].type, value)

    frozen = (
        n for n, v in new.variables.items() if n in old.variables and (v.frozen or old.variables[n].frozen)
    )
    # A secret reference is compared when a plan has read it.
    both = (*resource.used.inputs.items(), *resolution.inputs.items())
    unread = {name for name, item in both if item.is_unread}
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
