"""A MediaWiki page's markup -> its paragraphs of prose."""

import re
from collections.abc import Collection
from functools import partial
from typing import Any

from pipelines.data.readers.sentences import split_sentences
from pipelines.data.readers.wiki_templates import HOLE, template_text
from pipelines.data.readers.wikimedia import EMPTIED_BRACKETS

_NOT_PROSE = {
    *("ref", "references", "table", "gallery", "imagemap", "timeline", "graph", "pre", "source"),
    *("ul", "ol", "dl", "includeonly", "mapframe", "templatestyles"),
    *(f"h{level}" for level in range(1, 7)),
}
_NOTATION = {"math", "chem", "ce", "score", "hiero", "syntaxhighlight"}
_ITEM = "\0"  # marks a list item's line; XML cannot hold this character
_FILE = re.compile(r"\.(?:jpe?g|png|gif|svg|tiff?|og[gv]|webm)$", re.IGNORECASE)
_OTHER_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):")
# Lists, and the rows of tables that a template opens, which the parser takes for text.
_NOT_PROSE_LINE = re.compile(rf"{_ITEM}.*|^[ \t]*(?:\{{\||[|!]).*", re.MULTILINE)
_DEBRIS = re.compile(r"'{2,}|__[A-Z]+__")
# A category, in whatever language: an export without <siteinfo> does not name them.
_FILING_LINE = re.compile(r"^(?:\[\[\w+:[^\[\]\n]*\]\] *)+$", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)

# A hole is outside every sentence if it has a line to itself, clings to a stop as a footnote does,
# or has a sentence's end before it and another's start after it.
_HOLE_LINE = re.compile(rf"^[ \t]*+{HOLE}[ \t{HOLE}]*+$", re.MULTILINE)
_HOLES = re.compile(rf"{HOLE}(?: ?{HOLE})*")
_HOLE_BETWEEN = re.compile(
    rf"(?:(?<=[.,;!?])|(?<=[.!?][\"\u201d)])){HOLE}(?!\S)|(?:^|(?<=[.!?] )){HOLE} ?(?=[A-Z]|$)"
)
_BRACKETS = re.compile(r" \(([^()]*)\)")

_NESTING = re.compile(
    r"""
      ^[ \t]*\{\| | ^[ \t]*\|\}(?!\}) | \{\{ | \}\} | \[\[ | \]+   # tables, templates and links
    | \[(?=\w+:|//)                                               # external links
    | <(?P<closing>/)?(?P<tag>[^\s<>/{}\[\]]++)
      (?P<rest>(?:=\s*"[^"<>{\[]*" | =\s*'[^'<>{\[]*' | (?!=\s*["'])[^<>{\[])*+>)?
    """,
    re.MULTILINE | re.VERBOSE,
)
_CLOSERS = {"}}": "{{", "|}": "{|"}
_MEAN_DEPTH, _FREE_CHARACTERS = 30, 1_000_000


def is_tangled(markup: str) -> bool:
    """Whether parsing would take over a fixed time for each character.

    The parser reads on from each opening mark until it is closed, and backs up if it never is.
    """
    from mwparserfromhell.definitions import is_parsable, is_single_only

    markup = _COMMENT.sub("", markup)
    budget = _MEAN_DEPTH * len(markup) + _FREE_CHARACTERS
    stack: list[str] = []
    position = 0
    for mark in _NESTING.finditer(markup):
        budget -= len(stack) * (mark.start() - position)
        if budget < 0:
            return True
        position, tag, rest = mark.start(), mark["tag"], mark["rest"]
        name = f"<{tag.lower()}" if tag else mark[0].strip()
        if mark["closing"] and not is_parsable(tag) and name in stack:
            while stack.pop() != name:  # A formula's braces open nothing.
                pass
        elif mark["closing"]:
            while stack and stack[-1][0] == "<" and stack.pop() != name:
                pass
        elif name[0] == "]":
            unused = len(name)
            while stack and stack[-1][0] == "[" and (unused := unused - len(stack[-1])) >= 0:
                stack.pop()
        elif name in _CLOSERS:
            if stack[-1:] == [_CLOSERS[name]]:
                stack.pop()
        elif not (rest and (rest.endswith("/>") or is_single_only(tag))):
            stack.append(name)
    return budget < len(stack) * (len(markup) - position)


