"""A file, folder or glob -> documents, by the reader that each file's name and start call for."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path

from modeling.errors import require
from pipelines.data.documents import Document
from pipelines.data.readers.files import MAX_DOCUMENT_CHARACTERS, read_lines
from pipelines.data.readers.markdown import read_markdown
from pipelines.data.readers.mediawiki import read_dump
from pipelines.data.readers.options import DEFAULT_OPTIONS, ReadOptions
from pipelines.data.readers.plain_text import read_plain_text
from pipelines.data.readers.sources import find_files, format_of
from pipelines.data.readers.stories import none_found
from pipelines.data.readers.text_tables import (
    is_table,
    read_csv,
    read_json,
    read_table,
    wikitext_lines,
)
from pipelines.data.readers.treebanks import read_conllu
from pipelines.data.readers.wikiextractor import read_doc_blocks
from pipelines.data.readers.wikitext import SAMPLE_LINES, is_wikitext, read_wikitext

_TEXT_FORMATS = (".txt", ".tokens", ".raw", "wiki_NN")
_MARKDOWN_FORMATS = (".md", ".markdown")
_CONLLU_ROOT = re.compile(r"\d+\t(?:[^\t]*\t){5}0\troot\t", re.IGNORECASE)
_SHARD = re.compile(r"(.*)-(\d{5})-of-(\d{5})\.parquet")

logger = logging.getLogger(__name__)


def corpus_files(source: str) -> list[Path]:
    """Return the files that `read_documents` reads, in its order."""
    return find_files(source, FORMATS)


def read_documents(
    source: str, unit: str | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[Document]:
    """Stream the documents of a file, folder or glob, the empty ones included.

    `unit` is what a document of plain text is, one of `DOCUMENT_UNITS`.
    """
    has_documents = False
    files = corpus_files(source)
    for path, documents in _streams(files, unit, options):
        document = None
        for document in documents:
            has_documents = True
            yield replace(document, file=path)
        if document is None and len(files) > 1:
            logger.warning("%s holds no documents", path)
    require(has_documents or not options.bad_rows, none_found(source, "documents", options))
    require(has_documents, f"{source} holds no documents; add some text, or name another source")


def _streams(
    files: Sequence[Path], unit: str | None, options: ReadOptions
) -> Iterator[tuple[Path, Iterator[Document]]]:
    """Yield a stream for each file, but one for WikiText shards, which are cut in mid-article."""
    formats = FORMATS | dict.fromkeys(
        _TEXT_FORMATS, partial(_read_text, unit=unit, options=options)
    )
    formats |= {suffix: partial(read, options=options) for suffix, read in _TABLES.items()}
    formats |= dict.fromkeys(_MARKDOWN_FORMATS, partial(read_markdown, unit=unit))
    formats[".conllu"] = partial(read_conllu, unit=unit)
    for _, numbered in groupby(enumerate(files), lambda entry: _shard_group_key(*entry)):
        shards = [path for _, path in numbered]
        if len(shards) > 1 and (lines := wikitext_lines(shards)):
            yield shards[0], read_wikitext(lines)
        else:
            yield from ((path, formats[format_of(path)](path)) for path in shards)


def _shard_group_key(position: int, path: Path) -> object:
    """Return a key that neighbouring files share only if they are consecutive shards of a split."""
    shard = _SHARD.fullmatch(str(path))
    return (shard[1], int(shard[2]) - position, shard[3]) if shard else path


def _read_text(
    path: Path, unit: str | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[Document]:
    """Read a text file in the format that its first lines show."""
    # Files that were joined keep their byte order marks.
    stream = (line.lstrip("\ufeff") for line in read_lines(path, MAX_DOCUMENT_CHARACTERS))
    sample = list(islice(stream, SAMPLE_LINES))
    lines = chain(sample, stream)
    first = next(filter(None, map(str.strip, sample)), "")
    if first.startswith("<doc "):
        return read_doc_blocks(path, lines)
    if first.startswith('{"'):
        return read_json(path, options)
    if is_wikitext(sample):
        return read_wikitext((path, number, line) for number, line in enumerate(lines, 1))
    if any(map(_CONLLU_ROOT.match, sample)):
        return read_conllu(path, unit)
    if is_table(sample, options):
        return read_csv(path, options)
    return read_plain_text(path, lines, unit)


_TABLES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".csv", ".tsv"), read_csv),
    **dict.fromkeys((".parquet", ".xlsx"), read_table),
}
FORMATS: dict[str, Callable[[Path], Iterator[Document]]] = {
    **dict.fromkeys(_TEXT_FORMATS, _read_text),
    **_TABLES,
    **dict.fromkeys(_MARKDOWN_FORMATS, read_markdown),
    ".conllu": read_conllu,
    ".xml": read_dump,
}
