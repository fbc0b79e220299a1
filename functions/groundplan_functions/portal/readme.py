"""A module's README as HTML. It is a stranger's text, written to be read on a git host."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # HTML is recognised only so that it can be dropped: terraform-docs fills its tables with anchors.
    return MarkdownIt("js-default", {"html": True})


def readme_html(text: str | None) -> Markup:
    if not text:
        return Markup()
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        # A table's alignment is an inline style, which the content security policy forbids.
        token.attrs.pop("style", None)
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        elif token.type == "html_block":
            words = Markup(token.content).striptags()
            token.content = f"<p>{escape(words)}</p>" if words else ""
        elif token.children:
            token.children = list(_harmless(token.children))
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _harmless(tokens: list["Token"]) -> Iterator["Token"]:
    """An image becomes its description. A link that is not to the web would lead into the portal."""
    keeps_link = False
    for token in tokens:
        if token.type == "link_open":
            keeps_link = str(token.attrs["href"]).startswith(("https://", "http://"))
            token.attrs["rel"] = "noreferrer nofollow"
        if token.type == "image":
            yield token.copy(type="text", children=None)
        elif token.type == "html_inline":
            yield token.copy(type="text", content=" " if token.content.startswith("<br") else "")
        elif keeps_link or token.type not in ("link_open", "link_close"):
            yield token
