"""How a language model is got ready: found, and fine-tuned if its system learns."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from modeling.backbones import Backbone
from modeling.checkpoints import Checkpoints
from modeling.seq2seq.batches import Pairs
from modeling.seq2seq.causal import room_for_context
from modeling.seq2seq.causal_objective import CausalObjective
from modeling.training import Progress, train
from modeling.vocabulary import END, Vocabulary
from pipelines.next.config import NextConfig
from pipelines.next.encoding import Encoded, training_pairs
from pipelines.next.language_model import LanguageModel
from pipelines.next.model import NextModel
from pipelines.next.parts import Part
from pipelines.next.scoring import selection_scores
from pipelines.next.systems import TEXT, Item, Stage
from pipelines.parsing import Parser
from pipelines.results import evenly_spaced
from pipelines.tokenizer import Tokenizer

DEFAULT_BACKBONE = "HuggingFaceTB/SmolLM2-135M"
CHECKED_ITEMS = 200  # Validation items whose perplexity chooses the checkpoint.
STORED_SUBWORDS = 8000  # The cache holds the training text as these, which lose no word.
HOST = torch.device("cpu")


class LanguageLearner:
    def __init__(self, config: NextConfig, start: NextModel | None) -> None:
        if isinstance(start, LanguageModel):
            self.model = _copy(start, HOST)
        else:
            self.model = _loaded(
                Backbone.find(config.backbone.name or DEFAULT_BACKBONE, HOST), config
            )
        transformer, backbone = self.model.transformer, self.model.backbone
        # Both refuse now, before any work is done.
        room_for_context(transformer, config.decoding)
        if self.model.system.learns:
            transformer.prepare_for_training(config.backbone.frozen_layers, config.model.dropout)
            # Autocast would convert frozen weights anew at every token that is written.
            transformer.requires_grad_(True)
        self.config = replace(config, backbone=replace(config.backbone, name=backbone.exact_name))
        self.revisions = {"backbone": backbone.identity}

    @staticmethod
    def load(
        folder: Path, header: Mapping[str, Any], config: NextConfig, device: torch.device
    ) -> NextModel:
        return _loaded(Backbone.of_entry(header["backbone"], folder, device), config)

    def encode(self, part: Part, kind: str, parser: Parser) -> Encoded:
        subwords = STORED_SUBWORDS if self.model.system.learns else None
        return Encoded.of(part, kind, parser, None, subwords)

    def untrained(self, encoded: Mapping[str, Encoded]) -> NextModel:
        return self.model

    def prepare(
        self, part: Part, encoded: Mapping[str, Encoded], valid: list[Item]
    ) -> "PreparedLanguageModel":
        passages = None
        if self.model.system.learns:
            pairs = training_pairs(Stage(TEXT, TEXT), self.config.system.context, part, encoded)
            passages = Passages(pairs, encoded["text"].vocabulary)
        return PreparedLanguageModel(replace(self.model), passages, valid)

    def kept(
        self, encoded: Mapping[str, Encoded], device: torch.device, folder: Path
    ) -> Iterator[tuple[str, NextModel]]:
        return _kept(self.model, device, folder)


@dataclass(frozen=True)
class Passages:
    """Each training pair as its sentences, which are made text only when a batch takes them."""

    pairs: Pairs
    vocabulary: Vocabulary

    def sentences(self, tokenizer: Tokenizer, row: int) -> list[str]:
        sides = self.pairs.source, self.pairs.target
        numbers = np.concatenate(
            [side.tokens[side.starts[row] :][: side.lengths[row]] for side in sides]
        )
        closed = np.split(numbers, np.flatnonzero(numbers == END) + 1)[:-1]
        return [tokenizer.join(self.vocabulary.decode(one[:-1].tolist())) for one in closed]


@dataclass(frozen=True)
class PreparedLanguageModel:
    untrained: LanguageModel
    passages: Passages | None
    valid: list[Item]

    def fit(self, config: NextConfig, device: torch.device, folder: Path) -> Iterator[Progress]:
        if not self.passages:
            return
        model = _copy(self.untrained, device)
        model.transformer.prepare_for_training(config.backbone.frozen_layers, config.model.dropout)
        checked = [self.valid[row] for row in evenly_spaced(len(self.valid), CHECKED_ITEMS)]

        def valid_loss() -> float:
            scores, words = model.scores_of(checked)
            return float(-scores.sum() / words.sum())

        objective = CausalObjective(
            model.transformer,
            partial(self.passages.sentences, Tokenizer(config.corpus.language)),
            len(self.passages.pairs),
            config.training.batch_size,
            config.seed,
            valid_loss,
        )
        checkpoints = Checkpoints(folder / TEXT.kind)
        yield from train(model.transformer, objective, config.training, config.seed, checkpoints)

    def assess(self, config: NextConfig, device: torch.device, folder: Path) -> dict[str, float]:
        _, best = next(_kept(self.untrained, device, folder))
        return selection_scores(best, config, device, self.valid)


def _loaded(backbone: Backbone, config: NextConfig) -> LanguageModel:
    return LanguageModel(
        config.system.design,
        backbone=backbone,
        transformer=backbone.load(causal=True, layers=config.backbone.layers),
        language=config.corpus.language,
    )


def _copy(model: LanguageModel, device: torch.device) -> LanguageModel:
    """Several trainings may start from one."""
    return replace(model, transformer=deepcopy(model.transformer).to(device))


def _kept(
    untrained: LanguageModel, device: torch.device, folder: Path
) -> Iterator[tuple[str, LanguageModel]]:
    if not untrained.system.learns:
        yield "pretrained", replace(untrained, transformer=untrained.transformer.to(device))
        return
    checkpoints = Checkpoints(folder / TEXT.kind)
    for step in checkpoints.best_steps():
        model = _copy(untrained, device)
        model.transformer.load_state_dict(checkpoints.weights(step))
        yield f"step-{step}", model
