"""Users' files -> stories and cloze items (`docs/data.md`), or documents (`docs/corpora.md`)."""

from pipelines.data.readers.corpora import corpus_files, read_documents
from pipelines.data.readers.sentences import split_sentences
from pipelines.data.readers.stories import read_records

__all__ = ["corpus_files", "read_documents", "read_records", "split_sentences"]
