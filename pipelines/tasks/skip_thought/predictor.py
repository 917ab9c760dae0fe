"""A trained skip-thought model: from ordinary text to a vector for each sentence."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from modeling.errors import require
from pipelines.data.corpus.sequences import Item
from pipelines.data.corpus.splits import part_to_evaluate
from pipelines.data.overlap import SeenData
from pipelines.data.readers.contexts import Context, read_contexts
from pipelines.data.requests import chunks, context_in, input_schema, join_keys, read_requests
from pipelines.data.sources import locate
from pipelines.embedding.sentence_encoder import SentenceEncoder
from pipelines.protocols import Row, StoredModel
from pipelines.results import DataSummary, Regime, Result
from pipelines.tasks.skip_thought.config import SkipThoughtConfig
from pipelines.tasks.skip_thought.family import SkipThoughtModel
from pipelines.tasks.skip_thought.scoring import DECODERS, nearest_sentences, perplexities

if TYPE_CHECKING:
    from mlflow.models import ModelSignature


@dataclass(frozen=True)
class SkipThoughtPredictor:
    task: ClassVar[str] = "skip-thought"
    regime: ClassVar[None] = None
    output_field: ClassVar[str] = "vectors"
    max_decoded_tokens: ClassVar[int] = 0
    is_ready: ClassVar[bool] = True
    requirements: ClassVar[list[str]] = ["spacy"]
    example: ClassVar[Row] = {"context": ["Mia baked a cake.", "It was burnt."]}

    config: SkipThoughtConfig
    model: SkipThoughtModel
    training_regime: Regime  # What it brings to a cloze model that uses it.
    seen: SeenData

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

    def evaluate(
        self,
        source: str,
        split: str = "test",
        score_seen: bool = False,
        seen: SeenData | None = None,
    ) -> Result:
        config = self.config
        configs, seen = (config.corpus, config.split, config.scoring), seen or self.seen
        split, part, summary = part_to_evaluate(source, split, configs, seen, score_seen)
        result = self.scores(summary, {split: part.items(config.scoring.limit, 1, None)})
        part.score_files(result, split, config.selection_metrics[0])
        return result

    def scores(self, summary: DataSummary, splits: Mapping[str, Sequence[Item]]) -> Result:
        result = Result(summary, chance=dict.fromkeys(DECODERS, len(self.model.vocabulary)))
        for split, items in splits.items():
            result.scores[split] = perplexities(self.model.network, self.model.vocabulary, items)
            result.outputs[split] = nearest_sentences(self.sentence_encoder, items)
        result.samples = {split: rows for split, rows in result.outputs.items() if rows}
        return result

    def predict_file(self, source: str) -> Iterator[Row]:
        return self._vectors(read_contexts(locate(source, "test")))

    def predict(self, requests: Iterable[Mapping[str, Any]]) -> Iterator[Row]:
        return self._vectors(read_requests(requests, context_in))

    def for_request(self, params: Mapping[str, Any]) -> Self:
        require(not params, f"an encoder takes no parameters; leave out {', '.join(params)}")
        return self

    def signature(self) -> "ModelSignature":
        from mlflow.models import ModelSignature
        from mlflow.types import ColSpec, DataType, Schema
        from mlflow.types.schema import Array

        vectors = ColSpec(Array(Array(DataType.double)), "vectors")
        return ModelSignature(input_schema("context"), Schema([vectors]))

    def _split(self, context: Context) -> Context:
        """Split a context of one text into sentences. Several texts are a sentence each."""
        if len(context.texts) > 1:
            return context
        sentences = self.sentence_encoder.tokenizer.split(context.texts[0])
        return replace(context, texts=tuple(sentence.text for sentence in sentences))

    def _vectors(self, contexts: Iterable[Context]) -> Iterator[Row]:
        for chunk in chunks(map(self._split, contexts)):
            texts = [text for context in chunk for text in context.texts]
            vectors = self.sentence_encoder.encode(texts)
            parts = vectors.split([len(context.texts) for context in chunk])
            for context, part in zip(chunk, parts, strict=True):
                row = {"sentences": list(context.texts), "vectors": part.tolist()}
                yield join_keys(context) | row
