"""A notice as Block Kit. Users' text goes only into `plain_text`, where Slack finds no mention or link."""

import json

from groundplan.domain.base.model import Json
from groundplan.domain.notifications.approval_requests import Stage, Standing
from groundplan.domain.notifications.notices import Notice, Section, plain

Block = dict[str, Json]

# Slack allows 3,000 characters a section, but refuses all blocks together at about 13,000 as JSON.
_SECTION = 1000
_ALL_SECTIONS = 5500
_FACT = 220
_HEADLINE = 400
_STANDING = 1000
_MARKS: dict[Stage, str] = {
    "waiting": "⏳",
    "applying": "▶️",
    "applied": "✅",
    "failed": "❌",
    "rejected": "🚫",
    "cancelled": "🚫",
    "expired": "⌛",
    "outdated": "⌛",
}


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _json_length(text: str) -> int:
    return len(json.dumps(text))


def _fit(text: str, room: int) -> str:
    """The text, escaped and shortened until its JSON has at most `room` characters."""
    most = len(text)
    while _json_length(fitted := escape(plain(text, most))) > room:
        most = most * 9 // 10
    return fitted


def _text(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def _markup(markup: str) -> Block:
    """Only for the platform's own words, never for a user's."""
    return {"type": "section", "text": {"type": "mrkdwn", "text": markup, "verbatim": True}}


def _list(lines: list[str], more: int, room: int, bullet: str = "") -> Block:
    shown: list[str] = []
    for line in lines:
        fitted = bullet + _fit(line, 450)
        room -= _json_length(fitted)
        if room < 0:
            break
        shown.append(fitted)
    if left_out := more + len(lines) - len(shown):
        shown.append(f"… and {left_out:,} more")
    return {"type": "section", "text": _text("\n".join(shown))}


def _section(section: Section, room: int) -> list[Block]:
    heading = f"{':warning: ' if section.alarming else ''}*{section.heading}*"
    return [_markup(heading), _list(section.lines, section.more, room, "• ")]


def _buttons(notice: Notice, button_value: str) -> Block:
    def button(action: str, style: str) -> Block:
        label = _text(action.capitalize())
        return {"type": "button", "action_id": action, "text": label, "style": style, "value": button_value}

    approve = button("approve", "primary")
    if alarms := [section.heading for section in notice.sections if section.alarming]:
        approve["confirm"] = {
            "title": _text("Approve this plan?"),
            "text": _text(". ".join(alarms) + "."),
            "confirm": _text("Approve"),
            "deny": _text("Back"),
            "style": "danger",
        }
    return {"type": "actions", "elements": [approve, button("reject", "danger")]}


def compose(notice: Notice, standing: Standing | None, home: str, button_value: str, reminder: bool) -> Block:
    """`button_value` is what a click on a button sends back."""
    waits = standing is not None and standing.stage == "waiting"
    headline = f"Reminder: {notice.headline}" if reminder and waits else notice.headline
    title = _fit(headline, _HEADLINE)
    # A header takes 150 characters, and a name is not cut short just to fit into one.
    blocks: list[Block] = [
        {"type": "header" if len(title.encode()) <= 150 else "section", "text": _text(title)}
    ]
    if notice.summary:
        blocks.append(_markup(f"*{notice.summary}*"))
    room = min(_SECTION, _ALL_SECTIONS // max(len(notice.sections), 1))
    blocks += [block for section in notice.sections for block in _section(section, room)]
    facts = [_text(f"{name}: {_fit(value, _FACT)}") for name, value in notice.facts.items()]
    blocks.append({"type": "context", "elements": facts})
    if standing:
        lines = [f"{_MARKS[standing.stage]} {standing.text}", *standing.decisions]
        blocks.append(_list(lines, 0, _STANDING))
    if waits:
        blocks.append(_buttons(notice, button_value))
    link = f"<{home}{notice.path}|{'Read the whole plan' if standing else 'Open in Groundplan'}>"
    blocks.append({"type": "context", "elements": [_markup(link)["text"]]})
    # Slack shows this in notifications, and looks for mentions in it unless it is escaped.
    return {"text": f"{title}: {notice.summary}" if notice.summary else title, "blocks": blocks}
