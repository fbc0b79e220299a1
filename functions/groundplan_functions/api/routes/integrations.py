from groundplan.domain.base.paging import Items
from groundplan.domain.integrations.integration import Check
from groundplan.services.integrations import credential_check, edit, queries
from groundplan.services.platform import platform
from groundplan.wire.integrations import IntegrationChange, IntegrationView, NewIntegration, RoleTemplate
from groundplan_functions.api.revisions import expected_revision, tagged
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/integrations", 201)
def create_integration(body: NewIntegration) -> IntegrationView:
    """Create an integration"""
    return tagged(edit.create(platform(), caller(), body))


@routes.get("/v1/integrations")
def list_integrations(limit: Limit = 50, cursor: Cursor = None) -> Items[IntegrationView]:
    """List integrations"""
    return queries.page(platform(), caller(), limit, cursor)


@routes.get("/v1/integrations/<integration>")
def read_integration(integration: str) -> IntegrationView:
    """Read an integration, without its secrets"""
    return tagged(queries.read(platform(), caller(), integration))


@routes.patch("/v1/integrations/<integration>")
def change_integration(integration: str, body: IntegrationChange) -> IntegrationView:
    """Change an integration, or replace its secrets"""
    return tagged(edit.change(platform(), caller(), integration, body, expected_revision()))


@routes.delete("/v1/integrations/<integration>")
def delete_integration(integration: str) -> None:
    """Delete an integration that nothing uses"""
    edit.delete(platform(), caller(), integration)


@routes.post("/v1/integrations/<integration>/check")
def check_integration(integration: str) -> Check:
    """Try an integration's credentials, and retrieve its account, subscription or project"""
    return credential_check.check(platform(), caller(), integration)


@routes.get("/v1/integrations/<integration>/role-template")
def read_role_template(integration: str, read_secrets: bool = False) -> RoleTemplate:
    """Generate the CloudFormation that makes an AWS integration's roles in their account"""
    return queries.role_template(platform(), caller(), integration, read_secrets)
