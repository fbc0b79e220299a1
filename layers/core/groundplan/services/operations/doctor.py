"""Looks for what keeps a deployment from working, and says what to do about each."""

from datetime import timedelta
from functools import partial

from groundplan.adapters.aws import client
from groundplan.adapters.tools import toolchain
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Refusal
from groundplan.domain.base.ids import now
from groundplan.domain.identity.principals import Caller, Principal
from groundplan.domain.identity.roles import ADMIN, SYSTEM
from groundplan.domain.integrations.integration import INTEGRATIONS, Integration
from groundplan.domain.operations import SWEEP, Pulse
from groundplan.domain.storages import DEFAULT, Storage
from groundplan.domain.templates.engines import release_of
from groundplan.services import scopes, unreadable
from groundplan.services.events import dead_letters
from groundplan.services.integrations import credentials
from groundplan.services.operations import account_checks, upkeep
from groundplan.services.operations.checks import Checks, run_checks
from groundplan.services.platform import Platform
from groundplan.services.state import door
from groundplan.wire.operations import Checkup, Finding

_MOST_INTEGRATIONS = 1000
# By OpenTofu's changelog, support for 1.11 ended on 1 August 2026.
_OLDEST_SUPPORTED_OPENTOFU = (1, 12)
_SWEEP_SILENCE = timedelta(minutes=5)


def examine(platform: Platform, caller: Caller) -> Checkup:
    caller.require("admin", "examine the deployment")
    deployment = platform.deployment
    checks: Checks = {
        "state role": partial(_state_role, platform),
        "sweep": partial(_sweep, platform),
        "dead letters": partial(_dead_letters, platform, caller),
        "OpenTofu": partial(_opentofu, platform),
    }
    if not scopes.are_lists_complete(caller):
        checks["backfill"] = _backfill
    if not deployment.local:
        checks |= account_checks.of_account(
            client("service-quotas"),
            client("sesv2"),
            runner=deployment.runner,
            max_jobs=deployment.max_jobs,
            sender=deployment.mail_from,
        )
    for integration in unreadable.skipped(platform).first(Integration, INTEGRATIONS, _MOST_INTEGRATIONS):
        if integration.kind == "aws" and integration.config.get("role_arn"):
            checks[f"integration {integration.id}"] = partial(_role, platform, integration)
    return Checkup(findings=run_checks(checks))


def _state_role(platform: Platform) -> Finding:
    deployment = platform.deployment
    config = {"bucket": deployment.state_bucket, "region": deployment.region}
    own = Storage(id=DEFAULT, kind="s3", config=config, creator=SYSTEM)
    try:
        door.look(platform, own, "doctor/absent.tfstate", DEFAULT)
    except Refusal as refusal:
        advice = "Undo any change made by hand to the role or the bucket, and check that STS is active here."
        return Finding(check="state role", status="failed", detail=refusal.detail, advice=advice)
    return Finding(check="state role", status="ok", detail="It can be assumed, and reaches the state bucket.")


def _opentofu(platform: Platform) -> Finding:
    deployment = platform.deployment
    if deployment.opentofu_url:
        detail = f"The default is the build at {deployment.opentofu_url}. Its age is not checked."
        return Finding(check="OpenTofu", status="ok", detail=detail)
    version = deployment.opentofu_version or toolchain.TOOLS["tofu"].version
    if release_of(version) >= _OLDEST_SUPPORTED_OPENTOFU:
        return Finding(check="OpenTofu", status="ok", detail=f"The default is {version}.")
    return Finding(
        check="OpenTofu",
        status="warning",
        detail=f"The default is {version}, which is out of support and gets no security fixes.",
        advice="Name a current build with --opentofu-version, or with --opentofu-url and --opentofu-sha256, "
        f"on `groundplan {'up' if deployment.local else 'deploy'}`.",
    )


def _role(platform: Platform, integration: Integration) -> Finding:
    check = f"integration {integration.id}"
    try:
        credentials.aws_account(platform, integration).describe()
    except Refusal as refusal:
        advice = f"Make the role from `groundplan integration role-template {integration.id}`."
        return Finding(check=check, status="failed", detail=refusal.detail[:2000], advice=advice)
    return Finding(check=check, status="ok", detail="Its role can be assumed.")


def _dead_letters(platform: Platform, caller: Caller) -> Finding:
    found = dead_letters.page(platform, caller, limits.PAGE, None)
    if not found.items:
        return Finding(check="dead letters", status="ok", detail="There are none.")
    count = f"{len(found.items)} or more" if found.next else len(found.items)
    return Finding(
        check="dead letters",
        status="failed",
        detail=f"Background work was given up on: {count}. The oldest: {found.items[0].about}",
        advice="See `groundplan dead-letter list`. Mend the cause, then `dead-letter resend --all`.",
    )


def _backfill() -> Finding:
    detail = "Older records are entering this release's new lists, so some pages are slow."
    return Finding(check="backfill", status="warning", detail=detail, advice="It ends by itself.")


def _sweep(platform: Platform) -> Finding:
    if upkeep.is_importing(platform):
        detail = "It rests, because an import has not finished."
        advice = "Run `groundplan import` again."
        return Finding(check="sweep", status="failed", detail=detail, advice=advice)
    pulse = platform.store.get(Pulse, SWEEP)
    silence = now() - (pulse.at if pulse else platform.store.must(Principal, ADMIN).created_at)
    detail = f"It last ran {silence.total_seconds():.0f} s ago." if pulse else "It has not run yet."
    if silence > _SWEEP_SILENCE:
        advice = (
            "Until it runs, a dead job is not noticed. Enable the rule EveryMinute, and read the sweep's log."
        )
        return Finding(check="sweep", status="failed", detail=detail, advice=advice)
    if pulse is None:
        return Finding(check="sweep", status="warning", detail=detail, advice="Look again in a minute.")
    return Finding(check="sweep", status="ok", detail=detail)
