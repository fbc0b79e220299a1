"""`groundplan export` and `groundplan import`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from groundplan.domain.base.errors import Conflict, Invalid, Unavailable
from groundplan_cli import output

if TYPE_CHECKING:
    from groundplan_infra.backup.export import Report
    from groundplan_infra.backup.site import Site

_SHORTEST_PASSPHRASE = 12

File = Annotated[Path, typer.Argument(metavar="FILE")]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder of a local platform that runs.")]
Name = Annotated[str | None, typer.Option(metavar="STACK", help="The stack of a platform on AWS.")]
Region = Annotated[str | None, typer.Option(help="The AWS region.")]
Profile = Annotated[str | None, typer.Option(help="The AWS profile.")]


def export(
    file: File,
    data: Data = None,
    name: Name = None,
    region: Region = None,
    aws_profile: Profile = None,
    table: Annotated[str | None, typer.Option(help="Read a restored table in place of the stack's.")] = None,
) -> None:
    """Write the whole platform, with its states and secrets, into one encrypted file.

    It uses your own AWS credentials, and takes the passphrase from GROUNDPLAN_PASSPHRASE or asks.
    """
    if file.exists():
        raise Conflict(f"{file} exists. Name another file.")
    if not file.parent.is_dir():
        raise Invalid(f"There is no folder {file.parent}.")
    with _site(data, name, region, aws_profile) as site:
        from groundplan_infra.backup import export as backup_export

        site.deployment.table = table or site.deployment.table
        passphrase = _passphrase(new=True)
        with output.busy("Exporting"):
            report = backup_export.export(site, file, passphrase)
    _tell(report, "Exported")


def import_(
    file: File, data: Data = None, name: Name = None, region: Region = None, aws_profile: Profile = None
) -> None:
    """Fill an empty platform from an export. If it is interrupted, run it again.

    It uses your own AWS credentials, and takes the passphrase from GROUNDPLAN_PASSPHRASE or asks.
    """
    with _site(data, name, region, aws_profile) as site:
        from groundplan_infra.backup.archive import Archive
        from groundplan_infra.backup.restore import Import

        report = Import(Archive(file, _passphrase(new=False)), site, output.note).run()
    report.notes.append("Stop using the exported platform: both would now manage the same infrastructure.")
    _tell(report, "Imported and verified")


@contextmanager
def _site(data: Path | None, name: str | None, region: str | None, profile: str | None) -> Iterator["Site"]:
    if bool(data) == bool(name):
        raise Invalid("Name the platform: --data DIR for a local one, or --name STACK for one on AWS.")
    if not (find_spec("boto3") and find_spec("aws_lambda_powertools")):
        raise Unavailable('This needs the deploy or the local extra. In a clone: pip install ".[deploy]"')
    from boto3 import Session
    from botocore.exceptions import BotoCoreError, ClientError

    from groundplan_infra.backup.site import Site

    try:
        if data:
            yield Site.of_folder(data.expanduser())
        elif (session := Session(profile_name=profile, region_name=region)).region_name:
            yield Site.of_stack(session, name or "")
        else:
            raise Invalid("Choose an AWS region with --region.")
    except (BotoCoreError, ClientError) as error:
        raise Unavailable(f"AWS: {error}\nMend that, and run the command again.") from error


def _passphrase(*, new: bool) -> str:
    passphrase = os.environ.get("GROUNDPLAN_PASSPHRASE", "")
    if not passphrase:
        if not output.interactive():
            raise Invalid("There is no terminal to ask for the passphrase on. Set GROUNDPLAN_PASSPHRASE.")
        passphrase = output.ask("Passphrase", secret=True)
        if new and passphrase != output.ask("The same again", secret=True):
            raise Invalid("The two passphrases differ.")
    if new and len(passphrase) < _SHORTEST_PASSPHRASE:
        raise Invalid(
            f"The passphrase guards every secret. Give it {_SHORTEST_PASSPHRASE} characters or more."
        )
    return passphrase


def _tell(report: "Report", verb: str) -> None:
    records, files = report.totals.records, report.totals.files
    counts = f"{sum(records.values())} records, {files.get('state', 0)} states"
    output.done(report, f"{verb} {counts} and {files.get('artifacts', 0)} artifacts")
    for note in report.notes:
        output.note(("! ", "yellow"), note)
