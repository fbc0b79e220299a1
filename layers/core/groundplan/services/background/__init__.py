"""Everything that happens without a request: reactions to events, queued chores, and the sweep's rounds.

Each may be called twice for one cause. Functions are named as text, so that only what is due is imported.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pkgutil import iter_modules, resolve_name
from typing import Any

from groundplan.domain.base.model import Json
from groundplan.domain.events.event import PREFIX, Event
from groundplan.services.platform import Platform


@dataclass(frozen=True)
class Duties:
    """Each module of this package declares one feature's, as `DUTIES`. A function is `module:name`."""

    # Called with (platform, event) for the event types that match the pattern.
    reactions: list[tuple[str, str]] = field(default_factory=list)
    # Called with (platform, **arguments) for `platform.chores.send(name, **arguments)`.
    chores: dict[str, str] = field(default_factory=dict)
    # Called with (platform) once a minute.
    rounds: list[str] = field(default_factory=list)


@cache
def _duties() -> list[Duties]:
    return [resolve_name(f"{__name__}.{module.name}:DUTIES") for module in iter_modules(__path__)]


_log = logging.getLogger("groundplan")


def _function(name: str) -> Callable[..., Any]:
    found: Callable[..., Any] = resolve_name(f"groundplan.services.{name}")
    return found


def _call_all(names: list[str], *arguments: object) -> None:
    """A failure stops no other call. It is raised at the end, so that the cause is delivered again."""
    failures = []
    for name in names:
        try:
            _function(name)(*arguments)
        except Exception as failure:
            _log.exception("%s failed", name)
            failures.append(failure)
    if failures:
        raise failures[0]


def react(platform: Platform, type: str, event_id: str) -> None:
    reactions = (reaction for duties in _duties() for reaction in duties.reactions)
    names = [name for pattern, name in reactions if fnmatchcase(type, PREFIX + pattern)]
    # The stored event is the one acted on, so whoever else may put events on the bus can forge nothing.
    if names and (event := platform.store.get(Event, event_id)) and event.type == type:
        _call_all(names, platform, event)


def do_chore(platform: Platform, name: str, arguments: dict[str, Json]) -> None:
    chores = {chore: function for duties in _duties() for chore, function in duties.chores.items()}
    _function(chores[name])(platform, **arguments)


def make_rounds(platform: Platform) -> None:
    _call_all([name for duties in _duties() for name in duties.rounds], platform)
