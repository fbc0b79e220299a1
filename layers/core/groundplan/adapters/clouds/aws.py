"""Credentials for an AWS account: through a role, keys, or a profile on the user's own machine."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, cast, overload
from urllib.parse import urlsplit

import botocore.session
from botocore.client import BaseClient
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as AwsConnectionError

from groundplan.adapters.aws import CONFIG, S3_CONFIG, client, error_code, new_client
from groundplan.adapters.deployment import Deployment
from groundplan.adapters.network_errors import cause_of
from groundplan.domain.base.errors import Conflict, Refusal, Unavailable
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.integrations.kinds import AwsConfig, AwsSecrets
from groundplan.wire.jobs import ProcessCredentials

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_sts import STSClient
    from mypy_boto3_sts.type_defs import AssumeRoleRequestTypeDef

# The most that a role may have when another role assumes it.
_SESSION_SECONDS = 3600
# In local mode AWS_ENDPOINT_URL names the platform's own moto, which is never an integration's account.
_ELSEWHERE: dict[str, Any] = {"ignore_configured_endpoint_urls": True, "retries": {"total_max_attempts": 3}}
_REGION_NOT_ENABLED = ("InvalidClientTokenId", "RegionDisabledException")
_PASSING = ("Throttling", "ThrottlingException", "SlowDown", "RequestLimitExceeded", "RequestTimeout")


def refusal(lead: str, error: ClientError | BotoCoreError, code: str) -> Refusal:
    if isinstance(error, AwsConnectionError | HTTPClientError):
        host = urlsplit(str(error.kwargs.get("endpoint_url", ""))).hostname or "AWS"
        return Unavailable(f"{lead}: {host} did not answer ({cause_of(error)}).", code=code)
    if not isinstance(error, ClientError):
        return Unavailable(f"{lead}: {error}", code=code)
    said = error.response.get("Error", {}).get("Message", "").rstrip(".")
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
    kind = Unavailable if status >= 500 or error_code(error) in _PASSING else Conflict
    return kind(f"{lead}: AWS answered {error.operation_name} with {error_code(error)} ({said}).", code=code)


@dataclass(frozen=True)
class AwsLogin:
    credentials: ProcessCredentials
    endpoint: str | None

    if TYPE_CHECKING:

        @overload
        def client(self, service: Literal["dynamodb"], region: str) -> DynamoDBClient: ...
        @overload
        def client(self, service: Literal["s3"], region: str) -> S3Client: ...
        @overload
        def client(self, service: Literal["sts"], region: str) -> STSClient: ...
        @overload
        def client(self, service: str, region: str) -> Any: ...

    def client(self, service: str, region: str) -> BaseClient:
        return new_client(
            service,
            region_name=region,
            endpoint_url=self.endpoint,
            aws_access_key_id=self.credentials.AccessKeyId,
            aws_secret_access_key=self.credentials.SecretAccessKey,
            aws_session_token=self.credentials.SessionToken,
            config=(S3_CONFIG if service == "s3" else CONFIG).merge(Config(**_ELSEWHERE)),
        )


def platform_endpoint(deployment: Deployment) -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL") if deployment.local else None


def state_role_login(deployment: Deployment, session: str, policy: Json) -> AwsLogin:
    with _explained("Cannot assume the platform's state role"):
        credentials = _assume(client("sts"), deployment.state_role_arn, session, policy)
    return AwsLogin(credentials, platform_endpoint(deployment))


def is_platform_role(deployment: Deployment, arn: str) -> bool:
    """Also those of another Groundplan in this account, and the state role named without its path."""
    account, _, name = arn.lower().partition(":role")
    own = (deployment.state_role_arn, deployment.runner_role_arn)
    return account.endswith(f":{deployment.account}") and (
        name.startswith((deployment.role_path.lower(), "/groundplan/"))
        or name.rpartition("/")[2] in (role.lower().rpartition("/")[2] for role in own)
    )


@dataclass(frozen=True)
class AwsAccount:
    name: str
    config: AwsConfig
    secrets: AwsSecrets
    external_id: str
    deployment: Deployment

    @property
    def endpoint(self) -> str | None:
        if self.config.profile:
            with self._reading_profile():
                url: str | None = self._profile().get_scoped_config().get("endpoint_url")
            return url
        if self.deployment.local and not self.deployment.cloud_url:
            raise Unavailable("This local platform has no simulated cloud.", code="credentials_failed")
        return self.deployment.cloud_url if self.deployment.local else None

    def log_in(self, session: str, read_only: bool = False, policy: Json = None) -> AwsLogin:
        """`policy` narrows the session. It cannot narrow a profile that is used without a role."""
        role = (self.config.read_only_role_arn if read_only else None) or self.config.role_arn
        own = self._own_login()
        if role:
            if is_platform_role(self.deployment, role):
                raise Conflict(f"{role} is one of Groundplan's own roles.", code="credentials_failed")
            advice = "Compare the role's trust policy with the integration's `trust_policy`."
            with _explained(f'The integration "{self.name}" cannot assume {role}', advice):
                if own:
                    sts = own.client("sts", self.config.region)
                    credentials = _assume(sts, role, session, policy, self.external_id)
                else:
                    credentials = self._assume_as_platform(role, session, policy)
            return AwsLogin(credentials, self.endpoint)
        assert own
        if not policy or self.config.profile:
            return own
        advice = "Its user needs sts:GetFederationToken."
        with _explained(f'The keys of the integration "{self.name}" cannot be narrowed to one state', advice):
            reply = own.client("sts", self.config.region).get_federation_token(
                Name=_session_name(session)[-32:], DurationSeconds=_SESSION_SECONDS, Policy=_compact(policy)
            )
        return AwsLogin(_temporary(reply), own.endpoint)

    def account_id(self) -> str:
        sts = self.log_in("check").client("sts", self.config.region)
        with _explained(f'AWS does not accept the integration "{self.name}"'):
            return sts.get_caller_identity()["Account"]

    def describe(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for prefix in ["", *["read_only_"] * bool(self.config.read_only_role_arn)]:
            sts = self.log_in("check", read_only=bool(prefix)).client("sts", self.config.region)
            with _explained(f'AWS does not accept the integration "{self.name}"'):
                identity = sts.get_caller_identity()
            found |= {f"{prefix}account": identity["Account"], f"{prefix}arn": identity["Arn"]}
        if found.pop("read_only_account", found["account"]) != found["account"]:
            raise Conflict(
                "The read-only role is in another account, so a plan would not describe what is applied.",
                code="credentials_failed",
            )
        return {**found, "region": self.config.region}

    def _assume_as_platform(self, role: str, session: str, policy: Json) -> ProcessCredentials:
        """STS works only in a region that both accounts have enabled, and some regions are opt-in."""
        try:
            return _assume(_regional_sts(self.config.region), role, session, policy, self.external_id)
        except ClientError as error:
            if error_code(error) not in _REGION_NOT_ENABLED or self.config.region == self.deployment.region:
                raise
        return _assume(client("sts"), role, session, policy, self.external_id)

    def _own_login(self) -> AwsLogin | None:
        """None when the platform's own role is to assume the integration's."""
        if self.config.profile:
            return AwsLogin(self._profile_credentials(), self.endpoint)
        if self.secrets.access_key_id and self.secrets.secret_access_key:
            key, secret = self.secrets.access_key_id, self.secrets.secret_access_key
        elif self.deployment.local:
            key = secret = "simulated"
        else:
            return None
        return AwsLogin(ProcessCredentials(AccessKeyId=key, SecretAccessKey=secret), self.endpoint)

    def _profile(self) -> Any:
        if not self.deployment.local:
            raise Conflict(
                f'The integration "{self.name}" names a profile, which works in local mode only.',
                code="credentials_failed",
            )
        session = botocore.session.Session(profile=self.config.profile)
        session.set_config_variable("ignore_configured_endpoint_urls", True)
        session.set_config_variable("region", self.config.region)
        for setting, name in (("config_file", "CONFIG"), ("credentials_file", "CREDENTIALS")):
            session.set_config_variable(setting, os.environ.get(f"GROUNDPLAN_USER_AWS_{name}", os.devnull))
        return session

    def _profile_credentials(self) -> ProcessCredentials:
        with self._reading_profile():
            session = self._profile()
            # A profile without credentials must not fall back on the machine's own identity.
            for source in ("iam-role", "container-role", "ec2-credentials-file", "boto-config"):
                session.get_component("credential_provider").remove(source)
            if (found := session.get_credentials()) is None:
                raise Conflict(
                    f'The profile "{self.config.profile}" holds no credentials.', code="credentials_failed"
                )
            frozen = found.get_frozen_credentials()
        # botocore renews what has less than ten minutes left, so these last at least that long.
        expires = (now() + timedelta(minutes=10)).isoformat(timespec="seconds") if frozen.token else None
        return ProcessCredentials(
            AccessKeyId=frozen.access_key,
            SecretAccessKey=frozen.secret_key,
            SessionToken=frozen.token,
            Expiration=expires,
        )

    @contextmanager
    def _reading_profile(self) -> Iterator[None]:
        try:
            yield
        except (ClientError, BotoCoreError) as error:
            raise Conflict(
                f'The integration "{self.name}" cannot use its profile: {error}', code="credentials_failed"
            ) from None


@cache
def _regional_sts(region: str) -> "STSClient":
    return cast("STSClient", new_client("sts", region_name=region))


def _assume(
    sts: "STSClient", role: str, session: str, policy: Json, external_id: str | None = None
) -> ProcessCredentials:
    request: AssumeRoleRequestTypeDef = {
        "RoleArn": role,
        "RoleSessionName": _session_name(session),
        "DurationSeconds": _SESSION_SECONDS,
    }
    if policy:
        request["Policy"] = _compact(policy)
    if external_id:
        request["ExternalId"] = external_id
    return _temporary(sts.assume_role(**request))


def _session_name(session: str) -> str:
    return re.sub(r"[^\w+=,.@-]", "-", f"groundplan-{session}", flags=re.ASCII)[:64]


def _temporary(reply: Json) -> ProcessCredentials:
    found = reply["Credentials"]
    return ProcessCredentials(**{**found, "Expiration": found["Expiration"].isoformat(timespec="seconds")})


def _compact(policy: Json) -> str:
    return json.dumps(policy, separators=(",", ":"))


@contextmanager
def _explained(lead: str, when_denied: str = "") -> Iterator[None]:
    try:
        yield
    except (ClientError, BotoCoreError) as error:
        found = refusal(lead, error, "credentials_failed")
        if when_denied and isinstance(error, ClientError) and error_code(error) == "AccessDenied":
            found = Conflict(f"{found.detail} {when_denied}", code=found.code)
        raise found from None
