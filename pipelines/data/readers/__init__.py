"""Readers of stories, cloze items and documents, in the formats that docs/data.md lists."""

from pipelines.data.readers.corpora import corpus_files, read_documents
from pipelines.data.readers.options import ColumnsConfig, ReadOptions
from pipelines.data.readers.sentences import split_sentences
from pipelines.data.readers.stories import read_records

__all__ = [
    "ColumnsConfig",
    "ReadOptions",
    "corpus_files",
    "read_documents",
    "read_records",
    "split_sentences",
]
