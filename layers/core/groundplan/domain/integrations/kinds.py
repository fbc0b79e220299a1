"""What each kind of integration takes in `config` and in `secrets`."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from groundplan.domain.base.errors import Faults
from groundplan.domain.base.model import Json
from groundplan.domain.integrations.configs import (
    Config,
    Emulator,
    FileText,
    Region,
    is_local,
    is_loopback_url,
    read,
    shaped,
)
from groundplan.domain.integrations.integration import IntegrationKind
from groundplan.domain.integrations.kubeconfigs import kubeconfig_faults
from groundplan.domain.integrations.secret_arns import SecretPrefixes

MOST_VARIABLES = 30
# Linux passes no longer variable to a program.
LONGEST_VALUE = 100_000

RoleArn = Annotated[
    str,
    shaped(
        r"arn:aws(-[a-z]+)*:iam::\d{12}:role/([\w+=,.@-]{1,128}/){0,10}[\w+=,.@-]{1,64}",
        "a role's ARN, such as arn:aws:iam::123456789012:role/deploy",
    ),
]
Guid = Annotated[str, shaped(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", "a GUID")]
Host = Annotated[
    str,
    shaped(
        r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}(:\d{1,5})?",
        "a host without a scheme or a path, such as github.com or git.example.com:8443",
    ),
    AfterValidator(lambda host: host.lower().removesuffix(":443")),
]
Word = Annotated[FileText, shaped(r"[!-~]+", "one word of visible ASCII characters")]
PrivateKey = Annotated[
    FileText,
    shaped(
        r"(?s)-----BEGIN (RSA |EC |OPENSSH )?PRIVATE KEY-----\n(?!Proc-Type).+-----END [A-Z ]+-----",
        "a private key in PEM or OpenSSH form, without a passphrase",
    ),
]


def _local_only(profile: str, info: ValidationInfo) -> str:
    if not is_local(info):
        raise ValueError("A profile works in local mode only. Give a role_arn")
    return profile


class AwsConfig(Config):
    region: Region
    role_arn: RoleArn | None = None
    read_only_role_arn: RoleArn | None = None
    profile: Annotated[str, Field(max_length=128), AfterValidator(_local_only)] | None = None
    # What its resources may name in a secret reference. Without any, only the local sandbox allows all.
    secret_prefixes: SecretPrefixes | None = None
    # Commands in the pods of an EKS cluster.
    allow_exec: bool = False


class AwsSecrets(Config):
    access_key_id: Word | None = None
    secret_access_key: Word | None = None


def _aws(config: AwsConfig, secrets: AwsSecrets) -> Iterator[tuple[str, str]]:
    if bool(secrets.access_key_id) != bool(secrets.secret_access_key):
        yield "secrets", "Give both access_key_id and secret_access_key."
    elif secrets.access_key_id and config.profile:
        yield "config.profile", "Give keys or a profile, not both."
    elif not (secrets.access_key_id or config.profile or config.role_arn):
        yield "config.role_arn", "Give a role, or the secrets access_key_id and secret_access_key."
    if len({role.split(":")[4] for role in (config.role_arn, config.read_only_role_arn) if role}) > 1:
        yield (
            "config.read_only_role_arn",
            "Must be in the account of role_arn, or plans would describe another.",
        )
    if (secrets.access_key_id or "").startswith("ASIA"):
        yield "secrets.access_key_id", "These keys are temporary and would expire. Give a role_arn instead."


class AzureConfig(Config):
    tenant_id: Guid
    client_id: Guid
    subscription_id: Guid
    environment: Literal["public", "usgovernment", "china"] = "public"
    endpoint: Emulator | None = None


class AzureSecrets(Config):
    client_secret: Word


def _service_account(text: str, info: ValidationInfo) -> str:
    try:
        key = json.loads(text)
    except (ValueError, RecursionError):
        key = None
    # Google's other kinds of credential file can name a command to run or a file to read.
    if not isinstance(key, dict) or key.get("type") != "service_account":
        raise ValueError('Must be the JSON key file of a service account, whose "type" is "service_account"')
    for name in ("client_email", "private_key", "token_uri"):
        if not isinstance(key.get(name), str) or not key[name]:
            raise ValueError(f'The key file has no "{name}"')
    googles = ("https://oauth2.googleapis.com/token", "https://accounts.google.com/o/oauth2/token")
    if key["token_uri"] not in googles and not (is_local(info) and is_loopback_url(key["token_uri"])):
        raise ValueError(f'The key file\'s "token_uri" must be {googles[0]}')
    return json.dumps(key)


class GoogleConfig(Config):
    project: Annotated[str, shaped(r"[a-z][a-z0-9.:-]{4,99}", "a project's id, such as shop-prod")]
    region: Annotated[str, shaped(r"[a-z0-9-]{1,40}", "a region, such as europe-west1")] | None = None
    endpoint: Emulator | None = None


class GoogleSecrets(Config):
    service_account_key: Annotated[FileText, AfterValidator(_service_account)]


class KubernetesConfig(Config):
    # Commands in pods.
    allow_exec: bool = False
    # The kubeconfig's own `exec`, on the runner.
    allow_sign_in_command: bool = False


class KubernetesSecrets(Config):
    kubeconfig: FileText


def _kubernetes(config: KubernetesConfig, secrets: KubernetesSecrets) -> Iterator[tuple[str, str]]:
    for message in kubeconfig_faults(secrets.kubeconfig, config.allow_sign_in_command):
        yield "secrets.kubeconfig", message


class GitConfig(Config):
    host: Host
    username: Word | None = None
    known_hosts: FileText | None = None


class GitSecrets(Config):
    token: Word | None = None
    ssh_key: PrivateKey | None = None


def _git(config: GitConfig, secrets: GitSecrets) -> Iterator[tuple[str, str]]:
    if bool(secrets.token) == bool(secrets.ssh_key):
        yield "secrets", "Give either a token or an ssh_key."
    elif config.known_hosts and not secrets.ssh_key:
        yield "config.known_hosts", "Only an ssh_key needs this."


class RegistryConfig(Config):
    host: Host


class RegistrySecrets(Config):
    token: Word


@dataclass(frozen=True)
class Shape:
    config: type[Config]
    secrets: type[Config]
    # The faults that only the fields together show, each as a field and a message.
    together: Callable[[Any, Any], Iterator[tuple[str, str]]] = lambda config, secrets: iter(())


SHAPES: dict[IntegrationKind, Shape] = {
    "aws": Shape(AwsConfig, AwsSecrets, _aws),
    "azure": Shape(AzureConfig, AzureSecrets),
    "google": Shape(GoogleConfig, GoogleSecrets),
    "kubernetes": Shape(KubernetesConfig, KubernetesSecrets, _kubernetes),
    "git": Shape(GitConfig, GitSecrets, _git),
    "registry": Shape(RegistryConfig, RegistrySecrets),
}

# Changing one of these sends the secrets somewhere else, which would be a way to read them.
DESTINATIONS = ("host", "endpoint", "environment")

_HIJACKS = re.compile(
    r"PATH|HOME|SHELL|SHELLOPTS|ENV|IFS|PS4|CDPATH|TMPDIR|USER|LOGNAME|HOSTALIASES|LOCPATH|NLSPATH"
    r"|GCONV_PATH|GLIBC_TUNABLES|GODEBUG|NODE_OPTIONS|NODE_PATH|RUBYOPT|RUBYLIB|JAVA_TOOL_OPTIONS"
    r"|TERRAFORM_CONFIG|STORAGE_EMULATOR_HOST|CURL_CA_BUNDLE|SSLKEYLOGFILE|(HTTPS?|ALL|NO)_PROXY|(PYTHON|PERL).*"
    r"|(LD|DYLD|TF|TOFU|OPENTOFU|GROUNDPLAN|GIT|SSH|BASH|XDG|SSL_CERT|OPENSSL|CHECKPOINT|GCE|OTEL)_.*",
    re.IGNORECASE,
)
# These say who a provider is or where it connects, which is for that cloud's own kind to say.
_OF_OTHER_KINDS = re.compile(r"(AWS|ARM|GOOGLE|KUBE)_.*|KUBECONFIG.*", re.IGNORECASE)
# Those of them that another kind takes, and its field for each.
_FIELD_OF_VARIABLE = {
    "AWS_ACCESS_KEY_ID": ("aws", "secrets.access_key_id"),
    "AWS_SECRET_ACCESS_KEY": ("aws", "secrets.secret_access_key"),
    "AWS_ROLE_ARN": ("aws", "config.role_arn"),
    "AWS_REGION": ("aws", "config.region"),
    "AWS_DEFAULT_REGION": ("aws", "config.region"),
    "ARM_TENANT_ID": ("azure", "config.tenant_id"),
    "ARM_CLIENT_ID": ("azure", "config.client_id"),
    "ARM_SUBSCRIPTION_ID": ("azure", "config.subscription_id"),
    "ARM_ENVIRONMENT": ("azure", "config.environment"),
    "ARM_CLIENT_SECRET": ("azure", "secrets.client_secret"),
    "GOOGLE_PROJECT": ("google", "config.project"),
    "GOOGLE_REGION": ("google", "config.region"),
    "GOOGLE_CREDENTIALS": ("google", "secrets.service_account_key"),
    "GOOGLE_APPLICATION_CREDENTIALS": ("google", "secrets.service_account_key"),
    "KUBECONFIG": ("kubernetes", "secrets.kubeconfig"),
    "KUBE_CONFIG_PATH": ("kubernetes", "secrets.kubeconfig"),
}
# The AWS SDK's retry settings, each with its pattern and that pattern in words.
_RETRY_SETTINGS = {
    "AWS_MAX_ATTEMPTS": (r"[1-9][0-9]?|100", "a whole number from 1 to 100"),
    "AWS_RETRY_MODE": (r"standard|adaptive", "standard or adaptive"),
}


def variable_fault(name: str) -> str | None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,127}", name):
        return "A variable's name has letters, digits and _, and starts with no digit."
    if _HIJACKS.fullmatch(name):
        return (
            "This variable would change what the runner executes or where it connects, so it cannot be set."
        )
    if name.upper() in _FIELD_OF_VARIABLE:
        kind, field = _FIELD_OF_VARIABLE[name.upper()]
        return f"Use an integration of the kind {kind} for this, and give it as `{field}`."
    if _OF_OTHER_KINDS.fullmatch(name) and name not in _RETRY_SETTINGS:
        return (
            "No integration can set this variable. Of a cloud provider's own, only "
            f"{' and '.join(_RETRY_SETTINGS)} can be set. Use an argument of the module's provider block."
        )
    return None


def _retry_fault(field: str, name: str, value: str) -> str | None:
    if name not in _RETRY_SETTINGS:
        return None
    if field == "secrets":
        return "It is no secret, and would be masked all over the logs. Give it in `config`."
    pattern, like = _RETRY_SETTINGS[name]
    return None if re.fullmatch(pattern, value) else f"Must be {like}."


def _variables(config: Mapping[str, Json], secrets: Mapping[str, str], faults: Faults) -> None:
    if not 0 < len(config) + len(secrets) <= MOST_VARIABLES:
        faults.add("secrets", f"Give between 1 and {MOST_VARIABLES} variables.")
        return
    for field, values in (("config", config), ("secrets", secrets)):
        for name, value in values.items():
            fault = variable_fault(name)
            if not isinstance(value, str) or "\0" in value or len(value.encode()) > LONGEST_VALUE:
                fault = fault or f"Must be text of at most {LONGEST_VALUE} bytes, without a NUL."
            elif field == "config" and name in secrets:
                fault = fault or "Is also in `secrets`."
            else:
                fault = fault or _retry_fault(field, name, value)
            if fault:
                faults.add(f"{field}.{name[:128]}", fault)


def cleaned(
    kind: IntegrationKind, config: Mapping[str, Json], secrets: Mapping[str, str], local: bool, faults: Faults
) -> tuple[dict[str, Json], dict[str, str]]:
    """Both as they are stored. They mean nothing if a fault was added."""
    if kind == "variables":
        _variables(config, secrets, faults)
        return dict(config), dict(secrets)
    shape = SHAPES[kind]
    for name in _RETRY_SETTINGS.keys() & config.keys():
        faults.add(f"config.{name}", "Set this in an integration of the kind variables.")
    plain = read(shape.config, config, "config", local, faults)
    secret = read(shape.secrets, secrets, "secrets", local, faults)
    if plain is None or secret is None:
        return {}, {}
    for field, message in shape.together(plain, secret):
        faults.add(field, message)
    return plain.model_dump(exclude_defaults=True), secret.model_dump(exclude_defaults=True)
