"""AWS profiles whose credentials renew themselves: one for state, and one for each of the run's integrations.

Each has its own endpoint, and a saved plan holds only their names.
"""

import json
import shlex
import sys
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from groundplan.domain.base.ids import digest
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.templates.aws_providers import PROFILE_PREFIX
from groundplan.wire.jobs import CredentialsRequest, ProcessCredentials, RunTask
from groundplan_runner.api import Refused
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.environment import write_home

BACKEND_PROFILE = "groundplan-state"


def profile_of(integration: str) -> str:
    return f"groundplan-integration-{integration}"


def with_aws_profiles(job: JobContext, task: RunTask, env: dict[str, str]) -> dict[str, str]:
    lines = []
    if task.backend.type == "s3":
        lines += [f"[profile {BACKEND_PROFILE}]", _credential_process(job, "backend")]
        lines.append("ignore_configured_endpoint_urls = true")
    access = task.access
    if region := access.aws_region:
        # The default profile also serves a module without a provider block, and the AWS CLI in a provisioner.
        lines += _profile("default", _credential_process(job, "provider"), region, access.aws_endpoint)
        env = env | {"AWS_REGION": region, "AWS_DEFAULT_REGION": region}
    processes: dict[str, str] = {}
    for address, given in access.aws_providers.items():
        if given.integration is None:
            continue
        names = [address.removeprefix(PROFILE_PREFIX)] if address.startswith(PROFILE_PREFIX) else []
        if given.integration not in processes:
            processes[given.integration] = _credential_process(job, "provider", given.integration)
            names.append(profile_of(given.integration))
        for name in names:
            lines += _profile(f"profile {name}", processes[given.integration], given.region, given.endpoint)
    endpoints = [access.aws_endpoint, *(given.endpoint for given in access.aws_providers.values())]
    if simulated := next((url for url in endpoints if url and is_loopback(urlsplit(url).hostname)), None):
        # S3 Control is called at ACCOUNT.127.0.0.1, which no resolver knows.
        direct = ",".join(filter(None, ["127.0.0.1,::1", env.get("NO_PROXY") or env.get("no_proxy")]))
        env = env | {"HTTP_PROXY": simulated, "http_proxy": simulated, "NO_PROXY": direct, "no_proxy": direct}
    if any("\n" in line or "\r" in line for line in lines):
        raise TaskFailed("The AWS integration's region or endpoint holds a line break.")
    write_home(job, Path(env["AWS_CONFIG_FILE"]).name, "\n".join(lines) + "\n")
    return env


def _profile(section: str, process: str, region: str | None, endpoint: str | None) -> list[str]:
    return [
        f"[{section}]",
        process,
        f"region = {region}",
        *([f"endpoint_url = {endpoint}"] if endpoint else []),
    ]


def _credential_process(
    job: JobContext, purpose: Literal["backend", "provider"], integration: str | None = None
) -> str:
    """The first credentials are fetched here, so that they are masked and a refusal gives its cause."""
    try:
        request = CredentialsRequest(purpose=purpose, integration=integration)
        credentials = job.api.call("credentials", request, ProcessCredentials, job.check_cancelled)
    except Refused as refusal:
        owner = "storage" if purpose == "backend" else "AWS integration"
        raise TaskFailed(f"There are no credentials for the {owner}: {refusal.detail}") from None
    for secret in (credentials.SecretAccessKey, credentials.SessionToken):
        # Simulated clouds take keys such as "testing", which are also ordinary words in names.
        job.secrets.add(secret, logs_only=len(secret or "") < 20)
    kept = {
        "url": f"{job.api.url}/v1/runner/credentials",
        "token": job.api.credentials_token,
        "purpose": purpose,
        "integration": integration,
        "credentials": credentials.model_dump(exclude_none=True),
    }
    name = f"{purpose}-{digest(integration)[:12]}" if integration else purpose
    path = write_home(job, f"aws-{name}.json", json.dumps(kept))
    script = Path(__file__).with_name("credential_process.py")
    # A value that both begins and ends with a quote would lose them to the INI parser.
    return "credential_process = " + shlex.join(["env", sys.executable, "-I", "-S", str(script), str(path)])
