"""A MediaWiki XML export -> the prose of its articles."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, XMLPullParser

from xopen import xopen

from modeling.errors import require
from pipelines.data.documents import Document
from pipelines.data.readers.files import reading
from pipelines.data.readers.wiki_markup import is_tangled, prose_of

MAX_REVISION_BYTES = 10_000_000  # MediaWiki itself allows 2 MB.
_MEDIA_NAMESPACES = ("-2", "6", "14")  # Media, File and Category, whatever the wiki calls them
_REDIRECT = re.compile(r"\s*#redirect", re.IGNORECASE)

logger = logging.getLogger(__name__)


def read_dump(path: Path) -> Iterator[Document]:
    """Yield the last revision of each article, skipping redirects and other namespaces."""
    media = {"file", "image", "category"}
    namespaces = {*media, "talk", "user", "user talk", "template", "help", "mediawiki"}
    markup, dropped = "", 0
    for tag, element in _elements(path):
        if tag == "namespace" and element.text:
            namespaces.add(element.text.lower())
            if element.get("key") in _MEDIA_NAMESPACES:
                media.add(element.text.lower())
        elif tag == "revision":
            markup = element.findtext("{*}text", "")
        elif tag == "page":
            if _is_article(element, namespaces) and not _REDIRECT.match(markup):
                if is_tangled(markup):
                    cause = "too many of its templates, links or tags are left open"
                    title = element.findtext("{*}title")
                    logger.warning("%s: left out the page %.200r, since %s", path, title, cause)
                else:
                    paragraphs, with_holes = prose_of(markup, media)
                    dropped += with_holes
                    yield Document(paragraphs)
            markup = ""
    if dropped:
        cause = "a template or formula would leave a hole in"
        logger.info("%s: left out the sentences that %s (%s)", path, cause, f"{dropped:,}")


def _is_article(page: Element, namespaces: set[str]) -> bool:
    prefix, colon, _ = page.findtext("{*}title", "").partition(":")
    by_title = "other" if colon and prefix.lower() in namespaces else "0"  # Old exports lack <ns>.
    return page.findtext("{*}ns", by_title).strip() == "0" and page.find("{*}redirect") is None


def _elements(path: Path) -> Iterator[tuple[str, Element]]:
    """Yield each element once it is whole, with its tag. Only one revision is held at a time."""
    parser: Any = XMLPullParser(("start", "end"))
    root, title, held = None, "", 0
    with reading(path), xopen(path, "rb", threads=0) as file:
        while chunk := file.read(1 << 16):
            require(
                (held := held + len(chunk)) <= MAX_REVISION_BYTES,
                f"{path}: the page {title!r:.200} is over the limit of {MAX_REVISION_BYTES:,} "
                "bytes; split or remove it",
            )
            parser.feed(chunk)
            for event, element in parser.read_events():
                tag = element.tag.rpartition("}")[2]
                if root is None:
                    root = element
                    require(
                        tag == "mediawiki",
                        f"{path}: the XML is <{tag}>, not a MediaWiki export; "
                        "leave the file out, or convert it to JSON Lines with a text field",
                    )
                if event == "end":
                    title = element.text if tag == "title" else title
                    yield tag, element
                    if tag in ("revision", "page"):
                        (root if tag == "page" else element).clear()
                        held = 0
        parser.close()
