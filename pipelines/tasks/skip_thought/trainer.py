"""One skip-thought training: from the user's corpus to the pairs that the loop trains on."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import torch

from modeling.files import weights_on_host
from modeling.training.checkpoints import Checkpoints
from pipelines.configuration import require_same
from pipelines.data.corpus.encoding import EncodedCorpus, training_pairs
from pipelines.data.corpus.sequences import TEXT
from pipelines.data.sources import Sources
from pipelines.shards import Executor
from pipelines.tasks.corpus_task import CorpusTrainer
from pipelines.tasks.skip_thought.config import SkipThoughtConfig
from pipelines.tasks.skip_thought.family import SkipThoughtModel, SkipThoughtTrainingData
from pipelines.tasks.skip_thought.predictor import SkipThoughtPredictor
from pipelines.tasks.skip_thought.scoring import STAGE, pairs_of


class SkipThoughtTrainer(CorpusTrainer[SkipThoughtConfig, SkipThoughtPredictor]):
    def __init__(
        self,
        config: SkipThoughtConfig,
        sources: Sources,
        device: torch.device,
        start: SkipThoughtPredictor | None,
    ) -> None:
        if start:
            free = "model.dropout", "corpus.limit", "corpus.max_tokens", "corpus.documents"
            require_same(
                config, start.config, ("corpus.", "model."), (*free, *config.unused_keys())
            )
        super().__init__(config, sources, device, start)

    def preprocess(self, executor: Executor | None = None) -> None:
        """Nothing here is slow enough to send to a cluster."""
        self.summary.counts["text_vocabulary"] = len(self._encoded.vocabulary.words)
        self._count_documents()

    def prepare(self) -> SkipThoughtTrainingData:
        vocabulary = self._encoded.vocabulary
        return SkipThoughtTrainingData(
            vocabulary,
            training_pairs(STAGE, 1, self.splits.train, {TEXT.kind: self._encoded}),
            pairs_of(self._checkpoint_items(), vocabulary),
            weights_on_host(self.start.model.network) if self.start else None,
        )

    def kept_checkpoints(self, folder: Path) -> Iterator[tuple[str, SkipThoughtPredictor]]:
        seen, regime = self._provenance()
        vocabulary, checkpoints = self._encoded.vocabulary, Checkpoints(folder)
        for step in checkpoints.best_steps():
            weights = checkpoints.weights(step)
            model = SkipThoughtModel.with_weights(self.config, vocabulary, weights, self.device)
            yield f"step-{step}", SkipThoughtPredictor(self.config, model, regime, seen)

    @cached_property
    def _encoded(self) -> EncodedCorpus:
        inherited = self.start.model.vocabulary if self.start else None
        return EncodedCorpus.of(self.splits.train, TEXT.kind, None, inherited)
