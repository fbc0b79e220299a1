"""Reads Secrets Manager and Parameter Store, with an integration's credentials."""

import base64
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from groundplan.adapters.aws import error_code
from groundplan.adapters.clouds.aws import AwsAccount, AwsLogin, refusal
from groundplan.domain.base.errors import Conflict, Refusal
from groundplan.domain.integrations.secret_arns import PARAMETER_STORE, SECRETS_MANAGER, SecretArn
from groundplan.domain.resources.secret_references import SecretText

READ_ACTIONS = {SECRETS_MANAGER: "secretsmanager:GetSecretValue", PARAMETER_STORE: "ssm:GetParameter"}
_CODE = "secret_unreadable"
_ABSENT = ("ResourceNotFoundException", "ParameterNotFound")
_DENIED = ("AccessDeniedException", "AccessDenied", "DecryptionFailure", "InvalidKeyId")


class AwsSecretReader:
    """Signs in as a plan does: with the read-only role, if the integration has one."""

    def __init__(self, account: AwsAccount, session: str) -> None:
        self._account = account
        self._session = session
        self._login: AwsLogin | None = None
        self._clients: dict[tuple[str, str], Any] = {}

    def read(self, arn: SecretArn) -> tuple[str, SecretText]:
        """The ARN of what AWS found, which may complete a partial one, and its current value."""
        client = self._client(arn)
        try:
            if arn.service == PARAMETER_STORE:
                found = client.get_parameter(Name=str(arn), WithDecryption=True)["Parameter"]
                return found["ARN"], SecretText(found["Value"], is_list=found["Type"] == "StringList")
            found = client.get_secret_value(SecretId=str(arn))
        except (ClientError, BotoCoreError) as error:
            raise self._explained(arn, error) from None
        if "SecretString" in found:
            return found["ARN"], SecretText(found["SecretString"])
        return found["ARN"], SecretText(base64.b64encode(found["SecretBinary"]).decode())

    def _client(self, arn: SecretArn) -> Any:
        self._login = self._login or self._account.log_in(self._session, read_only=True)
        place = (arn.service, arn.region)
        if place not in self._clients:
            self._clients[place] = self._login.client(*place)
        return self._clients[place]

    def _explained(self, arn: SecretArn, error: ClientError | BotoCoreError) -> Refusal:
        account = self._account
        code = error_code(error) if isinstance(error, ClientError) else None
        if code in _ABSENT:
            return Conflict(f"{arn} does not exist, or has no current value.", code=_CODE)
        found = refusal(f'The integration "{account.name}" cannot read {arn}', error, _CODE)
        if code not in _DENIED:
            return found
        role = account.config.read_only_role_arn or account.config.role_arn
        who = f"Plans use the role {role}, which" if role else "The integration's user"
        advice = f"{who} needs {READ_ACTIONS[arn.service]} on it, and kms:Decrypt on its key."
        if role:
            advice += f" `groundplan integration role-template {account.name}` has both."
        return Conflict(f"{found.detail} {advice}", code=_CODE)
