"""`groundplan create`."""

import shlex
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import NewResource, RunOptions
from groundplan_cli import inheritance as flows
from groundplan_cli import output, providers, run_options
from groundplan_cli import variables as values
from groundplan_cli.arguments import TemplateName, given, point_in_time, resource_names, title
from groundplan_cli.views.resources import show_warnings


def create(
    template: TemplateName,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    version: values.Version = None,
    parent: Annotated[
        list[str] | None,
        typer.Option(metavar="RESOURCE", help="One for each parent template.", autocompletion=resource_names),
    ] = None,
    description: Annotated[str | None, typer.Option(help="Markdown.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A label to find it by.")] = None,
    var: values.Var = None,
    var_file: values.VarFile = None,
    secret: values.Secret = None,
    secret_file: values.SecretFile = None,
    secret_env: values.SecretEnv = None,
    reference: flows.References = None,
    secret_reference: flows.SecretReferences = None,
    tag: flows.Tag = None,
    own_tag: flows.OwnTag = None,
    config: flows.Config = None,
    config_output: flows.ConfigOutput = None,
    lock: flows.Lock = None,
    integration: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Credentials for its runs. Default: its parents'."),
    ] = None,
    provider_integration: providers.Integrations = None,
    provider_region: providers.Regions = None,
    storage: Annotated[str | None, typer.Option(metavar="NAME", help="Where its state is kept.")] = None,
    storage_path: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="The state's path there. A state that exists is adopted."),
    ] = None,
    workspace: Annotated[str | None, typer.Option(metavar="NAME", help="The state's workspace.")] = None,
    parallelism: run_options.Parallelism = None,
    log_level: run_options.Level = None,
    protect: Annotated[bool, typer.Option("--protect", help="Refuse to destroy it.")] = False,
    expires: Annotated[
        str | None, typer.Option(metavar="WHEN", help="When it expires: a span like 7d, or a time.")
    ] = None,
) -> None:
    """Create a resource from a template. Nothing is built until you provision it.

    Without --version it takes the template's default version.
    """
    client = Client()
    variables = values.Variables(var, var_file, secret, secret_file, secret_env)
    tags, configs = flows.read_tags(tag, own_tag), flows.read_configs(config, config_output)
    flows.set_locks([*tags.values(), *configs.values()], lock)
    fields = given(
        version=version,
        description=description,
        labels=label,
        parents=[client.resources.find(each).id for each in parent or []],
        references=flows.read_references(client, reference),
        dependency_tags=list(tags.values()),
        dependency_configs=list(configs.values()),
        secret_references=flows.read_secret_references(secret_reference),
        run_options=run_options.changed(RunOptions(), parallelism, log_level),
        integrations=integration,
        providers=providers.changed({}, provider_integration, provider_region),
        storage=storage,
        storage_path=storage_path,
        workspace=workspace,
        protected=protect or None,
        expires_at=point_in_time("--expires", expires, ahead=True),
        variables=variables.read(client, template, version),
    )
    resource = client.resources.create(NewResource(name=name, template=template, **fields))
    verb = "Adopted the state as " if resource.adopted else "Created "
    output.done(resource, verb, (title(resource), "bold"), (f"  {resource.id}", "dim"))
    show_warnings(resource)
    if "provision" in resource.allowed_actions and not resource.missing:
        output.note(("  Next: ", "dim"), (f"groundplan provision {shlex.quote(title(resource))}", "cyan"))
