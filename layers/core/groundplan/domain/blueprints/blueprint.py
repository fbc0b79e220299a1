"""A blueprint and its versions."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.blueprints import substitution
from groundplan.domain.templates.labels import by_preference
from groundplan.domain.templates.variables import RuledVariable

BLUEPRINTS = Listing("blueprints")
MOST_VERSIONS = 1000


class Blueprint(Record):
    """Its name is its id."""

    KIND = "blueprint"

    # That of the version that was published last.
    description: str = ""
    # Newest first.
    versions: list[str] = []

    @property
    def default_version(self) -> str:
        return by_preference(self.versions)[0]

    def entries(self) -> Iterator[Entry]:
        yield Entry(BLUEPRINTS)


class Part(Model):
    """One entry of a definition, as it is written."""

    line: int
    fields: dict[str, Json]
    # A bool, or a substitution that gives one.
    when: Json = True

    def filled(self, known: Mapping[str, Json], secrets: set[str]) -> dict[str, Json]:
        """With its substitutions made. `secrets` are the expressions whose values are secret."""
        fields: dict[str, Json] = substitution.substitute(self.fields, known)
        written = self.fields.get("variables")
        if not isinstance(written, dict):
            return fields
        for name, value in written.items():
            if substitution.whole(value) and fields["variables"][name] is None:
                # The blueprint's variable has no value, so the template's default counts.
                del fields["variables"][name]
            elif not secrets.isdisjoint(substitution.expressions(value)):
                marked = fields.get("sensitive_variables")
                fields["sensitive_variables"] = [*(marked if isinstance(marked, list) else ()), name]
        return fields


class Definition(Model):
    description: str = ""
    variables: dict[str, RuledVariable] = {}
    # The first is the root.
    parts: list[Part] = []

    @property
    def secrets(self) -> set[str]:
        return {substitution.VARIABLE + name for name, each in self.variables.items() if each.secret}


class BlueprintVersion(Record, Definition):
    """It never changes."""

    KIND = "blueprint-version"

    blueprint: str
    label: str
    text: str
    creator: str
    created_at: datetime = Field(default_factory=now)
