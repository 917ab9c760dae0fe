"""One skip-thought training: from the user's corpus to the pairs that the loop trains on."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import torch

from modeling.errors import require
from modeling.files import weights_on_host
from pipelines.chores import Delegate
from pipelines.configuration import require_same
from pipelines.next.encoding import Encoded, training_pairs
from pipelines.next.splits import make_splits
from pipelines.next.systems import TEXT, Item
from pipelines.next.trainer import CHECKPOINT_ITEMS
from pipelines.overlap import Seen
from pipelines.parsing import ParserConfig, load_parser
from pipelines.results import Regime, Result
from pipelines.skip_thought.config import SkipThoughtConfig
from pipelines.skip_thought.fitting import PreparedSkipThought, kept_networks
from pipelines.skip_thought.predictor import SkipThoughtPredictor
from pipelines.skip_thought.scoring import NEIGHBOURS, pairs_of
from pipelines.sources import Sources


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
            require_same(config, start.config, ("corpus.", "model."), free)
        seen = start.seen if start else Seen()
        self.splits = make_splits(sources, config.corpus, config.split, config.scoring.limit, seen)
        self.summary = self.splits.summary

    def check_bundle(self) -> None:
        """The model needs no other."""

    def preprocess(self, delegate: Delegate | None = None) -> None:
        """Nothing here is slow enough to send to a cluster."""
        self.summary.counts["text_vocabulary"] = len(self._encoded.vocabulary.words)
        for split, items in self._items.items():
            self.summary.counts[f"{split}_documents"] = len({item.document for item in items})

    def prepare(self) -> PreparedSkipThought:
        vocabulary = self._encoded.vocabulary
        return PreparedSkipThought(
            len(vocabulary),
            training_pairs(NEIGHBOURS, 1, self.splits.train, {TEXT.kind: self._encoded}),
            pairs_of(
                self.splits.scored["valid"].sample(self._items["valid"], CHECKPOINT_ITEMS),
                vocabulary,
            ),
            weights_on_host(self.start.network) if self.start else None,
        )

    def kept(self, folder: Path) -> Iterator[tuple[str, SkipThoughtPredictor]]:
        vocabulary, seen = self._encoded.vocabulary, self.splits.seen
        regime = self.splits.train.corpus.regime
        if self.start:
            regime = Regime.joint(regime, self.start.learnt_from)
            seen = Seen.join([seen, self.start.seen])
        for name, network in kept_networks(self.config, len(vocabulary), self.device, folder):
            yield name, SkipThoughtPredictor(self.config, vocabulary, network, regime, seen)

    def score(self, predictor: SkipThoughtPredictor) -> Result:
        result = predictor.scores(self.summary, self._items)
        for split, part in self.splits.scored.items():
            part.score_files(result, split, self.config.selection_metrics[0])
        return result

    @cached_property
    def _encoded(self) -> Encoded:
        unused = load_parser(ParserConfig(), self.config.corpus.language, self.device)
        inherited = self.start.vocabulary if self.start else None
        return Encoded.of(self.splits.train, TEXT.kind, unused, inherited)

    @cached_property
    def _items(self) -> dict[str, list[Item]]:
        limit = self.config.scoring.limit
        return {split: part.items(limit, 1, None) for split, part in self.splits.scored.items()}
