"""What a module asks for and gives back."""

from pydantic import Field

from groundplan.domain.base.model import Json, Model


class Variable(Model):
    type: str = Field("any", description="The type constraint, as it is written in HCL.")
    description: str = ""
    required: bool = False
    default: Json = None
    sensitive: bool = False
    ephemeral: bool = False
    nullable: bool = True
    options: list[Json] | None = None
    order: int = Field(0, description="The position in the module's source, from 0.")


class Output(Model):
    description: str = ""
    sensitive: bool = False


class ModuleSchema(Model):
    """The default of a sensitive or ephemeral variable is always None here."""

    variables: dict[str, Variable] = {}
    outputs: dict[str, Output] = {}
