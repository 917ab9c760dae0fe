"""CoNLL-U -> documents with their trees."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from modeling.errors import require
from pipelines.data.documents import Document, Tree, Word
from pipelines.data.readers.files import read_lines, row_error

PART_SENTENCES = 5_000
MAX_SENTENCE_LINES = 10_000
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_RANGE = re.compile(r"\d{1,9}-(\d{1,9})")
_EMPTY_NODE = re.compile(r"\d+\.\d+")

Lines = list[tuple[int, str]]


def read_conllu(path: Path, unit: str | None = None) -> Iterator[Document]:
    texts: list[str] = []
    trees: list[Tree] = []
    is_marked, total = False, 0
    for block in _blocks(path):
        comments = [line for _, line in block if line.startswith("#")]
        words = [(number, line) for number, line in block if not line.startswith("#")]
        for _ in filter(_NEW_DOCUMENT.match, comments):
            if is_marked or texts:
                yield Document(tuple(texts), True, tuple(trees))
            texts, trees, is_marked = [], [], True
        if words:
            if len(texts) == PART_SENTENCES:
                yield Document(tuple(texts), True, tuple(trees))
                texts, trees = [], []
            rebuilt, tree = _sentence(path, words)
            stated = next((text[1].strip() for text in map(_TEXT.match, comments) if text), "")
            texts.append(stated or rebuilt)
            trees.append(tree)
            total += 1
    require(
        is_marked or total < 2 or unit == "file",
        f"{path} has no '# newdoc', so its sentences may be unrelated. If they are one running "
        "text, add --corpus.documents file",
    )
    if texts or is_marked:
        yield Document(tuple(texts), True, tuple(trees))


def _blocks(path: Path) -> Iterator[Lines]:
    block: Lines = []
    for number, padded in enumerate(chain(read_lines(path), [""]), 1):
        if line := padded.lstrip("\ufeff").strip():
            block.append((number, line))
            if len(block) > MAX_SENTENCE_LINES:
                problem = f"the sentence is over the limit of {MAX_SENTENCE_LINES:,} lines"
                raise row_error(path, block[0][0], f"{problem}; put a blank line after each one")
        elif block:
            yield block
            block = []


def _sentence(path: Path, lines: Lines) -> tuple[str, Tree]:
    """The text as its forms spell it, and the tree."""
    words: list[Word] = []
    numbers: list[int] = []
    text, spelt = "", 0
    for number, line in lines:
        fields = line.split("\t")
        if len(fields) != 10:
            problem = f"CoNLL-U has 10 fields but the line has {len(fields)}"
            raise row_error(
                path, number, f"{problem}; separate them with tabs, and write _ for none"
            )
        index, form, _, tag, _, _, head, relation, _, notes = fields
        if _EMPTY_NODE.fullmatch(index):
            continue
        multiword = _RANGE.fullmatch(index)
        if not multiword:
            if index != str(len(words) + 1):
                problem = f"the ID is {index!r:.20} where {len(words) + 1} is due"
                remedy = "number the words from 1, and put a blank line after each sentence"
                raise row_error(path, number, f"{problem}; {remedy}")
            if not (head.isdecimal() and len(head) < 9 and form.strip()):
                problem = f"the word {form!r:.40} with the head {head!r:.20} is incomplete"
                raise row_error(path, number, f"{problem}; give its form and its head's ID, or 0")
            words.append(Word(form, tag, int(head) - 1, relation))
            numbers.append(number)
        if multiword or len(words) > spelt:
            text += form + ("" if "SpaceAfter=No" in notes.split("|") else " ")
            spelt = int(multiword[1]) if multiword else len(words)
    _check_tree(path, lines[0][0], words, numbers)
    return text.strip(), tuple(words)


def _check_tree(path: Path, first: int, words: list[Word], numbers: list[int]) -> None:
    children: dict[int, list[int]] = {}
    for position, word in enumerate(words):
        if word.head >= len(words):
            problem = f"the head is {word.head + 1}, but the sentence has {len(words)} words"
            raise row_error(path, numbers[position], f"{problem}; correct it, or restore the rest")
        children.setdefault(word.head, []).append(position)
    reached = children.get(-1, [])
    if len(reached) != 1:
        problem = f"the sentence has {len(reached)} roots; give exactly one word the head 0"
        raise row_error(path, first, problem)
    for position in reached:  # grows as it is walked
        reached += children.get(position, [])
    if len(reached) < len(words):
        lost = min(set(range(len(words))).difference(reached))
        raise row_error(path, numbers[lost], "the heads from here run in a circle; correct them")
