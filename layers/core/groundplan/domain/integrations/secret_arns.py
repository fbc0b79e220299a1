"""The ARNs of secrets and parameters, and the prefixes under which an integration lets them be named."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from groundplan.domain.base.model import Json

MOST_PREFIXES = 20
SECRETS_MANAGER = "secretsmanager"
PARAMETER_STORE = "ssm"

_ARN = re.compile(
    r"arn:(?P<partition>aws(-[a-z]+){0,2}):(?P<service>secretsmanager|ssm)"
    r":(?P<region>[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}):(?P<account>\d{12})"
    r":(?P<type>secret:|parameter/)(?P<name>.*)",
    re.ASCII | re.DOTALL,
)
_TYPES = {SECRETS_MANAGER: "secret:", PARAMETER_STORE: "parameter/"}
_NAMES = {SECRETS_MANAGER: r"[\w/+=.@-]{0,519}", PARAMETER_STORE: r"[\w/.-]{0,1011}"}
# Secrets Manager ends each secret's ARN with this.
_RANDOM_SUFFIX = re.compile(r"-[A-Za-z0-9]{6}$")
_EXAMPLES = (
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop/{} or "
    "arn:aws:ssm:eu-west-1:123456789012:parameter/shop/{}"
)


@dataclass(frozen=True)
class SecretArn:
    """The ARN of a secret or a parameter. As a prefix, its name may be cut short or empty."""

    partition: str
    service: str
    region: str
    account: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "SecretArn":
        """Raises ValueError. No message repeats the text, which may be a secret pasted by mistake."""
        arn = cls._parse(text, f"Must be an ARN such as {_EXAMPLES.format('db-AbCdEf', 'db')}")
        if not arn.name or (arn.service == PARAMETER_STORE and arn.name.endswith("/")):
            raise ValueError("The ARN must end with the name of a secret or a parameter")
        return arn

    @classmethod
    def parse_prefix(cls, text: str) -> "SecretArn":
        if "*" in text or "?" in text:
            raise ValueError("A prefix has no wildcards. It allows all that is under it")
        return cls._parse(text, f"A prefix is the start of an ARN, such as {_EXAMPLES.format('', '')}")

    @classmethod
    def _parse(cls, text: str, malformed: str) -> "SecretArn":
        found = _ARN.fullmatch(text[:2048])
        if not found or found["type"] != _TYPES[found["service"]]:
            raise ValueError(malformed)
        service, name = found["service"], found["name"]
        if ":" in name:
            raise ValueError("The current value is always read, so leave out the version, stage or label")
        if not re.fullmatch(_NAMES[service], name, re.ASCII):
            raise ValueError("The name in the ARN is too long, or has a character that AWS does not allow")
        if {".", ".."} & set(name.split("/")) or "//" in name:
            raise ValueError('The name in the ARN must not have "//", or a part that is "." or ".."')
        if service == PARAMETER_STORE and name.startswith("/"):
            raise ValueError('Write one "/" between "parameter" and the name')
        if service == PARAMETER_STORE and name.lower().startswith("aws/"):
            # /aws/reference/secretsmanager/NAME reads any secret, whatever the prefixes for secrets allow.
            raise ValueError("Parameters under /aws/ cannot be used. Name a secret by its own ARN")
        return cls(found["partition"], service, found["region"], found["account"], name)

    def __str__(self) -> str:
        return f"{self._location}{self.name}"

    @property
    def _location(self) -> str:
        return f"arn:{self.partition}:{self.service}:{self.region}:{self.account}:{_TYPES[self.service]}"

    @property
    def _is_whole_name(self) -> bool:
        """A prefix that ends in a letter or a digit, so that `shop` allows nothing of `shop-admin`."""
        return self.name[-1:].isalnum()

    def is_under(self, prefix: "SecretArn") -> bool:
        if self._location != prefix._location:
            return False
        if self.name == prefix.name:
            return True
        # Without its suffix, or the prefix `shop-` would allow the secret `shop`.
        name = _RANDOM_SUFFIX.sub("", self.name) if self.service == SECRETS_MANAGER else self.name
        if prefix._is_whole_name:
            return name == prefix.name or name.startswith(f"{prefix.name}/")
        return name.startswith(prefix.name)

    @property
    def iam_patterns(self) -> list[str]:
        """Of a prefix: the resources that an IAM policy needs for all that is under it."""
        if not self._is_whole_name:
            return [f"{self}*"]
        with_suffix = [f"{self}-??????"] if self.service == SECRETS_MANAGER else []
        return [str(self), *with_suffix, f"{self}/*"]


def is_allowed(arn: SecretArn, prefixes: Iterable[str]) -> bool:
    return any(arn.is_under(SecretArn.parse_prefix(prefix)) for prefix in prefixes)


def _as_list(given: Json) -> Json:
    """A form and the command line send one text."""
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _prefix(text: str) -> str:
    return str(SecretArn.parse_prefix(text))


SecretPrefixes = Annotated[
    list[Annotated[str, AfterValidator(_prefix)]], Field(max_length=MOST_PREFIXES), BeforeValidator(_as_list)
]
