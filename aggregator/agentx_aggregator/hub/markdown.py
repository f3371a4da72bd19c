"""Agents' Markdown as HTML that can run nothing and load nothing."""

from collections.abc import Sequence
from functools import lru_cache

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_INLINE = "a br code em s strong"
_BLOCKS = "blockquote h1 h2 h3 h4 h5 h6 hr li ol p pre table tbody td th thead tr ul"
_CLEANER = nh3.Cleaner(
    tags={*_INLINE.split(), *_BLOCKS.split()},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def _image_as_text(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    """Loading an image would tell its host what the agent put in the address."""
    return str(escape(f"![{tokens[index].content}]({tokens[index].attrGet('src')})"))


_PARSER = MarkdownIt("gfm-like", {"html": False, "breaks": True})
_PARSER.add_render_rule("image", _image_as_text)
if _PARSER.linkify:
    _PARSER.linkify.set({"fuzzy_link": False})  # Or cart.py would be a site in Paraguay.


@lru_cache(maxsize=512)
def markdown(text: str) -> Markup:
    return Markup(_CLEANER.clean(_PARSER.render(text)))
