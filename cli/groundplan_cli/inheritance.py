"""The flags for what flows down the hierarchy: tags, configs and references."""

from collections.abc import Iterable
from typing import Annotated

import typer

from groundplan.client import Client, GroundplanError
from groundplan.client.models import DependencyConfig, DependencyTag, Reference, SecretReference
from groundplan.domain.base.errors import Invalid, did_you_mean
from groundplan_cli.arguments import pairs, untyped

Tag = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="A tag for this resource and all below it.")
]
OwnTag = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="A tag for this resource alone.")
]
Config = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Fills the variable of this name in all below this resource."),
]
ConfigOutput = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=OUTPUT", help="A config that takes its value from this resource's output."),
]
Lock = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Keep all below from overriding this tag or config.")
]
Unlock = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Undo --lock.")]
References = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=RESOURCE.OUTPUT", help="Take a variable from an output, or a part of it."),
]
SecretReferences = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=ARN[#KEY]", help="Read a variable from Secrets Manager or Parameter Store at each plan."
    ),
]


def read_tags(inherited: list[str] | None, own: list[str] | None) -> dict[str, DependencyTag]:
    return {
        name: DependencyTag(name=name, value=value, inherited_by_children=option == "--tag")
        for option, texts in (("--tag", inherited), ("--own-tag", own))
        for name, value in pairs(option, texts)
    }


def read_configs(values: list[str] | None, outputs: list[str] | None) -> dict[str, DependencyConfig]:
    return {
        name: DependencyConfig(name=name, value=untyped(name, text), inherited_by_children=True)
        for name, text in pairs("--config", values)
    } | {
        name: DependencyConfig(name=name, from_output=output, inherited_by_children=True)
        for name, output in pairs("--config-output", outputs, "NAME=OUTPUT")
    }


def set_locks(
    items: Iterable[DependencyTag | DependencyConfig], lock: list[str] | None, unlock: list[str] | None = None
) -> None:
    items = list(items)
    names = [item.name for item in items]
    for name, locked in (dict.fromkeys(lock or [], True) | dict.fromkeys(unlock or [], False)).items():
        if name not in names:
            raise Invalid(
                f'The resource has no tag or config "{name}" of its own.{did_you_mean(name, names)}'
            )
        for item in (item for item in items if item.name == name):
            item.locked = locked


def read_secret_references(texts: list[str] | None) -> dict[str, SecretReference]:
    named = pairs("--secret-reference", texts, "NAME=ARN")
    return {name: SecretReference.parse(text) for name, text in named}


def read_references(client: Client, texts: list[str] | None) -> dict[str, Reference]:
    return {
        name: _reference(client, text) for name, text in pairs("--reference", texts, "NAME=RESOURCE.OUTPUT")
    }


def _reference(client: Client, text: str) -> Reference:
    """In `db.info.id` the resource is `db.info` if there is one of that name, and `db` otherwise."""
    unknown: Exception = Invalid(
        "--reference takes NAME=RESOURCE.OUTPUT, and then any part, such as [0] or .id."
    )
    for reading in Reference.readings(text):
        try:
            reading.resource = client.resources.find(reading.resource).id
        except GroundplanError as error:
            if error.code != "not_found":
                raise
            unknown = error
        else:
            return reading
    raise unknown
