"""One skip-thought training: from the user's corpus to the pairs that the loop trains on."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import torch

from modeling.errors import require
from modeling.files import weights_on_host
from modeling.training.checkpoints import Checkpoints
from pipelines.configuration import require_same
from pipelines.data.corpus.encoding import EncodedCorpus, training_pairs
from pipelines.data.corpus.sequences import TEXT, Item
from pipelines.data.corpus.splits import CHECKPOINT_ITEMS, make_splits
from pipelines.data.overlap import SeenData
from pipelines.data.sources import Sources
from pipelines.results import Regime, Result
from pipelines.shards import Executor
from pipelines.tasks.skip_thought.config import SkipThoughtConfig
from pipelines.tasks.skip_thought.family import SkipThoughtModel, SkipThoughtTrainingData
from pipelines.tasks.skip_thought.predictor import SkipThoughtPredictor
from pipelines.tasks.skip_thought.scoring import STAGE, pairs_of


class SkipThoughtTrainer:
    regime = None

    def __init__(
        self,
        config: SkipThoughtConfig,
        sources: Sources,
        device: torch.device,
        start: SkipThoughtPredictor | None,
    ) -> None:
        self.config, self.device, self.start = config, device, start
        self.revisions: dict[str, str] = {}
        require(not config.scoring.split, "scoring.split is for `evaluate`; leave it out")
        if start:
            free = "model.dropout", "corpus.limit", "corpus.max_tokens", "corpus.documents"
            require_same(
                config, start.config, ("corpus.", "model."), (*free, *config.unused_keys())
            )
        seen = start.seen if start else SeenData()
        self.splits = make_splits(sources, config.corpus, config.split, config.scoring.limit, seen)
        self.summary = self.splits.summary

    def check_bundle(self) -> None:
        """The model needs no other."""

    def preprocess(self, executor: Executor | None = None) -> None:
        """Nothing here is slow enough to send to a cluster."""
        self.summary.counts["text_vocabulary"] = len(self._encoded.vocabulary.words)
        for split, items in self._items.items():
            self.summary.counts[f"{split}_documents"] = len({item.document for item in items})

    def prepare(self) -> SkipThoughtTrainingData:
        vocabulary = self._encoded.vocabulary
        valid = self.splits.scored["valid"].sample(self._items["valid"], CHECKPOINT_ITEMS)
        return SkipThoughtTrainingData(
            vocabulary,
            training_pairs(STAGE, 1, self.splits.train, {TEXT.kind: self._encoded}),
            pairs_of(valid, vocabulary),
            weights_on_host(self.start.model.network) if self.start else None,
        )

    def kept_checkpoints(self, folder: Path) -> Iterator[tuple[str, SkipThoughtPredictor]]:
        vocabulary, seen = self._encoded.vocabulary, self.splits.seen
        regime = self.splits.train.corpus.regime
        if self.start:
            regime = Regime.joint(regime, self.start.training_regime)
            seen = SeenData.join([seen, self.start.seen])
        checkpoints = Checkpoints(folder)
        for step in checkpoints.best_steps():
            weights = checkpoints.weights(step)
            model = SkipThoughtModel.with_weights(self.config, vocabulary, weights, self.device)
            yield f"step-{step}", SkipThoughtPredictor(self.config, model, regime, seen)

    def score(self, predictor: SkipThoughtPredictor) -> Result:
        result = predictor.scores(self.summary, self._items)
        for split, part in self.splits.scored.items():
            part.score_files(result, split, self.config.selection_metrics[0])
        return result

    @cached_property
    def _encoded(self) -> EncodedCorpus:
        inherited = self.start.model.vocabulary if self.start else None
        return EncodedCorpus.of(self.splits.train, TEXT.kind, None, inherited)

    @cached_property
    def _items(self) -> dict[str, list[Item]]:
        limit = self.config.scoring.limit
        return {split: part.items(limit, 1, None) for split, part in self.splits.scored.items()}
