"""A file, folder or glob -> documents, by the reader that each file's name and start call for."""

import logging
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from modeling.errors import require
from pipelines.documents import Document
from pipelines.readers.files import MAX_DOCUMENT_CHARACTERS, read_lines
from pipelines.readers.mediawiki import read_dump
from pipelines.readers.plain_text import read_plain_text
from pipelines.readers.sources import find_files, format_of
from pipelines.readers.text_tables import is_table, read_csv, read_json_lines, read_table
from pipelines.readers.treebanks import read_conllu
from pipelines.readers.wikiextractor import read_doc_blocks
from pipelines.readers.wikitext import SAMPLE_LINES, is_wikitext, read_wikitext

_CONLLU_ROOT = re.compile(r"\d+\t(?:[^\t]*\t){5}0\troot\t", re.IGNORECASE)

logger = logging.getLogger(__name__)


def corpus_files(source: str) -> list[Path]:
    """The files that `read_documents` reads, in its order."""
    return find_files(source, FORMATS)


def read_documents(source: str) -> Iterator[Document]:
    """Streams the documents of a file, folder or glob, the empty ones included."""
    found = False
    files = corpus_files(source)
    for path in files:
        document = None
        for document in FORMATS[format_of(path)](path):
            found = True
            yield document
        if document is None and len(files) > 1:
            logger.warning("%s holds no documents", path)
    require(found, f"{source} holds no documents; add some text, or name another source")


def _read_text(path: Path) -> Iterator[Document]:
    """Several formats go by the same names, so the first lines decide."""
    # Files that were joined keep their byte order marks.
    lines = (line.lstrip("\ufeff") for line in read_lines(path, MAX_DOCUMENT_CHARACTERS))
    sample = list(islice(lines, SAMPLE_LINES))
    first = next(filter(None, map(str.strip, sample)), "")
    if first.startswith("<doc "):
        return read_doc_blocks(path, enumerate(chain(sample, lines), 1))
    if first.startswith('{"'):
        return read_json_lines(path)
    if is_wikitext(sample):
        return read_wikitext(path, enumerate(chain(sample, lines), 1))
    if any(map(_CONLLU_ROOT.match, sample)):
        return read_conllu(path)
    return read_csv(path) if is_table(sample) else read_plain_text(chain(sample, lines))


FORMATS: dict[str, Callable[[Path], Iterator[Document]]] = {
    **dict.fromkeys((".txt", ".tokens", ".raw", "wiki_NN"), _read_text),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
    **dict.fromkeys((".csv", ".tsv"), read_csv),
    **dict.fromkeys((".parquet", ".xlsx"), read_table),
    ".conllu": read_conllu,
    ".xml": read_dump,
}
