"""Stored review text to what its reader saw."""

import html
import re
from html.entities import html5

import pyarrow as pa
import pyarrow.compute as pc

# Only real tag names with well-formed attributes, so that "<3", "<sigh>" and "a<b and c>d" stay.
_ATTRIBUTES = r"""(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+))*\s*/?"""
_BLOCKS = "br|p|div|hr|li|ul|ol|h[1-6]|blockquote|pre|table|tr|td|th"
_INLINE = "a|b|i|u|s|em|strong|span|font|img|input|small|big|sub|sup|code|strike"
_BLOCK_TAG = rf"</?(?i:{_BLOCKS}){_ATTRIBUTES}>"
_INLINE_TAG = rf"</?(?i:{_INLINE}){_ATTRIBUTES}>"
# Some sites escape twice: "&amp;quot;".
_ENTITY = re.compile(r"&(?:amp;)?(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};)")


def remove_markup(texts: pa.Array) -> pa.Array:
    """Turn block tags into line breaks, drop inline tags and decode entities."""
    texts = pc.replace_substring_regex(texts, _BLOCK_TAG, "\n")
    texts = pc.replace_substring_regex(texts, _INLINE_TAG, "")
    escaped = pc.match_substring_regex(texts, _ENTITY.pattern)
    decoded = [_ENTITY.sub(_decode, text) for text in texts.filter(escaped).to_pylist()]
    return pc.replace_with_mask(texts, escaped, pa.array(decoded, texts.type))


def _decode(entity: re.Match[str]) -> str:
    # Left to itself, html.unescape would find "&not" in "rhythm&notes;".
    name = entity[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, f"&{name}")
