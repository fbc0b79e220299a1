"""The environment of the programs that a task runs: an allow-list, and what its integrations give.

It holds neither the job's token nor the credentials of the runner's own role.
"""

import json
import os
import re
import shlex
from pathlib import Path
from urllib.parse import urlsplit

from groundplan.domain.base.ids import digest
from groundplan.domain.base.loopback import is_loopback
from groundplan.wire.jobs import Access, GitCredential
from groundplan_runner.context import JobContext, TaskFailed

INHERITED = (
    *("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    # Local mode finds a job's remaining processes by this.
    "GROUNDPLAN_JOB_MARK",
)
# These would change which commands run, where state goes, or what is printed.
RESERVED = re.compile(
    r"TF_(CLI_|LOG|DATA_DIR$|WORKSPACE$|REATTACH_|PLUGIN_CACHE_)|GROUNDPLAN_"
    r"|AWS_(ENDPOINT_URL_S3|S3_ENDPOINT|SSE_CUSTOMER_KEY)$"
)
# Loading a large provider's schema makes much garbage. Collecting less often saves a fifth of the CPU time.
GO_SETTINGS = {"GOGC": "400", "GOMEMLIMIT": "2GiB"}
NAME = re.compile(r"[^=\0\s]+")
HOST = re.compile(r"[\w.-]+(:\d+)?", re.ASCII)


def environment(job: JobContext, access: Access, installation: str = "") -> dict[str, str]:
    """Writes the files that the variables point to, and masks every secret of `access`.

    `installation` is further CLI configuration, such as a `provider_installation` block. Calling this again
    replaces it.
    """
    home = job.home
    home.mkdir(mode=0o700, exist_ok=True)
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    env.setdefault("PATH", os.defpath)
    env |= GO_SETTINGS
    if job.temporary:
        env["TMPDIR"] = str(job.temporary)
    # Without these, a provider that has no integration would look for the machine's own identity.
    env |= {"ARM_USE_MSI": "false", "ARM_USE_CLI": "false"}
    env["GOOGLE_APPLICATION_CREDENTIALS"] = str(home / "no-google-integration")
    env |= _given(job, access)
    env |= _git(job, access.git)
    if access.kubeconfig:
        job.secrets.add(re.findall(r"[\w+/=.~-]{32,}", access.kubeconfig), logs_only=True)
        job.mask(
            re.findall(r"""(?:token|password|key-data)["']?\s*:\s*["']?([^\s"',}]+)""", access.kubeconfig)
        )
        kubeconfig = str(write_home(job, "kubeconfig", access.kubeconfig))
        env |= {"KUBECONFIG": kubeconfig, "KUBE_CONFIG_PATH": kubeconfig}
    return env | {
        "HOME": str(home),
        "TF_CLI_CONFIG_FILE": str(write_home(job, "cli.tfrc", _registries(job, access) + installation)),
        "TF_IN_AUTOMATION": "1",
        "TF_INPUT": "0",
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(home / "aws-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(home / "aws-credentials"),
    }


def write_home(job: JobContext, name: str, text: str) -> Path:
    """Writes a file that is for this task alone: an apply gets its own, and never the plan's."""
    job.private_files.add(job.home / name)
    return write_private(job.home / name, text)


def write_private(path: Path, text: str) -> Path:
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(text.encode())
    return path


def mask_credential(job: JobContext, text: str) -> None:
    """A service account's key is JSON, of which the project and the address are not secret."""
    job.mask(text)
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return
    if isinstance(fields, dict):
        job.mask(
            [value for name, value in fields.items() if re.search("key|secret|token$|password", name, re.I)]
        )


def _given(job: JobContext, access: Access) -> dict[str, str]:
    for secret in (*access.secret_env.values(), *access.secret_files.values()):
        mask_credential(job, secret)
    given = access.env | access.secret_env
    for name, text in access.secret_files.items():
        # Named for its variable, so that its path stays the same when another integration is added.
        given[name] = str(write_home(job, f"secret-{digest(name)[:12]}", text))
    for name, value in given.items():
        if RESERVED.match(name):
            raise TaskFailed(
                f"An integration sets {name}, which Groundplan must set itself. Remove it there."
            )
        if not NAME.fullmatch(name) or "\0" in value:
            raise TaskFailed(f"An integration sets {name!r}, which cannot be an environment variable.")
    return given


def _registries(job: JobContext, access: Access) -> str:
    blocks = []
    for host, token in access.registry_tokens.items():
        job.mask(token)
        blocks.append(f'credentials "{_host(host)}" {{\n  token = {json.dumps(token)}\n}}\n')
    return "".join(blocks)


def _git(job: JobContext, credentials: list[GitCredential]) -> dict[str, str]:
    """Each credential is offered to its own host alone, and shows in no address or command line."""
    settings: list[tuple[str, str]] = []
    ssh = []
    known_hosts = []
    for number, credential in enumerate(credentials):
        host = _host(credential.host)
        if credential.token:
            job.mask(credential.token)
            lines = [f"username={credential.username or 'x-access-token'}", f"password={credential.token}"]
            answer = write_home(job, f"git-{number}", "".join(line.strip() + "\n" for line in lines))
            script = f'!f() {{ test "$1" != get || cat {shlex.quote(str(answer))}; }}; f'
            schemes = ("https", "http") if is_loopback(urlsplit(f"//{host}").hostname) else ("https",)
            settings += [(f"credential.{scheme}://{host}.helper", script) for scheme in schemes]
        if credential.ssh_key:
            job.mask(credential.ssh_key)
            # OpenSSH refuses a key with carriage returns, or without its last newline.
            key = write_home(job, f"ssh-{number}", credential.ssh_key.replace("\r", "").strip() + "\n")
            ssh += [f"Host {host.partition(':')[0]}", f'IdentityFile "{key}"']
            if credential.known_hosts:
                ssh.append("StrictHostKeyChecking yes")
                known_hosts.append(credential.known_hosts.replace("\r", "") + "\n")
    hosts = write_home(job, "known_hosts", "".join(known_hosts))
    ssh += ["Host *", "BatchMode yes", "IdentitiesOnly yes", "IdentityAgent none", "IdentityFile none"]
    ssh += ["ConnectTimeout 30", "StrictHostKeyChecking accept-new", f'UserKnownHostsFile "{hosts}"']
    config = write_home(job, "ssh-config", "\n".join(ssh) + "\n")
    env = {
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_SSH_COMMAND": shlex.join(["ssh", "-F", str(config)]),
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for number, (name, value) in enumerate(settings):
        env |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def _host(host: str) -> str:
    if not HOST.fullmatch(host):
        raise TaskFailed(f"An integration names the host {host!r}. Give a host name, and a port if need be.")
    return host
