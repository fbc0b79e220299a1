"""A table of the changes of status that an entity allows. It also draws the diagram in the docs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

S = TypeVar("S", bound=str)


class IllegalTransition(Exception):
    """A fault in Groundplan, not in a request: use cases refuse what is not allowed before they get here."""


@dataclass(frozen=True)
class TransitionTable(Generic[S]):
    first: S
    # From each status, those that may follow it, each with its cause.
    causes: Mapping[S, Mapping[S, str]]

    def check(self, old: S, new: S) -> S:
        """Gives `new` if it may follow `old`. Keeping a status is always allowed."""
        if new != old and new not in self.causes.get(old, {}):
            raise IllegalTransition(f"{new} cannot follow {old}.")
        return new

    def diagram(self) -> str:
        """In Mermaid."""
        lines = ["stateDiagram-v2", f"    [*] --> {self.first}"]
        for old, following in self.causes.items():
            lines += [f"    {old} --> {new}: {cause}" for new, cause in following.items()]
        return "\n".join(lines)
