"""One Story Cloze training: from the user's files to the tensors that the loop trains on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import torch

from modeling.checkpoints import Checkpoints, Position
from modeling.cloze.examples import TrainingData
from modeling.cloze.likelihood import LikelihoodScorer
from modeling.cloze.negatives import mean_shift
from modeling.cloze.texts import flat, texts_of
from modeling.errors import require
from pipelines.chores import Delegate
from pipelines.cloze.bases import Basis, OnBackbone, Vectors, Weights, basis_for
from pipelines.cloze.config import ClozeConfig
from pipelines.cloze.fitting import PreparedCloze, Untrained
from pipelines.cloze.keys import sketches_of
from pipelines.cloze.next_source import NextSource
from pipelines.cloze.pools.store import read_pools
from pipelines.cloze.pools.writers import Pool
from pipelines.cloze.predictor import ClozePredictor
from pipelines.cloze.splits import Splits, labelled_splits, make_splits, untrained_splits
from pipelines.cloze.table import SentenceTable, answers
from pipelines.configuration import require_same
from pipelines.fingerprints import fingerprint
from pipelines.overlap import NOTHING_SEEN, Seen
from pipelines.records import ClozeItem, Story
from pipelines.results import Regime, Result
from pipelines.sources import Sources

FREE = ("model.dropout", "model.input_dropout", "model.loss")  # With --init-from.


class ClozeTrainer:
    def __init__(
        self,
        config: ClozeConfig,
        sources: Sources,
        device: torch.device,
        start: ClozePredictor | None,
    ) -> None:
        self.start = start
        self.basis = (
            _inherit(start, config, device) if start else basis_for(config).find(config, device)
        )
        self.config, self.revisions = self.basis.exact(config), self.basis.revisions
        self.writer = _writer(config, device)
        if self.writer:
            negatives = replace(config.negatives, writer=self.writer.exact_name)
            self.config = replace(self.config, negatives=negatives)
            self.revisions["writer"] = self.writer.identity
        earlier = start.own_seen if start else Seen()
        if self.writer:
            earlier = Seen.join([earlier, Seen(self.writer.predictor.seen.trained_on)])
        self.splits = splits = splits_for(config, sources, Seen.join([earlier, self.basis.seen]))
        self.summary = splits.summary
        if unused := config.unused_settings:
            self.summary.notes.append(f"This model makes no use of {', '.join(unused)}.")

        self.learnt: list[Story | ClozeItem] = [*splits.stories, *splits.items, *splits.shift_items]
        self.regime = Regime.joint(
            self.basis.regime,
            *([Regime.STORIES_ONLY] if splits.stories else []),
            *([Regime.CLOZE_LABELLED] if splits.items or splits.shift_items else []),
            *([self.writer.predictor.learnt_from] if self.writer else []),
            *([start.regime] if start else []),
        )
        chosen_on = sketches_of(splits.scored["valid"].items)
        self.seen = Seen.join([earlier, Seen(splits.learnt, chosen_on)])

    def check_bundle(self) -> None:
        """Every pretrained part has been found already."""

    def preprocess(self, delegate: Delegate | None = None) -> None:
        scored = [item for labelled in self.splits.scored.values() for item in labelled.items]
        sentences = self._table(scored).sentences
        self.summary.counts["distinct_sentences"] = len(sentences)
        self.summary.counts["newly_embedded"] = self.basis.store(sentences, delegate)
        for kind, pool in self._pools.items():
            self.summary.counts[f"stories_without_{kind}_endings"] = sum(not some for some in pool)

    def prepare(self) -> PreparedCloze | Untrained:
        splits, valid = self.splits, self.splits.scored["valid"].items
        table = self._table(list(valid))
        read, has_vectors = self.basis.table(table.sentences), isinstance(self.basis, Vectors)
        if not self.config.model.traits.learns_by:
            scorer, items = self.basis.scorer(self.config, {}), table.examples(valid)
            if isinstance(scorer, LikelihoodScorer):
                return Untrained(scorer.terms(*texts_of(read, items)), items, answers(valid))
            return Untrained(scorer.score(read, items), items, answers(valid))
        for_shift = splits.shift_items
        data = TrainingData(
            read if has_vectors else torch.empty(0),
            torch.tensor([fingerprint(sentence) for sentence in table.sentences]),
            table.true_first(splits.items) if splits.items else table.examples(splits.stories),
            table.examples(valid),
            answers(valid),
            mean_shift(read, table.examples(for_shift), answers(for_shift)) if for_shift else None,
            {kind: table.candidates(pool) for kind, pool in self._pools.items()},
            () if has_vectors else read,
        )
        pretrained = self.basis.transformer.cpu() if isinstance(self.basis, OnBackbone) else None
        return PreparedCloze.of(data, self.start.scorer if self.start else None, pretrained)

    def kept(self, folder: Path) -> Iterator[tuple[str, ClozePredictor]]:
        if not self.config.model.traits.learns_by:
            yield "untrained", self._predictor({})
            return
        checkpoints = Checkpoints(folder)
        self.summary.notes += self._notes_on(checkpoints.position())
        for step in checkpoints.best_steps():
            yield f"step-{step}", self._predictor(checkpoints.weights(step))

    def score(self, predictor: ClozePredictor) -> Result:
        result = Result(self.summary)
        for split, labelled in self.splits.scored.items():
            predictor.add_scores(result, split, labelled.items)
        return result

    def _notes_on(self, position: Position) -> Iterator[str]:
        if not position.best[0][1]:
            yield "Training gained nothing on validation, so the model keeps its first weights."
        if position.step == self.config.training.steps and not position.epoch:
            unit, is_limited = (
                "items" if self.splits.items else "stories",
                self.config.stories.limit,
            )
            yield (
                f"Training ended at its budget, after {position.examples:,} {unit}. Give it more "
                f"with --training.steps {4 * position.step}, or all with --training.epochs 1"
                + (" --stories.limit null." if is_limited and self.splits.stories else ".")
            )

    def _predictor(self, weights: Weights) -> ClozePredictor:
        parts = self.config, self.regime, self.basis, self.basis.scorer(self.config, weights)
        predictor = ClozePredictor(*parts, self.seen)
        return predictor.calibrated_on(self.splits.scored["valid"])

    def _table(self, scored: list[ClozeItem]) -> SentenceTable:
        return SentenceTable([*self.learnt, *scored], flat(flat(list(self._pools.values()))))

    @cached_property
    def _pools(self) -> dict[str, Pool]:
        return read_pools(self.splits.stories, self.config.pool_sizes, self.writer)


def splits_for(config: ClozeConfig, sources: Sources, seen: Seen = NOTHING_SEEN) -> Splits:
    if config.items.train:
        return labelled_splits(sources, config.items, seen)
    if config.samples_endings:
        return make_splits(
            sources, config.stories, config.shift_items, config.items.valid_limit, seen
        )
    return untrained_splits(sources, config.stories, config.items.valid_limit, seen)


def _writer(config: ClozeConfig, device: torch.device) -> NextSource | None:
    if "lm" not in config.pool_sizes:
        return None
    writer = NextSource.find(str(config.negatives.writer), device)
    require(writer.predictor.gives == "text", f"{writer.name} writes events, and so no endings")
    writer.predictor.check_has_likelihood()
    return writer


def _inherit(start: ClozePredictor, config: ClozeConfig, device: torch.device) -> Basis:
    """What the model to start from stands on, once that model is known to fit."""
    trained = start.config
    require(
        trained.model.traits.learns_by == "gradient",
        f"that {trained.model.kind} model did not learn step by step, so --init-from cannot take "
        "it; train from a --preset",
    )
    fixed = ("model.", "encoder.int8", "backbone.layers", "backbone.frozen_layers")
    require_same(config, trained, fixed, FREE)
    names = [(one.encoder.names, one.backbone.name) for one in (config, trained)]
    if names[0] != names[1] and start.basis.find(config, device).revisions != start.basis.revisions:
        require_same(config, trained, ("encoder.", "backbone."), FREE)
    return start.basis
