"""Trying an integration's credentials, and noting whose they are."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Refusal
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.integrations.integration import Check, Integration
from groundplan.services.integrations import credentials
from groundplan.services.integrations.queries import find
from groundplan.services.platform import Platform


@retried
def check(platform: Platform, caller: Caller, name: str) -> Check:
    caller.require("admin", "check an integration")
    integration = find(platform, name)
    try:
        metadata = _describe(platform, integration)
        found = Check(status="unverified") if metadata is None else Check(status="ok", metadata=metadata)
    except Refusal as refusal:
        found = Check(status="failed", error=_without_secrets(platform, integration, refusal.detail))
    found.metadata = {key: value[:500] for key, value in found.metadata.items()}
    integration.check = found
    checked = event(
        "integration.checked",
        caller.name,
        f"integrations/{name}",
        outcome="failure" if found.error else "success",
        name=name,
        error=found.error,
    )
    platform.store.save(integration, checked)
    return found


def _describe(platform: Platform, integration: Integration) -> dict[str, str] | None:
    match integration.kind:
        case "aws":
            return credentials.aws_account(platform, integration).describe()
        case "azure":
            return credentials.azure_principal(platform, integration).describe()
        case "google":
            return credentials.google_account(platform, integration).describe()
        case "kubernetes":
            # Imported here because it loads an HTTP client, which would lengthen every cold start.
            from groundplan.adapters.clouds.kubernetes import describe_cluster

            return describe_cluster(
                integration.id, credentials.secrets_of(platform, integration)["kubeconfig"]
            )
    return None


def _without_secrets(platform: Platform, integration: Integration, text: str) -> str:
    """A cloud's error message may quote the credentials that it was sent."""
    for secret in credentials.secrets_of(platform, integration).values():
        text = text.replace(secret, "(secret)")
    return text
