"""Training objectives of cloze scorers: batches, a loss and a validation score."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from modeling.cloze.examples import PADDING, ClozeTensors, Examples
from modeling.cloze.negatives import NegativeSampler, NegativesConfig
from modeling.cloze.text_scorer import TextScorer
from modeling.cloze.ties import item_credit, log_loss, tie_equal_endings
from modeling.cloze.true_steps import TrueSteps
from modeling.cloze.vector_scorer import VectorScorer
from modeling.seeds import seeded_rng
from modeling.training.loop import Validation

AnyScorer = VectorScorer | TextScorer


@dataclass(frozen=True)
class SharedBatch(Examples):
    shared: Tensor  # [S], wrong endings for every story of the batch


class ClozeObjective:
    """Objective of a scorer of vectors."""

    def __init__(
        self,
        scorer: AnyScorer,
        data: ClozeTensors,
        negatives: NegativesConfig,
        batch_size: int,
        seed: int,
        loss: str = "binary",
    ) -> None:
        self.scorer = scorer
        self.device = next(scorer.parameters()).device
        self.data = replace(data, vectors=data.vectors.to(self.device))
        self.batch_size = batch_size
        self.seed = seed
        self.criterion = LOSSES[loss]
        self.sampler = NegativeSampler(self.data, negatives, seed)
        self.shared = 0 if data.labelled else negatives.shared
        self.fingerprints = data.fingerprints.to(self.device)
        shares_steps = self.shared and data.owners is not None
        self.true_steps = TrueSteps(data.stories, self.fingerprints) if shares_steps else None
        self.offsets = None if data.shift is None else self.sampler.offsets().to(self.device)

    def batches(self, epoch: int) -> list[Examples]:
        batches = self._shuffled(epoch).batches(self.batch_size, self.device)
        if not self.shared:
            return batches
        # Windows on one shuffled list, so that no batch meets an ending twice.
        true = seeded_rng(self.seed, "shared", epoch).permutation(self.sampler.true)
        count, twice = min(self.shared, len(true)), torch.from_numpy(true).to(self.device).repeat(2)
        return [
            SharedBatch(batch.context, batch.endings, twice[i * count % len(true) :][:count])
            for i, batch in enumerate(batches)
        ]

    def loss(self, batch: Examples) -> Tensor:
        vectors = self.data.vectors
        *story, endings = batch.inputs(vectors)
        logits = self.scorer(*story, endings if self.offsets is None else endings + self.offsets)
        present = batch.endings != PADDING
        if isinstance(batch, SharedBatch):
            # The true ending again, since this pass has another draw of dropout.
            rows = torch.cat([batch.endings[:, 0], batch.shared])
            own, others = self.scorer(*story, vectors[rows][None]).tensor_split([len(batch)], 1)
            differ = self.fingerprints[batch.shared] != self.fingerprints[batch.endings[:, :1]]
            if self.true_steps:
                differ &= ~self.true_steps.contains(batch.context, batch.shared[None])
            ranked = self.criterion(
                torch.cat([own.diagonal()[:, None], others], 1),
                torch.cat([present[:, :1], differ], 1),
            )
            return ranked + self.criterion(logits, present)
        return self.criterion(logits, present)

    def validate(self) -> Validation:
        return validate(self.scorer, self.data)

    def _shuffled(self, epoch: int) -> Examples:
        stories = self.sampler.for_epoch(epoch)
        order = seeded_rng(self.seed, "order", epoch).permutation(len(stories))
        return stories[torch.from_numpy(order)]


class TextObjective(ClozeObjective):
    """Objective of a scorer of text. Its batches stay on the CPU, where the sentences are."""

    scorer: TextScorer

    def batches(self, epoch: int) -> list[Examples]:
        return self._shuffled(epoch).batches(self.batch_size, torch.device("cpu"))

    def loss(self, batch: Examples) -> Tensor:
        present = (batch.endings != PADDING).to(self.device, non_blocking=True)
        return self.criterion(self.scorer.logits(self.data.table, batch), present)


def _binary_loss(logits: Tensor, present: Tensor) -> Tensor:
    labels = torch.zeros_like(logits)
    labels[:, 0] = 1
    finite = logits.masked_fill(~present, 0)
    losses = functional.binary_cross_entropy_with_logits(finite, labels, reduction="none")
    return (losses * present).sum() / present.sum()


def _softmax_loss(logits: Tensor, present: Tensor) -> Tensor:
    return -logits.float().masked_fill(~present, -torch.inf).log_softmax(1)[:, 0].mean()


def _sigmoid_loss(logits: Tensor, present: Tensor) -> Tensor:
    """Sum a bounded pairwise loss, so that a sampled ending which happens to fit harms little."""
    wrong = logits[:, 1:].float().masked_fill(~present[:, 1:], -torch.inf)
    return (wrong - logits[:, :1]).sigmoid().sum(1).mean()


# The true ending stands first.
LOSSES = {"binary": _binary_loss, "softmax": _softmax_loss, "sigmoid": _sigmoid_loss}


def validate(scorer: AnyScorer, data: ClozeTensors) -> Validation:
    return validation_of(scorer.score(data.table, data.valid), data.valid, data.valid_answers)


def validation_of(logits: Tensor, examples: Examples, answers: Tensor) -> Validation:
    accuracy = float(item_credit(tie_equal_endings(logits, examples.endings), answers).mean())
    loss = log_loss(logits, answers)
    return Validation(accuracy, {"accuracy": accuracy, "loss": loss})
