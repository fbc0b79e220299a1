"""A notice as a mail, in text and HTML."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from groundplan.adapters.mail import Mail
from groundplan.domain.notifications.approval_requests import Standing
from groundplan.domain.notifications.notices import Notice, plain


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("groundplan.services.notifications", "mail_templates"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def compose(
    notice: Notice,
    standing: Standing | None,
    home: str,
    *,
    link: str | None,
    reminder: bool,
    reader: str | None,
) -> Mail:
    """With a `link` it is for the approver `reader`; without, `reader` is whoever subscribed."""
    subject = plain(notice.headline, 200)
    if reminder:
        subject = f"Reminder: {subject}"
    elif link:
        subject = f"Approval needed: {subject}"
    if standing:
        subject += f" ({notice.summary})"
    values = {
        "notice": notice,
        "standing": standing,
        "more": home + notice.path,
        "link": link,
        "reader": reader,
    }
    text = _templates().get_template("notice.txt").render(values)
    html = _templates().get_template("notice.html").render(values)
    return Mail(subject=subject, text=text, html=html)
