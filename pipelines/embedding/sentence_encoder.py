"""The encoder half of a thenwhat model, from the text of sentences to their vectors."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor

from modeling.encoders.recurrent import RecurrentEncoder
from modeling.files import save_json, save_tensors, weights_on_host
from modeling.text.batches import Spans
from modeling.text.subwords import vocabulary_of
from modeling.text.vocabulary import Vocabulary
from pipelines.data.corpus.sequences import TEXT, Sentence
from pipelines.data.documents import Document
from pipelines.data.tokenizer import Tokenizer
from pipelines.store.model_folder import WEIGHTS

SETTINGS_FILE = "reading.json"


@dataclass(frozen=True)
class SentenceEncoder:
    language: str
    max_tokens: int
    vocabulary: Vocabulary
    network: RecurrentEncoder

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> Self:
        stored = json.loads((folder / SETTINGS_FILE).read_bytes())
        network = RecurrentEncoder.with_weights(load_file(folder / WEIGHTS)).to(device)
        return cls(stored["language"], stored["max_tokens"], vocabulary_from_json(stored), network)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_json(folder / SETTINGS_FILE, self._settings)
        save_tensors(folder / WEIGHTS, self.network.state_dict())

    def digest(self) -> str:
        """Hash the settings, vocabulary and weights, which decide the vectors."""
        content = hashlib.sha256(json.dumps(self._settings, sort_keys=True).encode())
        for name, weight in sorted(weights_on_host(self.network).items()):
            content.update(name.encode())
            content.update(weight.numpy().tobytes())
        return content.hexdigest()

    @property
    def requirements(self) -> list[str]:
        return ["spacy"] if self.vocabulary.merges is None else ["spacy", "tokenizers"]

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.language)

    def encode(self, sentences: Sequence[str]) -> Tensor:
        """Return [sentences, width] on the CPU. Each text is taken as one sentence."""
        tokenized = self.tokenizer.sentences(Document(tuple(sentences), is_split=True))
        return self.encode_tokens([sentence.tokens for sentence in tokenized])

    def encode_tokens(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        vocabularies = {TEXT.kind: self.vocabulary}
        ids = (TEXT.encode([Sentence(row[: self.max_tokens])], vocabularies) for row in sentences)
        return self.network.vectors(Spans.of(ids))

    @property
    def _settings(self) -> dict[str, Any]:
        settings = {"language": self.language, "max_tokens": self.max_tokens}
        return settings | vocabulary_to_json(self.vocabulary)


def vocabulary_to_json(vocabulary: Vocabulary) -> dict[str, Any]:
    return {"words": vocabulary.words, "merges": vocabulary.merges}


def vocabulary_from_json(stored: dict[str, Any]) -> Vocabulary:
    return vocabulary_of(stored["words"], stored["merges"])
