"""A trained skip-thought model: from ordinary text to a vector for each sentence."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import torch
from safetensors.torch import load_file

from modeling.errors import require
from modeling.files import save_json, save_tensors
from modeling.skip_thought.network import SkipThought
from modeling.vocabulary import Vocabulary
from pipelines.configuration import resolve
from pipelines.migrations import regime_of_writer
from pipelines.next.model import VOCABULARY, WEIGHTS
from pipelines.next.splits import part_to_evaluate
from pipelines.next.systems import Item
from pipelines.overlap import Seen
from pipelines.protocols import Row
from pipelines.questions import chunks, context_in, input_schema, join_keys, read_requests
from pipelines.readers.contexts import Context, read_contexts
from pipelines.results import DataSummary, Regime, Result
from pipelines.sentence_encoder import SentenceEncoder, stored_vocabulary, vocabulary_in
from pipelines.skip_thought.config import SkipThoughtConfig
from pipelines.skip_thought.scoring import DECODERS, nearest_sentences, perplexities
from pipelines.sources import locate

if TYPE_CHECKING:
    from mlflow.models import ModelSignature


@dataclass(frozen=True)
class SkipThoughtPredictor:
    task: ClassVar[str] = "skip-thought"
    regime: ClassVar[None] = None
    gives: ClassVar[str] = "vectors"
    most_tokens: ClassVar[int] = 0
    is_ready: ClassVar[bool] = True
    requirements: ClassVar[list[str]] = ["spacy"]
    example: ClassVar[Row] = {"context": ["Mia baked a cake.", "It was burnt."]}

    config: SkipThoughtConfig
    vocabulary: Vocabulary
    network: SkipThought
    learnt_from: Regime  # What it brings to a cloze model that uses it.
    seen: Seen

    @classmethod
    def load(
        cls, folder: Path, header: Mapping[str, Any], device: torch.device, use_cache: bool
    ) -> Self:
        config = resolve(SkipThoughtConfig, header["config"])
        vocabulary = vocabulary_in(json.loads((folder / VOCABULARY).read_bytes()))
        network = SkipThought(config.model, len(vocabulary))
        network.load_state_dict(load_file(folder / WEIGHTS))
        seen = Seen.load(folder)
        return cls(config, vocabulary, network.to(device), regime_of_writer(header, seen), seen)

    def save(self, folder: Path, self_contained: bool, bundle: bool = False) -> dict[str, Any]:
        save_json(folder / VOCABULARY, stored_vocabulary(self.vocabulary))
        save_tensors(folder / WEIGHTS, self.network.state_dict())
        self.seen.save(folder)
        return {"learnt_from": self.learnt_from}

    @cached_property
    def reader(self) -> SentenceEncoder:
        corpus, network = self.config.corpus, self.network.encoder
        return SentenceEncoder(corpus.language, corpus.max_tokens, self.vocabulary, network)

    def evaluate(
        self, source: str, split: str = "test", score_seen: bool = False, seen: Seen | None = None
    ) -> Result:
        config = self.config
        configs = config.corpus, config.split, config.scoring
        split, part, summary = part_to_evaluate(
            source, split, configs, seen or self.seen, score_seen
        )
        result = self.scores(summary, {split: part.items(config.scoring.limit, 1, None)})
        part.score_files(result, split, config.selection_metrics[0])
        return result

    def scores(self, summary: DataSummary, splits: Mapping[str, Sequence[Item]]) -> Result:
        result = Result(summary, chance=dict.fromkeys(DECODERS, len(self.vocabulary)))
        for split, items in splits.items():
            result.scores[split] = perplexities(self.network, self.vocabulary, items)
            result.outputs[split] = nearest_sentences(self.reader, items)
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
        """One text is split, and several are a sentence each."""
        if len(context.texts) > 1:
            return context
        sentences = self.reader.tokenizer.split(context.texts[0])
        return replace(context, texts=tuple(sentence.text for sentence in sentences))

    def _vectors(self, contexts: Iterable[Context]) -> Iterator[Row]:
        for chunk in chunks(map(self._split, contexts)):
            vectors = self.reader.encode([text for context in chunk for text in context.texts])
            parts = vectors.split([len(context.texts) for context in chunk])
            for context, part in zip(chunk, parts, strict=True):
                row = {"sentences": list(context.texts), "vectors": part.tolist()}
                yield join_keys(context) | row
