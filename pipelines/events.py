"""The events of any text, a sentence at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from modeling.devices import choose_device
from pipelines.configuration import resolve
from pipelines.data.answers import with_columns
from pipelines.data.documents import Document, Tree
from pipelines.data.parsing import ParserConfig, extract_events, load_parser
from pipelines.data.readers import read_documents
from pipelines.data.readers.options import BadRow, ColumnsConfig, ReadOptions, TextConfig
from pipelines.data.readers.plain_text import paragraphs
from pipelines.data.records import Cells
from pipelines.data.sources import locate
from pipelines.data.tokenizer import TokenizedSentence, Tokenizer, fold_tree
from pipelines.protocols import Row

CHUNK_SENTENCES = 1024


@dataclass(frozen=True)
class EventsConfig:
    corpus: TextConfig = field(default_factory=TextConfig)
    columns: ColumnsConfig = field(default_factory=ColumnsConfig)
    parser: ParserConfig = field(default_factory=ParserConfig)


def find_events(
    source: str | None,
    text: str,
    overrides: Mapping[str, Any],
    device: str,
    bad_rows: list[BadRow] | None = None,
) -> Iterator[Row]:
    """Yield the events of each sentence of `source`, or else of `text`. Given trees are kept."""
    config = resolve(EventsConfig, overrides)
    language = config.corpus.language
    parser = load_parser(config.parser, language, choose_device(device))
    options = ReadOptions(config.columns, language, keep_columns=True, bad_rows=bad_rows)
    documents = (
        read_documents(locate(source, "train"), "file", options)
        if source
        else [Document(paragraphs(text))]
    )
    sentences = _sentences(
        documents, Tokenizer(language), bool(source and not Path(source).is_file())
    )
    while chunk := list(islice(sentences, CHUNK_SENTENCES)):
        unparsed = [sentence.tokens for *_, sentence, tree in chunk if tree is None]
        parsed = iter(parser.parse(unparsed))
        for keys, columns, sentence, tree in chunk:
            events = extract_events(next(parsed) if tree is None else fold_tree(tree))
            row = {"text": sentence.text, "events": [event.as_json() for event in events]}
            yield with_columns(columns, keys | row) if source else row


def _sentences(
    documents: Iterable[Document], tokenizer: Tokenizer, several_files: bool
) -> Iterator[tuple[Row, Cells | None, TokenizedSentence, Tree | None]]:
    """Yield each sentence with its tree, if given, and its document's keys and columns."""
    for number, document in enumerate(documents, 1):
        keys: Row = {"document": number}
        if several_files:
            keys["file"] = str(document.file)
        if document.row:
            keys["row"] = document.row
        sentences = tokenizer.sentences(document)
        for sentence, tree in zip(
            sentences, document.trees or [None] * len(sentences), strict=True
        ):
            yield keys, document.columns, sentence, tree
