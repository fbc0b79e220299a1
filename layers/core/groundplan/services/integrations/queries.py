"""Reading integrations. Members see enough to choose among their own, and nobody sees a secret."""

from groundplan.adapters.clouds import target_role
from groundplan.domain.base.errors import Conflict, NotFound
from groundplan.domain.base.model import Json
from groundplan.domain.base.paging import Items
from groundplan.domain.identity.principals import Caller
from groundplan.domain.integrations.integration import INTEGRATIONS, Integration
from groundplan.domain.integrations.kinds import AwsConfig
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.integrations import scopes
from groundplan.services.integrations.selection import unknown
from groundplan.services.integrations.visibility import Visibility
from groundplan.services.platform import Platform
from groundplan.wire.integrations import IntegrationView, RoleTemplate

_PUBLIC = {"kind", "description", "scope", "default", "revision", "creator", "created_at", "updated_at"}


def find(platform: Platform, name: str) -> Integration:
    """For admins of the organization, who see every integration."""
    if (integration := platform.store.get(Integration, name)) is None:
        raise NotFound(unknown(platform, name))
    return integration


def view(platform: Platform, caller: Caller, integration: Integration) -> IntegrationView:
    simulated = (
        platform.deployment.local and integration.kind == "aws" and "profile" not in integration.config
    )
    shown = IntegrationView(
        id=integration.id, name=integration.id, simulated=simulated, **integration.model_dump(include=_PUBLIC)
    )
    if caller.has("admin"):
        shown.config = integration.config
        shown.secrets = dict.fromkeys(integration.secret_names)
        shown.external_id = integration.external_id
        shown.check = integration.check
        shown.trust_policy = _trust_policy(platform, integration)
    return shown


def read(platform: Platform, caller: Caller, name: str) -> IntegrationView:
    access.require_member(platform, caller)
    return view(platform, caller, Visibility(platform, caller).find(Integration, name))


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[IntegrationView]:
    access.require_member(platform, caller)
    found = platform.store.select(
        Integration, [INTEGRATIONS], limit, cursor, Visibility(platform, caller).keep
    )
    return found.show(lambda integration: view(platform, caller, integration))


def usable_by(platform: Platform, resource: Resource) -> list[Integration]:
    """What may be chosen for a resource. The caller has checked the right to create or edit it."""
    within = scopes.around(resource)
    return [each for each in platform.store.each(Integration, INTEGRATIONS) if each.scope in within]


def role_template(platform: Platform, caller: Caller, name: str, read_secrets: bool = False) -> RoleTemplate:
    caller.require("admin", "generate an integration's role")
    integration = find(platform, name)
    if (trust := _trust_policy(platform, integration)) is None:
        raise Conflict(
            f'The platform assumes no role for "{name}". That takes an aws integration with a role_arn, '
            "and with neither keys nor a profile.",
            code="no_role",
        )
    config = AwsConfig.model_validate(integration.config)
    if read_secrets and not config.read_only_role_arn:
        raise Conflict(
            f'"{name}" has no read_only_role_arn, which is the role that read_secrets is for. Its plans use '
            "the main role, whose policies you choose.",
            code="no_role",
        )
    account = integration.config["role_arn"].split(":")[4]
    template = target_role.role_template(name, config, trust, read_secrets=read_secrets)
    return RoleTemplate(account=account, template=template)


def _trust_policy(platform: Platform, integration: Integration) -> dict[str, Json] | None:
    """With keys or a profile it is their user who assumes the role."""
    if not integration.external_id or integration.secrets or "profile" in integration.config:
        return None
    return target_role.trust_policy(platform.deployment, integration.external_id)
