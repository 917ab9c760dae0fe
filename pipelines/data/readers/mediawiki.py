"""A MediaWiki XML dump -> the prose of its articles."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from xopen import xopen

from modeling.errors import require
from pipelines.data.documents import Document
from pipelines.data.readers.files import MAX_DOCUMENT_CHARACTERS, reading
from pipelines.data.readers.wikimedia import EMPTIED_BRACKETS

_MEDIA_NAMESPACES = (-2, 6, 14)  # Media, File and Category, whatever the wiki calls them
_NOT_PROSE = {
    *("ref", "references", "table", "gallery", "imagemap", "timeline", "graph", "score", "math"),
    *("chem", "pre", "source", "syntaxhighlight", "ul", "ol", "dl", "includeonly", "mapframe"),
    *(f"h{level}" for level in range(1, 7)),
}
_ITEM = "\0"  # marks a list item's line; XML cannot hold this character
_REDIRECT = re.compile(r"\s*#redirect", re.IGNORECASE)
_FILE = re.compile(r":.*\.(?:jpe?g|png|gif|svg|tiff?|og[gv]|webm)$", re.IGNORECASE)
_OTHER_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):")
# Lists, and the rows of tables that a template opens, which the parser takes for text.
_NOT_PROSE_LINE = re.compile(rf"{_ITEM}.*|^[ \t]*(?:\{{\||[|!]).*", re.MULTILINE)
_DEBRIS = re.compile(r"'{2,}|__[A-Z]+__")


def read_dump(path: Path) -> Iterator[Document]:
    """Yield the last revision of each article, skipping redirects and other namespaces."""
    from mwxml import Dump
    from mwxml.element_iterator import ElementIterator

    with reading(path), xopen(path, "rb", threads=0) as file:
        root = ElementIterator.from_file(file)
        require(
            root.tag == "mediawiki",
            f"{path}: the XML is <{root.tag}>, not a MediaWiki export; "
            "leave the file out, or convert it to JSON Lines with a text field",
        )
        dump = Dump.from_element(root)
        spaces = dump.site_info.namespaces or ()
        media = {"file", "image", "category"}
        media |= {space.name.lower() for space in spaces if space.id in _MEDIA_NAMESPACES}
        for page in dump.pages:
            root.element.clear()  # mwxml keeps an empty element for every page
            if page.namespace != 0 or page.redirect:
                continue
            markup = "".join(revision.text or "" for revision in deque(page, maxlen=1))
            require(
                len(markup) <= MAX_DOCUMENT_CHARACTERS,
                f"{path}: the page {page.title!r} is over the limit of "
                f"{MAX_DOCUMENT_CHARACTERS:,} characters; split or remove it",
            )
            if not _REDIRECT.match(markup):
                yield Document(_paragraphs(markup, media))


def _paragraphs(markup: str, media: Collection[str]) -> tuple[str, ...]:
    import mwparserfromhell

    # Unbalanced bold or italic marks would make the parser give up on the table around them.
    text = _visible(mwparserfromhell.parse(markup, skip_style_tags=True), media)
    text = _NOT_PROSE_LINE.sub("", _DEBRIS.sub("", text))
    blocks = (" ".join(block.split()) for block in re.split(r"\n\s*\n", text))
    return tuple(EMPTIED_BRACKETS.sub("", b) for b in blocks if any(map(str.isalnum, b)))


def _visible(code: Any, media: Collection[str]) -> str:
    return "".join(_node_text(node, media) for node in code.nodes) if code else ""


def _node_text(node: Any, media: Collection[str]) -> str:
    match type(node).__name__:
        case "Text":
            return str(node)
        case "HTMLEntity":
            return str(node.normalize())
        case "Heading":
            return "\n\n"
        case "ExternalLink":
            return _visible(node.title if node.brackets else node.url, media)
        case "Wikilink":
            target = str(node.title).strip()
            space, colon, _ = target.partition(":")
            if (colon and space.strip().lower() in media) or _FILE.search(target):
                return ""
            if not node.text and _OTHER_LANGUAGE.match(target):
                return ""
            return _visible(node.text or node.title, media).removeprefix(":")
        case "Tag":
            tag = str(node.tag).lower()
            if tag in ("li", "dt", "dd"):
                return _ITEM
            if tag in ("p", "div", "blockquote", "hr", "table"):
                return f"\n\n{'' if tag == 'table' else _visible(node.contents, media)}\n\n"
            if tag not in _NOT_PROSE:
                return " " if tag == "br" else _visible(node.contents, media)
    return ""  # templates, comments and other tags
