"""The file as people write it. It differs from a request in taking secrets and long texts from elsewhere."""

from typing import Annotated

from pydantic import Field

from groundplan.domain.base.model import Body, Json
from groundplan.domain.templates.template import SourceSpec
from groundplan.wire.blueprints import NewBlueprint
from groundplan.wire.checks import NewCheck
from groundplan.wire.configuration import PrincipalFields, SettingsFields, TemplateFields
from groundplan.wire.identity import NewGrant
from groundplan.wire.integrations import NewIntegration
from groundplan.wire.notifications import NewSubscription
from groundplan.wire.policies import NewPolicy
from groundplan.wire.resources import NewResource
from groundplan.wire.storages import NewStorage
from groundplan.wire.templates import NewVersion

FromEnvironment = Annotated[
    dict[str, str], Field(description="By secret, the environment variable that holds it.")
]
Beside = Annotated[str | None, Field(description="A path, relative to this file.")]


class Source(SourceSpec):
    folder: Beside = None


class Version(NewVersion):
    source: Source


class Template(TemplateFields):
    versions: list[Version] = []


class Blueprint(NewBlueprint):
    definition: str = ""
    definition_file: Beside = None


class Policy(NewPolicy):
    rego: str = ""
    rego_file: Beside = None


class Integration(NewIntegration):
    secrets_from_env: FromEnvironment = {}


class Subscription(NewSubscription):
    target: str = ""
    target_from_env: str | None = Field(default=None, description="For an address that holds a secret.")


class Resource(NewResource):
    secrets_from_env: FromEnvironment = {}


class GroundplanFile(Body):
    principals: list[PrincipalFields] = []
    settings: SettingsFields | list[SettingsFields] = []
    integrations: list[Integration] = []
    storages: list[NewStorage] = []
    templates: list[Template] = []
    blueprints: list[Blueprint] = []
    policies: list[Policy] = []
    checks: list[NewCheck] = []
    resources: list[Resource] = []
    grants: list[NewGrant] = []
    subscriptions: list[Subscription] = []


SECTIONS = list(GroundplanFile.model_fields)


def json_schema() -> dict[str, Json]:
    schema = GroundplanFile.model_json_schema()
    del schema["$defs"]["Integration"]["properties"]["secrets"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
