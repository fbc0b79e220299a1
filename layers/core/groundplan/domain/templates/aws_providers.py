"""What a module says about its AWS provider configurations, and so what it leaves to a resource."""

from pydantic import Field

from groundplan.domain.base.model import Model

DEFAULT_PROVIDER = "aws"
ALIAS_PREFIX = "aws."
PROFILE_PREFIX = "profile."


class ProviderConfiguration(Model):
    """A `provider` block of the root module, an entry of `configuration_aliases`, or the implied default."""

    sets_region: bool = Field(default=False, description="The module sets it, so a resource cannot.")
    region: str | None = Field(default=None, description="That region, if it is written as a literal.")
    sets_credentials: bool = Field(default=False, description="The module brings keys of its own.")
    profile: str | None = Field(default=None, description="The profile that it names as a literal.")


class AwsProviders(Model):
    configurations: dict[str, ProviderConfiguration] = Field(
        default={}, description="By `aws` or `aws.ALIAS`. `aws` is absent if the module uses only aliases."
    )
    profiles: list[str] = Field(default=[], description="The profiles that it or a called module names.")
    computes_profile: bool = Field(
        default=False, description="An expression or a command names a profile, so there may be others."
    )