def prose_of(markup: str, media: Collection[str]) -> tuple[tuple[str, ...], int]:
    """Return a page's paragraphs, and the number of sentences that were dropped for a hole.

    `media` are the namespaces whose links show nothing in the text.
    """
    import mwparserfromhell

    markup = _FILING_LINE.sub("", _COMMENT.sub("", markup))
    # Unbalanced bold or italic marks would make the parser give up on the table around them.
    code = mwparserfromhell.parse(markup, skip_style_tags=True)
    text = _NOT_PROSE_LINE.sub("", _DEBRIS.sub("", _visible(code, media)))
    blocks = (" ".join(block.split()) for block in re.split(r"\n\s*\n", _HOLE_LINE.sub("", text)))
    mended = [_without_holes(block) for block in blocks if any(map(str.isalnum, block))]
    paragraphs = (EMPTIED_BRACKETS.sub("", paragraph) for paragraph, _ in mended if paragraph)
    return tuple(paragraphs), sum(dropped for _, dropped in mended)


def _without_holes(paragraph: str) -> tuple[str, int]:
    if HOLE in paragraph:
        paragraph = _BRACKETS.sub(_whole_remarks, _HOLES.sub(HOLE, paragraph))
        paragraph = _HOLE_BETWEEN.sub("", paragraph).strip()
    if HOLE not in paragraph:
        return paragraph, 0
    sentences = split_sentences(paragraph.replace(HOLE, f"Xx{HOLE}"))  # It may start a sentence.
    whole = [sentence for sentence in sentences if HOLE not in sentence]
    return " ".join(whole), len(sentences) - len(whole)


def _whole_remarks(brackets: re.Match[str]) -> str:
    """Drop the remarks that have a hole, such as a pronunciation: the sentence stands without."""
    remarks = ";".join(remark for remark in brackets[1].split(";") if HOLE not in remark)
    return f" ({remarks})" if remarks else ""


def _visible(code: Any, media: Collection[str]) -> str:
    return "".join(_node_text(node, media) for node in code.nodes) if code else ""


def _arguments(template: Any, media: Collection[str]) -> tuple[list[str], dict[str, str]]:
    named = {str(p.name).strip(): _visible(p.value, media).strip() for p in template.params}
    return [value for name, value in named.items() if name.isdigit()], named


def _node_text(node: Any, media: Collection[str]) -> str:
    match type(node).__name__:
        case "Text":
            return str(node)
        case "HTMLEntity":
            return str(node.normalize())
        case "Heading":
            return "\n\n"
        case "Template":
            name = _visible(node.name, media)
            return template_text(name, partial(_arguments, node, media))
        case "Argument":
            return HOLE
        case "ExternalLink":
            return _visible(node.title if node.brackets else node.url, media)
        case "Wikilink":
            target = str(node.title).strip()
            space, colon, rest = target.partition(":")
            if colon and (space.strip().lower() in media or _FILE.search(rest)):
                return ""
            if not node.text and _OTHER_LANGUAGE.match(target):
                return ""
            return _visible(node.text or node.title, media).removeprefix(":")
        case "Tag":
            tag = str(node.tag).lower()
            if tag in ("li", "dt", "dd"):
                return _ITEM
            if tag in _NOTATION:
                return HOLE
            if tag in ("p", "div", "blockquote", "hr", "table"):
                return f"\n\n{'' if tag == 'table' else _visible(node.contents, media)}\n\n"
            if tag not in _NOT_PROSE:
                return " " if tag == "br" else _visible(node.contents, media)
    return ""
