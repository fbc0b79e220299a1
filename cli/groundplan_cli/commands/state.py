"""`groundplan state`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import StateLock
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan_cli import output
from groundplan_cli.arguments import Limit, ResourceName, Yes, first, title

app = typer.Typer()
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Kept in the audit log.")]


@app.command()
def show(resource: ResourceName) -> None:
    """Show where a resource's state is, and who has locked it."""
    client = Client()
    found = client.state.get(client.resources.find(resource).id)
    if not output.result(found):
        output.say((found.location, "bold"), "" if found.exists else "  not written yet")
        output.facts([("lock", _described(found.lock) if found.lock else "none")])


@app.command()
def remote(resource: ResourceName) -> None:
    """Print the terraform_remote_state block with which plain tofu reads a resource's outputs."""
    client = Client()
    found = client.resources.find(resource)
    block = client.state.remote_block(found)
    names = sorted(client.state.remote(found.id).outputs)
    if not output.result({"block": block, "outputs": names}):
        print(block, end="")
        output.note(f"It reads: {', '.join(names)}." if names else "It has no output that is not sensitive.")


@app.command()
def versions(resource: ResourceName, limit: Limit = None) -> None:
    """List a state's versions, newest first."""
    client = Client()
    found = first(client.state.versions(client.resources.find(resource).id), limit)
    if not output.result(found):
        rows = (
            [
                v.id,
                output.moment(v.time),
                "" if v.serial is None else str(v.serial),
                v.run or "",
                str(v.size),
                "current" * v.current,
            ]
            for v in found
        )
        output.table(
            ["version", "written", "serial", "run", "bytes", "notes"],
            rows,
            empty="No state has been written yet.",
        )


@app.command()
def download(
    resource: ResourceName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Must not exist yet.")],
    version: Annotated[str | None, typer.Option(metavar="ID", help="An earlier version.")] = None,
) -> None:
    """Save a state in a file that only you can read. It holds secrets in clear."""
    if file.exists():
        raise Invalid(f"{file} exists, and may be another state. Name a new file.")
    client = Client()
    data = client.state.download(client.resources.find(resource).id, version)
    try:
        with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as saved:
            saved.write(data)
    except OSError as error:
        raise Invalid(f"Cannot write {file}: {error.strerror}.") from None
    output.done({"file": str(file), "size": len(data)}, "Saved the state in ", (str(file), "bold"))


@app.command()
def restore(
    resource: ResourceName,
    version: Annotated[str, typer.Argument(metavar="VERSION")],
    reason: Reason = None,
    yes: Yes = False,
) -> None:
    """Make an earlier version of a state the current one. No infrastructure changes."""
    client = Client()
    found = client.resources.find(resource)
    output.confirm(
        f"Restore that state of {title(found)}? Objects made since will no longer be managed.", yes
    )
    restored = client.state.restore(found.id, version, reason=reason)
    output.done(restored, "Restored the state of ", (title(found), "bold"))
    output.note(f"`groundplan dry-run {title(found)}` shows how it differs from the cloud.")


@app.command()
def unlock(resource: ResourceName, reason: Reason = None, yes: Yes = False) -> None:
    """Remove a state's lock. Do this only when its holder is gone."""
    client = Client()
    found = client.resources.find(resource)
    if (lock := client.state.get(found.id).lock) is None:
        raise Conflict(f"The state of {title(found)} is not locked.", code="not_locked")
    output.confirm(f"Remove the lock {_described(lock)}? If its holder still runs, state can be lost.", yes)
    unlocked = client.state.unlock(found.id, lock.id, reason=reason)
    output.done(unlocked, "Unlocked the state of ", (title(found), "bold"))


def _described(lock: StateLock) -> str:
    since = f" since {output.moment(lock.created)}" if lock.created else ""
    return f"{lock.id}, held by {lock.who or 'someone'}{since}"
