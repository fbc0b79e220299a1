"""`groundplan integration`."""

import json
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import Check, IntegrationChange, IntegrationView, NewIntegration
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.integrations.integration import TEMPLATE_SCOPE, IntegrationKind
from groundplan_cli import output
from groundplan_cli.arguments import Yes, given, pairs, resource_names
from groundplan_cli.secret_options import Secrets, secrets_of
from groundplan_cli.views.scopes import Scopes

app = typer.Typer()
Name = Annotated[str, typer.Argument(metavar="NAME")]
Description = Annotated[str | None, typer.Option(metavar="TEXT")]
Config = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A field of its config.")
]
Unset = Annotated[list[str] | None, typer.Option(metavar="NAME", help="A field to remove.")]
Scope = Annotated[
    str | None,
    typer.Option(
        "--scope",
        metavar="SCOPE",
        help="Where it may be used: organization, or a resource and all below it.",
        autocompletion=resource_names,
    ),
]
Default = Annotated[
    bool | None,
    typer.Option("--default/--no-default", help="Give it to new resources in its scope that have none."),
]


@app.command()
def create(
    name: Name,
    kind: Annotated[IntegrationKind, typer.Argument(metavar="KIND")],
    config: Config = None,
    secret: Secrets = None,
    scope: Scope = None,
    default: Default = None,
    description: Description = None,
) -> None:
    """Add credentials. The kinds and their fields (secrets in brackets):

    \b
    aws         region, role_arn, read_only_role_arn, profile, allow_exec,
                secret_prefixes (with commas between them)
                [access_key_id, secret_access_key]
    azure       tenant_id, client_id, subscription_id, environment [client_secret]
    google      project, region [service_account_key]
    kubernetes  allow_exec, allow_sign_in_command [kubeconfig]
    git         host, username, known_hosts [token or ssh_key]
    registry    host [token]
    variables   any environment variables, with --set or --secret
    """
    client = Client()
    fields = given(description=description, default=default, scope=scope_id(client, scope))
    fields |= given(config=dict(pairs("--set", config)), secrets=secrets_of(secret))
    made = client.integrations.create(NewIntegration(name=name, kind=kind, **fields))
    output.done(made, "Added ", (name, "bold"))
    if made.trust_policy:
        output.note(f"`groundplan integration role-template {name}` prints the CloudFormation for its role.")


@app.command("list")
def list_integrations() -> None:
    """List integrations."""
    client = Client()
    found = list(client.integrations.list())
    scopes = Scopes(client)
    if not output.result(found):
        rows = (
            [i.name, i.kind, scopes[i.scope], i.check.status if i.check else "", _notes(i)] for i in found
        )
        output.table(["name", "kind", "scope", "check", "notes"], rows, empty="There is no integration yet.")


@app.command()
def show(name: Name) -> None:
    """Show an integration, with the trust policy that its role needs."""
    client = Client()
    found = client.integrations.get(name)
    if output.result(found):
        return
    output.say((found.name, "bold"), (f"  {_notes(found)}", "dim"))
    output.facts(
        [
            ("kind", found.kind),
            ("description", found.description),
            ("scope", Scopes(client)[found.scope]),
            *((field, _text(value)) for field, value in (found.config or {}).items()),
            *((field, ("(secret)", "dim")) for field in found.secrets or {}),
            ("external id", found.external_id),
        ]
    )
    if found.check:
        output.heading(f"Checked at {output.moment(found.check.time)}: {found.check.status}")
        _show_check(found.check)
    if found.trust_policy:
        output.heading("Trust policy")
        output.block(json.dumps(found.trust_policy, indent=2), indent="  ")


@app.command()
def edit(
    name: Name,
    config: Config = None,
    secret: Secrets = None,
    unset: Unset = None,
    scope: Scope = None,
    default: Default = None,
    description: Description = None,
) -> None:
    """Change an integration, or replace a secret."""
    client = Client()
    fields = given(description=description, default=default, scope=scope_id(client, scope), unset=unset)
    fields |= given(config=dict(pairs("--set", config)), secrets=secrets_of(secret))
    if not fields:
        raise Invalid("Name something to change. `groundplan integration edit --help` lists what you can.")
    output.done(client.integrations.edit(name, IntegrationChange(**fields)), "Saved ", (name, "bold"))


@app.command()
def delete(name: Name, yes: Yes = False) -> None:
    """Delete an integration that nothing uses."""
    client = Client()
    output.confirm(f"Delete the integration {client.integrations.get(name).name} and its secrets?", yes)
    client.integrations.delete(name)
    output.done({"deleted": name}, "Deleted ", (name, "bold"))


@app.command()
def check(name: Name) -> None:
    """Try the credentials, and show whose they are."""
    found = Client().integrations.check(name)
    if found.status == "failed":
        raise Conflict(found.error or "The check failed.", code="credentials_failed")
    if found.status == "ok":
        output.done(found, (name, "bold"), " works")
        _show_check(found)
    elif not output.result(found):
        output.say((name, "bold"), " is well-formed. Only an import or a run can try it.")


@app.command()
def role_template(
    name: Name,
    read_secrets: Annotated[
        bool,
        typer.Option("--read-secrets", help="Let the read-only role read secrets, as plans of them must."),
    ] = False,
) -> None:
    """Print the CloudFormation that makes an AWS integration's roles."""
    found = Client().integrations.role_template(name, read_secrets=read_secrets)
    if not output.result(found):
        output.block(json.dumps(found.template, indent=2))
        output.note(f"Deploy it in the account {found.account}, with the capability CAPABILITY_NAMED_IAM.")


def scope_id(client: Client, text: str | None) -> str | None:
    if text is None or text == ORGANIZATION or text.startswith(TEMPLATE_SCOPE):
        return text
    return client.resources.find(text).id


def _text(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


def _notes(integration: IntegrationView) -> str:
    return ", ".join(["default"] * integration.default + ["simulated"] * integration.simulated)


def _show_check(found: Check) -> None:
    output.facts(
        [*((key.replace("_", " "), value) for key, value in found.metadata.items()), ("error", found.error)]
    )
