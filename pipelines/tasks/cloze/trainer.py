"""One Story Cloze training: from the user's files to the tensors that the loop trains on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from modeling.cloze.calibration import fit_temperature
from modeling.cloze.examples import ClozeTensors
from modeling.cloze.likelihood import LikelihoodScorer
from modeling.cloze.negatives import mean_shift
from modeling.cloze.text_scorer import concatenate, texts_of
from modeling.errors import require
from modeling.files import weights_on_host
from modeling.training.checkpoints import Checkpoints, TrainState
from pipelines.configuration import require_same
from pipelines.data.fingerprints import fingerprint
from pipelines.data.overlap import NOTHING_SEEN, SeenData
from pipelines.data.readers.sentencizer import OLD_OPTIONS
from pipelines.data.records import ClozeItem
from pipelines.data.sources import Sources
from pipelines.protocols import Trainer
from pipelines.results import Regime, Result
from pipelines.shards import Executor
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.base import (
    ClozeFamily,
    ClozeTrainingData,
    PrecomputedScores,
    Weights,
)
from pipelines.tasks.cloze.families.registry import family_for
from pipelines.tasks.cloze.keys import sketches_of
from pipelines.tasks.cloze.next_sentence_model import NextSentenceModel
from pipelines.tasks.cloze.pools.generator import Pool
from pipelines.tasks.cloze.pools.store import read_pools
from pipelines.tasks.cloze.predictor import ClozePredictor
from pipelines.tasks.cloze.splits import Splits, labelled_splits, make_splits, untrained_splits
from pipelines.tasks.cloze.steps import EVERY_STEP, Steps, at_every_step
from pipelines.tasks.cloze.table import SentenceTable, answers

FREE = ("model.dropout", "model.input_dropout", "model.loss")  # May differ from --init-from's.


class ClozeTrainer(Trainer[ClozeConfig, ClozePredictor]):
    regime: Regime

    def __init__(
        self,
        config: ClozeConfig,
        sources: Sources,
        device: torch.device,
        start: ClozePredictor | None,
    ) -> None:
        self.start = start
        find = partial(_inherit_family, start) if start else family_for(config).find
        self.family = find(config, device)
        self.config, self.revisions = self.family.pin(config), self.family.revisions
        self.writer = _find_writer(config, device)
        inherited = start.own_seen if start else SeenData()
        if self.writer:
            negatives = replace(config.negatives, writer=self.writer.pinned_name)
            self.config = replace(self.config, negatives=negatives)
            self.revisions["writer"] = self.writer.identity
            inherited = SeenData.join([inherited, SeenData(self.writer.predictor.seen.trained_on)])
        splits = splits_for(config, sources, SeenData.join([inherited, self.family.seen]))
        self.steps = Steps.of(splits.stories, config.stories.every_step)
        if config.stories.every_step:
            splits = _by_step(splits, self.steps, config.items.valid_limit)
        self.splits, self.summary = splits, splits.summary
        self.regime = Regime.joint(
            self.family.regime,
            *([Regime.STORIES_ONLY] if splits.stories else []),
            *([Regime.CLOZE_LABELLED] if splits.items or splits.shift_items else []),
            *([self.writer.predictor.training_regime] if self.writer else []),
            *([start.regime] if start else []),
        )
        chosen_on = sketches_of(splits.scored["valid"].items)
        self.seen = SeenData.join([inherited, SeenData(splits.trained_on, chosen_on)])

    def preprocess(self, executor: Executor | None = None) -> None:
        scored = [item for labelled in self.splits.scored.values() for item in labelled.items]
        sentences = self._table(scored).sentences
        self.summary.counts["distinct_sentences"] = len(sentences)
        self.summary.counts["newly_embedded"] = self.family.fill_cache(sentences, executor)
        for kind, pool in self._pools.items():
            self.summary.counts[f"stories_without_{kind}_endings"] = pool.count([])

    def prepare(self) -> ClozeTrainingData | PrecomputedScores:
        splits, valid = self.splits, self.splits.scored["valid"].items
        table = self._table(list(valid))
        inputs = self.family.training_table(table.sentences)
        if not self.config.model.traits.solver:
            scorer, items = self.family.scorer(self.config, {}), table.examples(valid)
            if isinstance(scorer, LikelihoodScorer):
                values = scorer.terms(*texts_of(inputs, items))
            else:
                values = scorer.score(inputs, items)
            return PrecomputedScores(values, items, answers(valid))
        shift, has_vectors = splits.shift_items, isinstance(inputs, torch.Tensor)
        examples, owners = self.steps.examples, self.steps.owners
        data = ClozeTensors(
            torch.empty(0),
            torch.tensor([fingerprint(sentence) for sentence in table.sentences]),
            table.true_first(splits.items) if splits.items else table.examples(examples),
            table.examples(valid),
            answers(valid),
            mean_shift(inputs, table.examples(shift), answers(shift)) if shift else None,
            {kind: table.pool_indices(pool) for kind, pool in self._pools.items()},
            () if has_vectors else inputs,
            torch.tensor(owners) if self.config.stories.every_step and owners else None,
        )
        vectors = inputs.numpy() if has_vectors else np.empty(0, np.float32)
        weights = weights_on_host(self.start.scorer) if self.start else None
        backbone = self.family.backbone_to_train()
        return ClozeTrainingData(type(self.family), vectors, data, weights, backbone)

    def kept_checkpoints(self, folder: Path) -> Iterator[tuple[str, ClozePredictor]]:
        if not self.config.model.traits.solver:
            yield "untrained", self._predictor({})
            return
        checkpoints = Checkpoints(folder)
        self.summary.notes += self._training_notes(checkpoints.train_state())
        for step in checkpoints.best_steps():
            yield f"step-{step}", self._predictor(checkpoints.weights(step))

    def score(self, predictor: ClozePredictor) -> Result:
        result = Result(self.summary)
        for split, labelled in self.splits.scored.items():
            predictor.score_split(result, split, labelled.items)
        return result

    def _training_notes(self, state: TrainState) -> Iterator[str]:
        if not state.best[0][1]:
            yield "Training gained nothing on validation, so the model keeps its first weights."
        if state.step == self.config.training.steps and not state.epoch:
            unit = "steps of stories" if self.config.stories.every_step else "stories"
            unit = "items" if self.splits.items else unit
            is_limited = self.config.stories.limit and self.splits.stories
            yield (
                f"Training ended at its budget, after {state.examples:,} {unit}. Give it more "
                f"with --training.steps {4 * state.step}, or all with --training.epochs 1"
                + (" --stories.limit null." if is_limited else ".")
            )

    def _predictor(self, weights: Weights) -> ClozePredictor:
        """Return the model with these weights, calibrated on the validation items."""
        config, valid = self.family.as_scored(self.config), self.splits.scored["valid"]
        scorer = self.family.scorer(config, weights)
        predictor = ClozePredictor(config, self.regime, self.family, scorer, self.seen)
        items = list(dict.fromkeys(valid.items))  # A repeat is no more evidence.
        temperature = fit_temperature(predictor.logits(items), answers(items), valid.sampled)
        return replace(predictor, temperature=temperature)

    def _table(self, scored: list[ClozeItem]) -> SentenceTable:
        splits, negatives = self.splits, concatenate(concatenate(list(self._pools.values())))
        items = [*splits.items, *splits.shift_items, *scored]
        return SentenceTable([*self.steps.examples, *items], negatives)

    @cached_property
    def _pools(self) -> dict[str, Pool]:
        return read_pools(self.steps, self.config.pool_sizes, self.writer)


def splits_for(config: ClozeConfig, sources: Sources, seen: SeenData = NOTHING_SEEN) -> Splits:
    options = OLD_OPTIONS if sources.has_old_text else config.read_options
    if config.items.train and config.model.traits.solver:
        return labelled_splits(sources, config.items, seen, options)
    if config.samples_endings:
        return make_splits(
            sources,
            config.stories,
            config.shift_items,
            config.items.valid_limit,
            seen,
            options,
        )
    return untrained_splits(sources, config.stories, config.items.valid_limit, seen, options)


def _by_step(splits: Splits, steps: Steps, valid_limit: int | None) -> Splits:
    """Count the training data in steps, and score held-out stories at each of theirs."""
    summary, limits = splits.summary, {"valid": valid_limit}
    if steps.stories:
        summary.counts["train_stories"] = len(steps.stories)
        train = summary.datasets["train"]
        summary.datasets["train"] = replace(train, items=len(steps.examples), label=EVERY_STEP)
    scored = {
        split: at_every_step(labelled, split, summary, limits.get(split))
        for split, labelled in splits.scored.items()
    }
    return replace(splits, scored=scored)


def _find_writer(config: ClozeConfig, device: torch.device) -> NextSentenceModel | None:
    if "lm" not in config.pool_sizes:
        return None
    writer = NextSentenceModel.find(str(config.negatives.writer), device)
    writes_text = writer.predictor.output_field == "text"
    require(writes_text, f"{writer.name} writes events, and so no endings")
    writer.predictor.check_has_likelihood()
    return writer


def _inherit_family(
    start: ClozePredictor, config: ClozeConfig, device: torch.device
) -> ClozeFamily:
    """Return the family of the --init-from model, once the configuration is known to fit it."""
    trained = start.config
    require(
        trained.model.traits.solver == "gradient",
        f"that {trained.model.kind} model did not learn step by step, so --init-from cannot take "
        "it; train from a --preset",
    )
    fixed = ("model.", "encoder.int8", "backbone.layers", "backbone.frozen_layers")
    inherited = ["encoder.int8"] if config.encoder.int8 == "auto" else []
    require_same(config, trained, fixed, (*FREE, *inherited, *config.unused_keys()))
    new, old = ((each.encoder.names, each.backbone.name) for each in (config, trained))
    if new != old and start.family.find(config, device).revisions != start.family.revisions:
        require_same(config, trained, ("encoder.", "backbone."), FREE)
    return start.family
