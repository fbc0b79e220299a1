"""The fields of each kind of integration and storage, as a form asks for them."""

from dataclasses import dataclass
from typing import Literal, get_args, get_origin

from groundplan.domain.base.model import Json
from groundplan.domain.integrations.configs import Config
from groundplan.services.platform import platform
from groundplan_functions.portal.forms import plain
from groundplan_functions.portal.web import Fields

INTEGRATIONS = {
    "aws": ("AWS", "A role that the platform assumes, or a user's keys."),
    "azure": ("Azure", "A service principal in one subscription."),
    "google": ("Google Cloud", "A service account in one project."),
    "kubernetes": ("Kubernetes", "A cluster's kubeconfig."),
    "git": ("Git", "A token or an SSH key for private repositories."),
    "registry": ("Module registry", "A token for private modules."),
    "variables": ("Environment variables", "Credentials for any other provider."),
}
STORAGES = {
    "s3": ("Amazon S3", "A bucket in any AWS account."),
    "gcs": ("Google Cloud Storage", "A bucket in a Google Cloud project."),
    "azurerm": ("Azure Blob Storage", "A container in a storage account."),
}

_WORDS = {
    "role_arn": ("Role", "Its ARN. Once this is saved, you get the trust policy that the role needs."),
    "read_only_role_arn": ("Read-only role", "Its ARN. Plans use it in place of the role."),
    "profile": ("Profile", "A profile of this machine, to reach real AWS in place of the simulated cloud."),
    "secret_prefixes": (
        "Secret prefixes",
        "Starts of ARNs, one a line, such as arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop/. "
        "Whoever can create a resource with this integration can learn every secret under them.",
    ),
    "access_key_id": ("Access key ID", "Only where a role is not possible."),
    "tenant_id": ("Tenant ID", ""),
    "client_id": ("Client ID", ""),
    "subscription_id": ("Subscription ID", ""),
    "endpoint": ("Emulator", "Its address on loopback."),
    "service_account_key": ("Service account key", "The content of its JSON key file."),
    "allow_exec": ("Let admins run commands in pods", ""),
    "allow_sign_in_command": ("Let the kubeconfig run a command to sign in", "It runs on the runner."),
    "host": ("Host", "Such as github.com. The secret is sent nowhere else."),
    "known_hosts": ("Known hosts", "With an SSH key: the server's lines from a known_hosts file."),
    "ssh_key": ("SSH key", "In place of a token: a private key without a passphrase."),
    "dynamodb_table": ("DynamoDB lock table", "If other pipelines still lock these states with one."),
    "encrypt": ("Encrypt the state files", ""),
    "kms_key_id": ("KMS key", "Its ARN."),
    "kms_encryption_key": ("KMS key", ""),
}
_LONG = {"service_account_key", "kubeconfig", "known_hosts", "ssh_key", "secret_prefixes"}
_LOCAL_ONLY = {"profile", "endpoint"}


@dataclass(frozen=True)
class Asked:
    name: str
    label: str
    hint: str
    type: Literal["text", "textarea", "checkbox", "select"]
    required: bool
    default: Json
    options: list[tuple[str, str]]


def asked(config: type[Config]) -> list[Asked]:
    found = []
    for name, field in config.model_fields.items():
        if name in _LOCAL_ONLY and not platform().deployment.local:
            continue
        label, hint = _WORDS.get(name, (name.replace("_", " ").capitalize(), ""))
        options = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        found.append(
            Asked(
                name,
                label,
                hint,
                "checkbox"
                if field.annotation is bool
                else "select"
                if options
                else "textarea"
                if name in _LONG
                else "text",
                field.is_required(),
                None if field.is_required() else field.default,
                [(each, each) for each in options],
            )
        )
    return found


def given(form: Fields, config: type[Config], group: str) -> dict[str, Json]:
    """Leaves out what is empty."""
    return {
        field.name: True if field.type == "checkbox" else value
        for field in asked(config)
        if (value := plain.text(form, f"{group}.{field.name}"))
    }
