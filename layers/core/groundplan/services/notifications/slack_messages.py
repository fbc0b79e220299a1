"""A notice as Block Kit. Users' text goes only into `plain_text`, where Slack finds no mention or link."""

import json

from groundplan.domain.base.model import Json
from groundplan.domain.notifications.approval_requests import Stage, Standing
from groundplan.domain.notifications.notices import Notice, Section, plain

Block = dict[str, Json]

# Slack allows 3,000 characters a section, but refuses all blocks together at about 13,000 as JSON.
_SECTION, _FACT, _HEADLINE, _STANDING = 1000, 220, 400, 1000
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


def _weight(text: str) -> int:
    return len(json.dumps(text))


def _fit(text: str, room: int) -> str:
    most = len(text)
    while _weight(fitted := escape(plain(text, most))) > room:
        most = most * 9 // 10
    return fitted


def _text(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def _ours(markup: str) -> Block:
    return {"type": "section", "text": {"type": "mrkdwn", "text": markup, "verbatim": True}}


def _list(lines: list[str], more: int, room: int, bullet: str = "") -> Block:
    shown: list[str] = []
    for line in lines:
        if (room := room - _weight(fitted := bullet + _fit(line, 450))) < 0:
            break
        shown.append(fitted)
    if left_out := more + len(lines) - len(shown):
        shown.append(f"… and {left_out:,} more")
    return {"type": "section", "text": _text("\n".join(shown))}


def _section(section: Section) -> list[Block]:
    heading = f"{':warning: ' if section.alarming else ''}*{section.heading}*"
    return [_ours(heading), _list(section.lines, section.more, _SECTION, "• ")]


def _buttons(notice: Notice, choice: str) -> Block:
    def button(action: str, style: str) -> Block:
        label = _text(action.capitalize())
        return {"type": "button", "action_id": action, "text": label, "style": style, "value": choice}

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


def compose(notice: Notice, standing: Standing | None, home: str, choice: str, reminder: bool) -> Block:
    """`choice` is what a click on a button sends back."""
    waits = standing is not None and standing.stage == "waiting"
    headline = f"Reminder: {notice.headline}" if reminder and waits else notice.headline
    title = _fit(headline, _HEADLINE)
    # A header takes 150 characters, and a name is not cut short just to fit into one.
    blocks: list[Block] = [
        {"type": "header" if len(title.encode()) <= 150 else "section", "text": _text(title)}
    ]
    if notice.summary:
        blocks.append(_ours(f"*{notice.summary}*"))
    blocks += [block for section in notice.sections for block in _section(section)]
    facts = [_text(f"{name}: {_fit(value, _FACT)}") for name, value in notice.facts.items()]
    blocks.append({"type": "context", "elements": facts})
    if standing:
        lines = [f"{_MARKS[standing.stage]} {standing.text}", *standing.decisions]
        blocks.append(_list(lines, 0, _STANDING))
    if waits:
        blocks.append(_buttons(notice, choice))
    link = f"<{home}{notice.path}|{'Read the whole plan' if standing else 'Open in Groundplan'}>"
    blocks.append({"type": "context", "elements": [_ours(link)["text"]]})
    # Slack shows this in notifications, and looks for mentions in it unless it is escaped.
    return {"text": f"{title}: {notice.summary}" if notice.summary else title, "blocks": blocks}
