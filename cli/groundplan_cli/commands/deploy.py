"""`groundplan deploy`."""

import re
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from groundplan_cli import output
from groundplan_cli.opentofu import OpenTofuSha256, OpenTofuUrl, OpenTofuVersion, named_build

if TYPE_CHECKING:
    from boto3 import Session

    from groundplan.wire.operations import Finding
    from groundplan_infra.deployment import Deployment, Preview
    from groundplan_infra.settings import Settings


def deploy(
    settings: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="YAML settings. Without it, the last deployment's are kept."),
    ] = None,
    name: Annotated[str, typer.Option(help="The stack's name.")] = "groundplan",
    region: Annotated[str | None, typer.Option(help="The AWS region.")] = None,
    aws_profile: Annotated[str | None, typer.Option(help="The AWS profile.")] = None,
    email: Annotated[str | None, typer.Option(help="The first admin's mail address.")] = None,
    opentofu_version: OpenTofuVersion = None,
    opentofu_url: OpenTofuUrl = None,
    opentofu_sha256: OpenTofuSha256 = None,
    new_token: Annotated[bool, typer.Option("--new-token", help="Give the admin a new token.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would change.")] = False,
    ignore_checks: Annotated[
        bool, typer.Option("--ignore-checks", help="Create the stack although a check of the account failed.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before changing the stack.")] = False,
) -> None:
    """Deploy Groundplan to your AWS account, or update it."""
    from importlib.util import find_spec

    from groundplan.domain.base.errors import Invalid, Unavailable

    if not (find_spec("aws_cdk") and find_spec("boto3")):
        raise Unavailable('Deploying needs the deploy extra. In a clone: pip install ".[deploy]"')

    from boto3 import Session
    from boto3.exceptions import Boto3Error
    from botocore.exceptions import BotoCoreError, ClientError

    from groundplan_infra.deployment import Deployment
    from groundplan_infra.settings import MAIL, NAME, OpenTofu, read_settings

    if not re.fullmatch(NAME, name):
        raise Invalid("--name takes up to 32 lower-case letters, digits and hyphens, a letter first.")
    if email is not None and not re.fullmatch(MAIL, email):
        raise Invalid("--email takes a mail address, such as you@example.com.")
    given = read_settings(settings) if settings else None
    build = named_build(opentofu_version, opentofu_url, opentofu_sha256)
    if not (yes or dry_run or output.interactive()):
        raise Invalid("There is no terminal to ask on. Add --yes to deploy, or --dry-run to only look.")
    try:
        session = Session(profile_name=aws_profile, region_name=region)
        if not session.region_name:
            raise Invalid("Choose an AWS region with --region.")
        output.note(f"Stack {name} in account {_account(session)}, region {session.region_name}")
        deployment = Deployment(session, name, output.note)
        kept = deployment.settings()
        chosen = given or kept
        if build:
            chosen = chosen.model_copy(update={"opentofu": OpenTofu(**build)})
        # A quota or a paused sender must not keep a running platform from its upgrade.
        findings = _check(session, chosen, must_pass=not (ignore_checks or deployment.exists()))
        checks = [finding.model_dump() for finding in findings]
        preview = _preview(deployment, name, chosen)
        changes = [asdict(change) for change in preview.changes] if preview else []
        if dry_run:
            if preview:
                deployment.discard(preview)
            output.result({"checks": checks, "changes": changes})
            return
        if preview:
            try:
                output.confirm("Deploy?", yes)
            except BaseException:
                deployment.discard(preview)
                raise
            deployment.apply(preview)
        outputs = deployment.outputs()
        token = deployment.bootstrap(email=email, new_token=new_token)
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise Unavailable(f"AWS: {error}") from error
    deployed = {"url": outputs["Url"], "token": token, "outputs": outputs}
    if not output.result({"checks": checks, "changes": changes, **deployed}):
        _hand_over(outputs, token)


def _account(session: "Session") -> str:
    from botocore.exceptions import ClientError

    from groundplan.domain.base.errors import Unavailable

    try:
        return session.client("sts").get_caller_identity()["Account"]
    except ClientError as error:
        if error.response["Error"]["Code"] != "InvalidClientTokenId":
            raise
        raise Unavailable(
            f"AWS does not know your credentials in {session.region_name}. Either they are wrong, they "
            "belong to another partition, or this is an opt-in region that the account has not enabled."
        ) from error


def _check(session: "Session", settings: "Settings", *, must_pass: bool) -> "list[Finding]":
    from groundplan.domain.base.errors import Conflict
    from groundplan_infra import preflight

    findings = preflight.examine(session, settings)
    for finding in findings:
        output.note(f"{finding.status}: {finding.check}: {finding.detail}")
        if finding.advice:
            output.note(f"  {finding.advice}")
    if must_pass and (failed := [finding.check for finding in findings if finding.status == "failed"]):
        raise Conflict(
            f"Nothing was created, because a check failed: {', '.join(failed)}. Do what it advises and "
            "deploy again, or go on regardless with --ignore-checks.",
            code="check_failed",
        )
    return findings


def _preview(deployment: "Deployment", name: str, settings: "Settings") -> "Preview | None":
    from groundplan_infra.node import use_node

    output.note("Bundling the code, which takes a minute the first time")
    use_node()
    from groundplan_infra.app import configured_stack, synthesize

    with TemporaryDirectory() as folder:
        preview = deployment.preview(synthesize(configured_stack(name, settings, Path(folder))))
    if preview is None:
        output.note("The stack is up to date.")
    elif preview.creates:
        output.note(f"This creates {len(preview.changes)} resources.")
    else:
        output.table([], ([change.action, change.type, change.name] for change in preview.changes))
    return preview


def _hand_over(outputs: dict[str, str], token: str | None) -> None:
    typer.echo(f"Groundplan is at {outputs['Url']}")
    if "DomainTarget" in outputs:
        typer.echo(f"Its domain needs a CNAME or alias record to {outputs['DomainTarget']}")
    if "UserPool" in outputs:
        typer.echo(f"People sign in with the Cognito user pool {outputs['UserPool']}")
    if token:
        typer.echo("\nThe admin's token is shown only now. Keep it in a safe place.\n")
        typer.echo(f"  export GROUNDPLAN_URL={outputs['Url']}\n  export GROUNDPLAN_TOKEN={token}\n")
        typer.echo(f"Then check the deployment with: groundplan smoke {outputs['Url']}")
        typer.echo("A plan needs a second person. To work alone: groundplan settings edit --self-approval")
