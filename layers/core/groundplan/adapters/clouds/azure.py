"""An Azure service principal."""

from dataclasses import dataclass
from typing import NamedTuple

from groundplan.adapters.clouds.rest import Rest
from groundplan.domain.integrations.kinds import AzureConfig, AzureSecrets


class Hosts(NamedTuple):
    login: str
    management: str
    storage: str


HOSTS = {
    "public": Hosts("login.microsoftonline.com", "management.azure.com", "core.windows.net"),
    "usgovernment": Hosts(
        "login.microsoftonline.us", "management.usgovcloudapi.net", "core.usgovcloudapi.net"
    ),
    "china": Hosts("login.chinacloudapi.cn", "management.chinacloudapi.cn", "core.chinacloudapi.cn"),
}


@dataclass(frozen=True)
class AzurePrincipal:
    name: str
    config: AzureConfig
    secrets: AzureSecrets

    @property
    def hosts(self) -> Hosts:
        return HOSTS[self.config.environment]

    def token(self, audience: str) -> str:
        authority = self.config.endpoint or f"https://{self.hosts.login}"
        form = {
            "grant_type": "client_credentials",
            "client_id": self.config.client_id,
            "client_secret": self.secrets.client_secret,
            "scope": f"https://{audience}/.default",
        }
        rest = Rest(f'The integration "{self.name}" cannot sign in to Azure')
        return rest.token(f"{authority}/{self.config.tenant_id}/oauth2/v2.0/token", form)

    def describe(self) -> dict[str, str]:
        management = self.config.endpoint or f"https://{self.hosts.management}"
        found = Rest(f'The integration "{self.name}" cannot read its subscription').json(
            "GET",
            f"{management}/subscriptions/{self.config.subscription_id}?api-version=2022-12-01",
            headers={"Authorization": f"Bearer {self.token(self.hosts.management)}"},
        )
        names = {
            "subscription": "subscriptionId",
            "name": "displayName",
            "tenant": "tenantId",
            "state": "state",
        }
        return {ours: str(found[theirs]) for ours, theirs in names.items() if theirs in found}
