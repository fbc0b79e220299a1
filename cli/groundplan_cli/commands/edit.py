"""`groundplan edit`."""

import shlex
from collections.abc import Mapping
from typing import Annotated, TypeVar

import typer

from groundplan.client import Client
from groundplan.client.models import DependencyConfig, DependencyTag, ResourceChange
from groundplan.domain.base.errors import Invalid, did_you_mean
from groundplan.domain.base.model import Json
from groundplan_cli import inheritance as flows
from groundplan_cli import output, providers, run_options
from groundplan_cli import variables as values
from groundplan_cli.arguments import AtRevision, ResourceName, given, point_in_time, require_revision, title
from groundplan_cli.views.resources import show_changes, show_warnings

T = TypeVar("T")
Passed = TypeVar("Passed", DependencyTag, DependencyConfig)
Names = list[str] | None


def edit(
    resource: ResourceName,
    name: Annotated[str | None, typer.Option(help="A new name.")] = None,
    description: Annotated[str | None, typer.Option(help="Markdown.")] = None,
    version: values.Version = None,
    var: values.Var = None,
    var_file: values.VarFile = None,
    secret: values.Secret = None,
    secret_file: values.SecretFile = None,
    secret_env: values.SecretEnv = None,
    reference: flows.References = None,
    secret_reference: flows.SecretReferences = None,
    unset: Annotated[
        Names, typer.Option(metavar="NAME", help="Drop a variable's value or reference.")
    ] = None,
    label: Annotated[Names, typer.Option(metavar="TEXT", help="Add a label.")] = None,
    unset_label: Annotated[Names, typer.Option(metavar="TEXT", help="Drop a label.")] = None,
    tag: flows.Tag = None,
    own_tag: flows.OwnTag = None,
    unset_tag: Annotated[Names, typer.Option(metavar="NAME", help="Drop a tag.")] = None,
    config: flows.Config = None,
    config_output: flows.ConfigOutput = None,
    unset_config: Annotated[Names, typer.Option(metavar="NAME", help="Drop a config.")] = None,
    lock: flows.Lock = None,
    unlock: flows.Unlock = None,
    integration: Annotated[Names, typer.Option(metavar="NAME", help="Add an integration.")] = None,
    unset_integration: Annotated[Names, typer.Option(metavar="NAME", help="Drop an integration.")] = None,
    provider_integration: providers.Integrations = None,
    provider_region: providers.Regions = None,
    unset_provider: providers.Unset = None,
    relocate: providers.Relocate = False,
    workspace: Annotated[str | None, typer.Option(metavar="NAME", help="Move to this workspace.")] = None,
    parallelism: run_options.Parallelism = None,
    log_level: run_options.Level = None,
    unset_run_option: run_options.Unset = None,
    protect: Annotated[
        bool | None, typer.Option("--protect/--no-protect", help="Whether a destroy is refused.")
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="WHEN", help="When it expires: a span like 7d, a time, or never.")
    ] = None,
    if_revision: AtRevision = None,
) -> None:
    """Change a resource. What you do not name stays as it is.

    On a provisioned resource the change is staged in its draft, which `groundplan update` applies.
    """
    client = Client()
    before = client.resources.find(resource)
    require_revision(before, if_revision)
    now = before.draft or before
    variables = values.Variables(var, var_file, secret, secret_file, secret_env).read(
        client, before.template, version or now.version
    )
    fields = given(
        name=name, description=description, version=version, workspace=workspace, variables=variables,
        unset=unset, protected=protect,
    )  # fmt: skip
    if expires is not None:
        fields["expires_at"] = None if expires == "never" else point_in_time("--expires", expires, ahead=True)

    tags, configs = flows.read_tags(tag, own_tag), flows.read_configs(config, config_output)
    _keep_locks(now.dependency_tags, tags)
    _keep_locks(now.dependency_configs, configs)
    lists: dict[str, list[Json] | None] = {
        "labels": _merged("label", _keyed(now.labels), _keyed(label), unset_label),
        "integrations": _merged(
            "integration", _keyed(now.integrations), _keyed(integration), unset_integration
        ),
        "dependency_tags": _merged("tag", {t.name: t for t in now.dependency_tags}, tags, unset_tag),
        "dependency_configs": _merged(
            "config", {c.name: c for c in now.dependency_configs}, configs, unset_config
        ),
    }
    if lock or unlock:
        for field in ("dependency_tags", "dependency_configs"):
            if lists[field] is None:
                lists[field] = [item.model_copy() for item in getattr(now, field)]
        flows.set_locks(
            [*(lists["dependency_tags"] or []), *(lists["dependency_configs"] or [])], lock, unlock
        )
    whole: dict[str, object] = {field: items for field, items in lists.items() if items is not None}
    references, secrets = (
        flows.read_references(client, reference),
        flows.read_secret_references(secret_reference),
    )
    replaced = {*variables, *references, *secrets, *(unset or [])}
    for field, added in (("references", references), ("secret_references", secrets)):
        if added:
            whole[field] = {n: each for n, each in getattr(now, field).items() if n not in replaced} | added
    if options := run_options.changed(now.run_options, parallelism, log_level, unset_run_option):
        whole["run_options"] = options
    entries = providers.changed(now.providers, provider_integration, provider_region, unset_provider)
    if entries is not None:
        whole["providers"] = entries
    if not (fields or whole):
        raise Invalid("Name something to change. `groundplan edit --help` lists what you can.")

    if relocate:
        fields["relocate"] = True
    # A list is sent whole, and must not overwrite what somebody has added since it was read.
    guard = before if whole or if_revision else None
    after = client.resources.edit(before.id, ResourceChange(**fields, **whole), if_match=guard)
    if after.draft is None or after.draft == before.draft:
        output.done(after, "Saved ", (title(after), "bold"))
    elif not output.result(after):
        output.say(("✓ ", "green"), "Staged in the draft of ", (title(after), "bold"))
        show_changes(client.drafts.get(after.id).changes)
        action = "recreate" if relocate else "update"
        output.note(("  Next: ", "dim"), (f"groundplan {action} {shlex.quote(title(after))}", "cyan"))
    show_warnings(after)


def _keep_locks(now: list[Passed], changed: dict[str, Passed]) -> None:
    """A new value leaves a lock in place."""
    for item in now:
        if item.name in changed:
            changed[item.name].locked = item.locked


def _keyed(names: Names) -> dict[str, str]:
    return {name: name for name in names or []}


def _merged(kind: str, now: Mapping[str, T], added: Mapping[str, T], dropped: Names) -> list[T] | None:
    if not (added or dropped):
        return None
    for name in dropped or []:
        if name not in now:
            raise Invalid(f'The resource has no {kind} "{name}" of its own.{did_you_mean(name, now)}')
    return list(
        ({name: item for name, item in now.items() if name not in (dropped or [])} | dict(added)).values()
    )
