"""What `groundplan deploy --settings FILE` reads, and keeps in the stack for the next deployment."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from groundplan.adapters.files.text import read_text
from groundplan.adapters.files.yaml_values import require_bounded
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, TooLarge, did_you_mean
from groundplan.domain.templates.engines import build_fault

NAME = r"[a-z][a-z0-9-]{0,31}"
MAIL = r"[^@\s<>]+@[^@\s<>]+\.[^@\s<>]+"
METADATA_KEY = "GroundplanSettings"
LOG_DAYS = {
    7: "ONE_WEEK",
    14: "TWO_WEEKS",
    30: "ONE_MONTH",
    60: "TWO_MONTHS",
    90: "THREE_MONTHS",
    180: "SIX_MONTHS",
    365: "ONE_YEAR",
    731: "TWO_YEARS",
    1827: "FIVE_YEARS",
    3653: "TEN_YEARS",
}
_FILE_BYTES = 64 * 1024

Mail = Annotated[str, Field(pattern=f"^{MAIL}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                hint = (
                    did_you_mean(str(name), cls.model_fields) or f" There are {', '.join(cls.model_fields)}."
                )
                raise ValueError(f"{name} is not a setting.{hint}")
        return given


class Network(Section):
    id: str = Field(pattern=r"^vpc-[0-9a-f]+$")
    subnets: list[Annotated[str, Field(pattern=r"^subnet-[0-9a-f]+$")]] = Field(min_length=1, max_length=16)
    public_ip: bool = False


class Domain(Section):
    name: str = Field(pattern=r"^([a-z0-9-]+\.)+[a-z0-9-]+$")
    certificate_arn: str = Field(pattern=r"^arn:[a-z-]+:acm:[a-z0-9-]+:\d{12}:certificate/\S+$")


class SignIn(Section):
    issuer: str = Field(pattern=r"^https://\S+$")
    client_id: str = Field(min_length=1)
    client_secret_arn: str | None = Field(None, pattern=r"^arn:[a-z-]+:secretsmanager:\S+:secret:\S+-\w{6}$")
    groups_claim: str = Field("groups", min_length=1)


class OpenTofu(Section):
    """The default build: an exact `version` from conda-forge, or the `url` and `sha256` of a zip file."""

    version: str | None = None
    url: str | None = Field(None, max_length=500)
    sha256: str | None = None

    @model_validator(mode="after")
    def _names_one_build(self) -> Self:
        if fault := build_fault(self.version, self.url, self.sha256):
            raise ValueError(fault)
        return self

    @property
    def environment(self) -> dict[str, str]:
        given = self.model_dump(exclude_none=True)
        return {f"GROUNDPLAN_OPENTOFU_{name.upper()}": value for name, value in given.items()}


class Settings(Section):
    runner: Literal["codebuild", "fargate"] = "codebuild"
    vpc: Network | None = None
    max_jobs: int = Field(10, ge=1, strict=True)
    domain: Domain | None = None
    sign_in: SignIn | None = None
    mail_from: Mail | None = None
    alarm_email: Mail | None = None
    audit_days: int | None = Field(None, ge=1, le=36_500, strict=True)
    log_days: int = 90
    plan_and_log_days: int | None = Field(None, ge=1, le=36_500, strict=True)
    opentofu: OpenTofu | None = None
    share_providers: bool = True

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.runner == "fargate" and not self.vpc:
            raise ValueError("The fargate runner needs vpc, with its id and subnets.")
        if self.runner == "codebuild" and self.vpc and self.vpc.public_ip:
            raise ValueError("CodeBuild cannot have a public_ip. Give it subnets behind a NAT gateway.")
        if self.log_days not in LOG_DAYS:
            raise ValueError(f"log_days is one of {', '.join(map(str, LOG_DAYS))}.")
        return self


def read_settings(path: Path) -> Settings:
    try:
        # JSON may be indented with tabs, which YAML forbids; no setting holds one.
        text = read_text(path, _FILE_BYTES).replace("\t", "  ")
        if document := yaml.compose(text, yaml.SafeLoader):
            require_bounded(document, limits.MB)
        given = yaml.safe_load(text)
    except TooLarge as error:
        raise Invalid(f"{error.detail} It cannot be a settings file.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise Invalid(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    try:
        return Settings.model_validate({} if given is None else given)
    except ValidationError as error:
        faults = [
            ": ".join(
                filter(None, [".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")])
            )
            for each in error.errors()
        ]
        raise Invalid(f"{path}: " + "\n  ".join(faults)) from error
