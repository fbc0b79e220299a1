"""What a new platform starts with. Whoever may invoke the function may also regain a lost organization."""

from groundplan.adapters.store import retried
from groundplan.domain.base.records import LISTS_FORMAT
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Organization, Principal
from groundplan.domain.identity.roles import ADMIN, ORGANIZATION, SYSTEM, principal_subject
from groundplan.domain.runs.approval_rules import ApprovalRules
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.storages import storages


@retried
def bootstrap(platform: Platform, email: str | None, new_token: bool) -> tuple[str | None, bool]:
    """Returns the admin's new token, if one was made, and whether the organization is new."""
    storages.ensure_defaults(platform)
    existing = platform.store.get(Organization, ORGANIZATION)
    if existing and not new_token:
        return None, False
    organization = existing or Organization(
        approval=ApprovalRules(allow_self=platform.deployment.local), lists_format=LISTS_FORMAT
    )
    organization.grants[principal_subject(ADMIN)] = "owner"
    admin = platform.store.get(Principal, ADMIN) or Principal(id=ADMIN)
    admin.disabled = False
    admin.email = email or admin.email
    token, text = access.mint_token(admin, SYSTEM, expires_at=None)
    issued = event("token.issued", SYSTEM, f"tokens/{token.id}", name=ADMIN)
    platform.store.save(organization, admin, token, issued)
    return text, existing is None
