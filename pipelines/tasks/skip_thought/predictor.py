"""A trained skip-thought model: from ordinary text to a vector for each sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pipelines.data.answers import answer_to
from pipelines.data.corpus.sequences import Item
from pipelines.data.overlap import SeenData
from pipelines.data.readers.contexts import Context
from pipelines.data.requests import chunks
from pipelines.embedding.sentence_encoder import SentenceEncoder
from pipelines.protocols import Row, StoredModel
from pipelines.results import Regime, Result
from pipelines.tasks.corpus_task import CorpusPredictor
from pipelines.tasks.skip_thought.config import SkipThoughtConfig
from pipelines.tasks.skip_thought.family import SkipThoughtModel
from pipelines.tasks.skip_thought.scoring import DECODERS, nearest_sentences, perplexities

if TYPE_CHECKING:
    from mlflow.models import ModelSignature


@dataclass(frozen=True)
class SkipThoughtPredictor(CorpusPredictor):
    task: ClassVar[str] = "skip-thought"
    output_field: ClassVar[str] = "vectors"
    requirements: ClassVar[list[str]] = ["spacy"]
    example: ClassVar[Row] = {"context": ["Mia baked a cake.", "It was burnt."]}

    config: SkipThoughtConfig
    model: SkipThoughtModel
    training_regime: Regime
    own_seen: SeenData

    @classmethod
    def load(cls, config: SkipThoughtConfig, stored: StoredModel) -> Self:
        model, regime = SkipThoughtModel.load(config, stored), Regime(stored.header["learnt_from"])
        return cls(config, model, regime, SeenData.load(stored.folder))

    def save(self, folder: Path, self_contained: bool, bundle: bool = False) -> dict[str, Any]:
        self.seen.save(folder)
        header = self.model.save(folder, self_contained, bundle)
        return header | {"learnt_from": self.training_regime}

    @cached_property
    def sentence_encoder(self) -> SentenceEncoder:
        corpus, network = self.config.corpus, self.model.network.encoder
        return SentenceEncoder(corpus.language, corpus.max_tokens, self.model.vocabulary, network)

    def score_split(self, result: Result, split: str, items: Sequence[Item]) -> None:
        result.chance = dict.fromkeys(DECODERS, len(self.model.vocabulary))
        result.scores[split] = perplexities(self.model.network, self.model.vocabulary, items)
        result.outputs[split] = nearest_sentences(self.sentence_encoder, items)
        if result.outputs[split]:
            result.samples[split] = result.outputs[split]

    def signature(self) -> "ModelSignature":
        from mlflow.models import ModelSignature
        from mlflow.types import ColSpec, DataType, Schema
        from mlflow.types.schema import Array

        vectors = ColSpec(Array(Array(DataType.double)), "vectors")
        return ModelSignature(outputs=Schema([vectors]))

    def _split(self, context: Context) -> Context:
        """Split a context of one text into sentences. Several texts are a sentence each."""
        if len(context.texts) > 1:
            return context
        sentences = self.sentence_encoder.tokenizer.split(context.texts[0])
        return replace(context, texts=tuple(sentence.text for sentence in sentences))

    def _answers(self, contexts: Iterator[Context]) -> Iterator[Row]:
        for chunk in chunks(map(self._split, contexts)):
            texts = [text for context in chunk for text in context.texts]
            vectors = self.sentence_encoder.encode(texts)
            parts = vectors.split([len(context.texts) for context in chunk])
            for context, part in zip(chunk, parts, strict=True):
                row = {"sentences": list(context.texts), "vectors": part.tolist()}
                yield answer_to(context, row)
