"""How values read on a page. Each function is a filter in the templates."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.costs.cost import dollars
from groundplan.wire.value_diff import literal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_WORDS = {
    "approval_pending": "Needs approval",
    "error": "Failed",
    "check_drift": "Drift check",
    "staged": "Draft edited",
    "merged": "Draft applied",
    "discarded": "Draft discarded",
}
_GROUPS = {
    "variables": "",
    "references": "Reference ",
    "secret_references": "Secret reference ",
    "run_options": "Run option ",
    "dependency_tags": "Tag ",
    "dependency_configs": "Config ",
    "outputs": "Output ",
}
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def words(name: str) -> str:
    return _WORDS.get(name) or name.replace("_", " ").replace(".", " ").capitalize()


def setting(field: str) -> Markup:
    """A field of the API, such as `variables.size`."""
    group, _, name = field.partition(".")
    if not name or group not in _GROUPS:
        return escape(words(field) if field.isidentifier() else field)
    return Markup("{}<code>{}</code>").format(_GROUPS[group], name)


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def when(moment: datetime) -> Markup:
    seconds = (now() - moment).total_seconds()
    span = next((counted(n, unit) for unit, size in _UNITS if (n := int(abs(seconds) / size + 0.1))), None)
    past, future = f"{span} ago" if span else "just now", f"in {span or 'under a minute'}"
    text = past if seconds >= 0 else future
    exact = moment.astimezone(UTC)
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        exact.isoformat(timespec="seconds"), f"{exact:%Y-%m-%d %H:%M:%S} UTC", text
    )


def duration(span: timedelta) -> str:
    minutes, seconds = divmod(max(round(span.total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    )


def plain(value: Json) -> str:
    """Text without quotes, as one would paste it."""
    return value if isinstance(value, str) else literal(value)


def in_brief(value: Json) -> str:
    """On one line, without the quotes and outer brackets of JSON."""

    def part(item: Json) -> str:
        return f"({in_brief(item)})" if item and isinstance(item, list | dict) else in_brief(item)

    if value in ("", [], {}):
        return "empty text" if value == "" else "empty list" if value == [] else "empty map"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {part(item)}" for key, item in value.items())
    return ", ".join(map(part, value)) if isinstance(value, list) else plain(value)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # This preset escapes HTML and refuses script addresses. An image would load from another site.
    return MarkdownIt("js-default").disable("image")


def markdown(text: str) -> Markup:
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        # A table's alignment is an inline style, which the content security policy forbids.
        token.attrs.pop("style", None)
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def gist(text: str) -> str:
    """The first paragraph of Markdown, as plain text."""
    tokens = _parser().parse(text[:2000])
    first = next((b for a, b in pairwise(tokens) if a.type == "paragraph_open"), None)
    parts = first.children or [] if first else []
    return "".join(" " if part.type.endswith("break") else part.content for part in parts)


FILTERS = (words, setting, counted, when, duration, literal, plain, in_brief, markdown, gist, dollars)
