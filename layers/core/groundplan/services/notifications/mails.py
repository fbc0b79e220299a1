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
    lead = "Reminder: " if reminder else "Approval needed: " if link else ""
    subject = lead + plain(notice.headline, 200) + (f" ({notice.summary})" if standing else "")
    values = {
        "notice": notice,
        "standing": standing,
        "more": home + notice.path,
        "link": link,
        "reader": reader,
    }
    text, html = (_templates().get_template(f"notice.{form}").render(values) for form in ("txt", "html"))
    return Mail(subject=subject, text=text, html=html)
