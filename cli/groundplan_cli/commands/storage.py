"""`groundplan storage`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import NewStorage, StorageChange
from groundplan.domain.base.errors import Invalid
from groundplan.domain.storages import StorageKind
from groundplan_cli import output
from groundplan_cli.arguments import Yes, given, pairs
from groundplan_cli.commands.integration import Config, Description, Name, Scope, Unset, scope_id
from groundplan_cli.views.scopes import Scopes

app = typer.Typer()
_INTEGRATION = typer.Option(metavar="NAME", help="The integration that reaches it.")


@app.command()
def create(
    name: Name,
    kind: Annotated[StorageKind, typer.Argument(metavar="KIND")],
    integration: Annotated[str, _INTEGRATION],
    config: Config = None,
    scope: Scope = None,
    description: Description = None,
) -> None:
    """Keep states in a bucket or container that you have. The kinds and their fields:

    \b
    s3       bucket, region, workspace_key_prefix, dynamodb_table, encrypt, kms_key_id
    gcs      bucket, kms_encryption_key
    azurerm  storage_account_name, container_name
    """
    client = Client()
    fields = given(description=description, scope=scope_id(client, scope))
    new = NewStorage(
        name=name, kind=kind, integration=integration, config=dict(pairs("--set", config)), **fields
    )
    output.done(client.storages.create(new), "Added ", (name, "bold"))


@app.command("list")
def list_storages() -> None:
    """List storages."""
    client = Client()
    found = list(client.storages.list())
    scopes = Scopes(client)
    if not output.result(found):
        rows = ([s.name, s.kind, scopes[s.scope], s.integration or "", s.description] for s in found)
        output.table(
            ["name", "kind", "scope", "integration", "description"], rows, empty="There is no storage."
        )


@app.command()
def show(name: Name) -> None:
    """Show a storage."""
    client = Client()
    found = client.storages.get(name)
    if not output.result(found):
        output.say((found.name, "bold"))
        output.facts(
            [
                ("kind", found.kind),
                ("description", found.description),
                ("scope", Scopes(client)[found.scope]),
                ("integration", found.integration),
                *((field, str(value)) for field, value in (found.config or {}).items()),
            ]
        )


@app.command()
def edit(
    name: Name,
    integration: Annotated[str | None, _INTEGRATION] = None,
    config: Config = None,
    unset: Unset = None,
    scope: Scope = None,
    description: Description = None,
) -> None:
    """Change a storage. One that is in use cannot be moved."""
    client = Client()
    fields = given(integration=integration, description=description, scope=scope_id(client, scope))
    fields |= given(config=dict(pairs("--set", config)), unset=unset)
    if not fields:
        raise Invalid("Name something to change. `groundplan storage edit --help` lists what you can.")
    output.done(client.storages.edit(name, StorageChange(**fields)), "Saved ", (name, "bold"))


@app.command()
def delete(name: Name, yes: Yes = False) -> None:
    """Delete a storage that no resource uses. Its bucket and files stay."""
    client = Client()
    output.confirm(f"Delete the storage {client.storages.get(name).name}?", yes)
    client.storages.delete(name)
    output.done({"deleted": name}, "Deleted ", (name, "bold"))
