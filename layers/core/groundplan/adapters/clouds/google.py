"""A Google service account."""

import json
import time
from dataclasses import dataclass
from functools import cached_property

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from groundplan.adapters.clouds.rest import Rest
from groundplan.domain.base.errors import Conflict
from groundplan.domain.integrations.kinds import GoogleConfig, GoogleSecrets


@dataclass(frozen=True)
class GoogleAccount:
    name: str
    config: GoogleConfig
    secrets: GoogleSecrets

    @property
    def email(self) -> str:
        return self._file["client_email"]

    def token(self, scope: str) -> str:
        issued = int(time.time())
        claims = {
            "iss": self.email,
            "scope": f"https://www.googleapis.com/auth/{scope}",
            "aud": self._file["token_uri"],
            "iat": issued,
            "exp": issued + 3600,
        }
        form = {
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "assertion": jwt.encode(claims, self._key, "RS256"),
        }
        url = f"{self.config.endpoint}/token" if self.config.endpoint else self._file["token_uri"]
        return Rest(f'The integration "{self.name}" cannot sign in to Google').token(url, form)

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message, PKCS1v15(), SHA256())

    def describe(self) -> dict[str, str]:
        service = self.config.endpoint or "https://cloudresourcemanager.googleapis.com"
        found = Rest(f'The integration "{self.name}" cannot read its project').json(
            "GET",
            f"{service}/v1/projects/{self.config.project}",
            headers={"Authorization": f"Bearer {self.token('cloud-platform.read-only')}"},
        )
        names = {"project": "projectId", "number": "projectNumber", "name": "name", "state": "lifecycleState"}
        known = {ours: str(found[theirs]) for ours, theirs in names.items() if theirs in found}
        return {**known, "service_account": self.email}

    @cached_property
    def _file(self) -> dict[str, str]:
        return dict(json.loads(self.secrets.service_account_key))

    @cached_property
    def _key(self) -> RSAPrivateKey:
        try:
            key = load_pem_private_key(self._file["private_key"].encode(), None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise Conflict(
                f'The key file of the integration "{self.name}" holds no readable RSA key. Give it again.',
                code="credentials_failed",
            )
        return key
