"""One Story Cloze training: from the user's files to the tensors that the loop trains on."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from modeling.checkpoints import Checkpoints
from modeling.cloze.examples import TrainingData
from modeling.cloze.negatives import mean_shift
from modeling.cloze.scorer import Scorer
from pipelines.chores import Delegate, embedding
from pipelines.cloze.config import ClozeConfig
from pipelines.cloze.fitting import PreparedCloze
from pipelines.cloze.keys import story_keys
from pipelines.cloze.predictor import ClozePredictor
from pipelines.cloze.splits import make_splits
from pipelines.cloze.table import SentenceTable, answers
from pipelines.configuration import require_same
from pipelines.embedding import Embedder
from pipelines.fingerprints import fingerprint
from pipelines.results import Regime, Result
from pipelines.sources import Sources


class ClozeTrainer:
    def __init__(
        self,
        config: ClozeConfig,
        sources: Sources,
        device: torch.device,
        start: ClozePredictor | None,
    ) -> None:
        self.device = device
        self.start = start
        self.embedder = (
            _inherit(start, config, device) if start else Embedder.find(config.encoder, device)
        )
        self.config = replace(config, encoder=self.embedder.exact_config)
        self.revisions = {"encoder": self.embedder.identity}
        self.splits = splits = make_splits(sources, config.stories, config.shift_items)
        self.summary = splits.summary

        self.regime = Regime.STORIES_ONLY
        if splits.shift_items or (start and start.regime == Regime.CLOZE_LABELLED):
            self.regime = Regime.CLOZE_LABELLED
        self.trained_on = set(story_keys([*splits.stories, *splits.shift_items]))
        self.chosen_on = set(story_keys(splits.scored["valid"].items))
        if start:
            self.trained_on |= start.trained_on
            self.chosen_on |= start.chosen_on
            for split, labelled in splits.scored.items():
                start.note_overlap(labelled.items, split, self.summary)

    def check_bundle(self) -> None:
        """The encoders have been found already."""

    def preprocess(self, delegate: Delegate | None = None) -> None:
        scored = [item for labelled in self.splits.scored.values() for item in labelled.items]
        sentences = SentenceTable(
            [*self.splits.stories, *self.splits.shift_items, *scored]
        ).sentences
        elsewhere = 0
        if delegate:
            elsewhere = sum(delegate(embedding(one, sentences)) for one in self.embedder.encoders)
        self.summary.counts["distinct_sentences"] = len(sentences)
        self.summary.counts["newly_embedded"] = elsewhere + self.embedder.store(sentences)

    def prepare(self) -> PreparedCloze:
        stories, for_shift = self.splits.stories, self.splits.shift_items
        valid = self.splits.scored["valid"].items
        table = SentenceTable([*stories, *for_shift, *valid])
        vectors = self.embedder.vectors(table.sentences)
        data = TrainingData(
            vectors,
            torch.tensor([fingerprint(sentence) for sentence in table.sentences]),
            table.examples(stories),
            table.examples(valid),
            answers(valid),
            mean_shift(vectors, table.examples(for_shift), answers(for_shift))
            if for_shift
            else None,
        )
        return PreparedCloze.of(data, self.start.scorer if self.start else None)

    def kept(self, folder: Path) -> Iterator[tuple[str, ClozePredictor]]:
        checkpoints, seen = Checkpoints(folder), (self.trained_on, self.chosen_on)
        for step in checkpoints.best_steps():
            scorer = Scorer.with_weights(self.config.model, checkpoints.weights(step))
            parts = self.config, self.regime, self.embedder, scorer.to(self.device)
            predictor = ClozePredictor(*parts, *seen)
            yield f"step-{step}", predictor.calibrated_on(self.splits.scored["valid"].items)

    def score(self, predictor: ClozePredictor) -> Result:
        result = Result(self.summary)
        for split, labelled in self.splits.scored.items():
            predictor.add_scores(result, split, labelled.items)
        return result


def _inherit(start: ClozePredictor, config: ClozeConfig, device: torch.device) -> Embedder:
    """The encoders of the model to start from, once it is known to fit. Only dropout may differ."""
    trained = start.config
    same_encoders = (
        config.encoder.names == trained.encoder.names
        or Embedder.find(config.encoder, device).identity == start.embedder.identity
    )
    fixed = ("model.",) if same_encoders else ("model.", "encoder.")
    require_same(config, trained, fixed, free=("model.dropout", "model.input_dropout"))
    return start.embedder
