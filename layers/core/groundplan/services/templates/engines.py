"""Which build of OpenTofu or Terraform a version asks for."""

from groundplan.domain.base.errors import Faults
from groundplan.domain.templates.engines import Engine, build_fault
from groundplan.domain.templates.template import EngineSpec
from groundplan.services.platform import Platform


def check(engine: EngineSpec, faults: Faults) -> None:
    given = set(engine.model_dump(exclude={"name"}, exclude_none=True))
    if engine.name == "terraform" and given not in ({"version"}, {"url", "sha256"}):
        faults.add(
            "engine", "Terraform needs either an exact `version`, or the `url` and `sha256` of a binary."
        )
    if engine.name == "opentofu" and (fault := build_fault(engine.version, engine.url, engine.sha256)):
        faults.add("engine", fault)


def for_task(platform: Platform, engine: EngineSpec) -> Engine:
    """The build that a version names, or else the deployment's."""
    if engine.version or engine.url:
        return Engine(**engine.model_dump())
    deployment = platform.deployment
    return Engine(
        version=deployment.opentofu_version,
        url=deployment.opentofu_url,
        sha256=deployment.opentofu_sha256,
        is_default=True,
    )
