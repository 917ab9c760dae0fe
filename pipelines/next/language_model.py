"""A pretrained causal language model in the place of the LSTMs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from modeling.backbones import Backbone, Transformer
from modeling.cloze.likelihood import ending_log_likelihoods
from modeling.metrics import bootstrap
from modeling.metrics.intervals import Estimate, measured_against
from modeling.seq2seq.causal import SentenceWriter
from modeling.seq2seq.decoding import DecodingConfig
from modeling.seq2seq.network import EncoderDecoder
from modeling.subwords import Subwords
from modeling.vocabulary import Vocabulary
from pipelines.next.likelihood import Likelihood
from pipelines.next.model import Guess, NextModel
from pipelines.next.systems import TEXT, Item, Sentence
from pipelines.results import evenly_spaced
from pipelines.tokenizer import Tokenizer

BACKBONE_FOLDER = "backbone"
PERPLEXITY_ITEMS = 1000  # Scoring an item takes nearly as long as writing its sentence.


@dataclass(frozen=True, kw_only=True)
class LanguageModel(NextModel):
    """It reads our tokens joined into text, and what it writes is split into them again."""

    backbone: Backbone
    transformer: Transformer
    language: str
    # For the scores, no word lies outside its vocabulary.
    vocabularies: Mapping[str, Vocabulary] = field(
        default_factory=lambda: {"text": Subwords([], [])}
    )
    networks: Mapping[str, EncoderDecoder] = field(default_factory=dict)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        entry = {"name": self.backbone.name, "revision": self.backbone.revision}
        if self.system.learns or self.backbone.needs_packing(self_contained, bundle):
            self.transformer.save(folder / BACKBONE_FOLDER)
            entry["folder"] = BACKBONE_FOLDER
        return {"backbone": entry}

    @property
    def requirements(self) -> list[str]:
        return ["tokenizers", "transformers"]

    def write(
        self,
        contexts: Sequence[Sequence[Sentence]],
        config: DecodingConfig,
        rng: np.random.Generator,
    ) -> list[list[Guess]]:
        prompts = [" ".join(self._texts(context)) for context in contexts]
        return [
            [Guess(self._first_sentence(text), score) for text, score in several]
            or [Guess(Sentence(), None)]
            for several in self._writer.write(prompts, config, rng)
        ]

    def log_likelihoods(
        self, contexts: Sequence[Sequence[Sentence]], endings: Sequence[Sequence[Sentence]]
    ) -> list[list[Likelihood]]:
        texts = ([self._texts(group) for group in side] for side in (contexts, endings))
        return ending_log_likelihoods(self.transformer, *texts)

    def perplexities(self, items: Sequence[Item]) -> dict[str, Estimate]:
        items = [items[row] for row in evenly_spaced(len(items), PERPLEXITY_ITEMS)]
        perplexity = bootstrap.perplexity(*self.scores_of(items), [one.document for one in items])
        # It is not charged for ending a sentence, so an LSTM's would be of another task.
        task = "without ends", [item.target.tokens for item in items]
        return {"perplexity": measured_against(task, perplexity)}

    def scores_of(self, items: Sequence[Item]) -> tuple[np.ndarray, np.ndarray]:
        """Each target's log-probability, and the words that share it."""
        found = self.log_likelihoods([i.context for i in items], [[i.target] for i in items])
        words = [TEXT.length(item.target, self.vocabularies) for item in items]
        return np.array([score for ((score, _),) in found]), np.array(words)

    def tokens_in(self, sentence: Sentence) -> int:
        text = self.transformer.word_separator + self._tokenizer.join(sentence.tokens)
        return len(self.transformer.tokens([text])[0])

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.language)

    @cached_property
    def _writer(self) -> SentenceWriter:
        split = self._tokenizer.split
        return SentenceWriter(self.transformer, lambda text: len(split(f"{text} A")) > 1)

    def _texts(self, sentences: Sequence[Sentence]) -> list[str]:
        return [one.text or self._tokenizer.join(one.tokens) for one in sentences]

    def _first_sentence(self, text: str) -> Sentence:
        """Where no space follows a full stop, as in Chinese, the search does not see the end."""
        return next((Sentence(one.tokens) for one in self._tokenizer.split(text)), Sentence())
