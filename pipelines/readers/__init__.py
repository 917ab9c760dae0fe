"""Users' files -> stories and cloze items. `docs/data.md` describes what is accepted."""

from pipelines.readers.sentences import split_sentences
from pipelines.readers.stories import read_records

__all__ = ["read_records", "split_sentences"]
