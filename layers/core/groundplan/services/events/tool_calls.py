"""Auditing what an agent does through the MCP server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from groundplan.domain.events.event import Outcome, current_channel, event
from groundplan.domain.identity.principals import Caller
from groundplan.services.events import refusals
from groundplan.services.platform import Platform

_log = logging.getLogger("groundplan")


@contextmanager
def audited(platform: Platform, caller: Caller, tool: str) -> Iterator[None]:
    """Stores an event for the call, and marks all that it causes with the channel."""
    earlier = current_channel.set("mcp")
    outcome: Outcome = "success"
    try:
        yield
    except Exception as error:
        outcome = "failure"
        refusals.record(platform, caller, f"the tool {tool}", error)
        raise
    finally:
        try:
            platform.store.save(event("agent.tool_called", caller.name, "mcp", None, outcome, name=tool))
        except Exception:
            # The tool may have made something, which the agent must still hear of.
            _log.exception("A tool's call could not be audited")
        current_channel.reset(earlier)
