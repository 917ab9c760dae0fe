"""What the training loop needs to teach a scorer: batches, a loss and a validation score."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from modeling.cloze.examples import PADDING, Examples, TrainingData
from modeling.cloze.negatives import NegativesConfig, WrongEndings
from modeling.cloze.scorer import Scorer
from modeling.seeds import generator
from modeling.training import Validation


class ClozeObjective:
    def __init__(
        self,
        scorer: Scorer,
        data: TrainingData,
        negatives: NegativesConfig,
        batch_size: int,
        seed: int,
    ) -> None:
        self.scorer = scorer
        self.device = scorer.mean.device
        self.data = replace(data, vectors=data.vectors.to(self.device))
        self.batch_size = batch_size
        self.seed = seed
        self.wrong_endings = WrongEndings(self.data, negatives, seed)
        self.offsets = self.wrong_endings.offsets().to(self.device)
        self.labels = (torch.arange(len(self.offsets)) == 0).float().to(self.device)

    def batches(self, epoch: int) -> list[Examples]:
        stories = self.wrong_endings.for_epoch(epoch)
        order = generator(self.seed, "order", epoch).permutation(len(stories))
        return stories[torch.from_numpy(order)].batches(self.batch_size, self.device)

    def loss(self, batch: Examples) -> Tensor:
        vectors = self.data.vectors
        endings = vectors[batch.endings] + self.offsets
        logits = self.scorer(vectors[batch.context], batch.context != PADDING, endings)
        return functional.binary_cross_entropy_with_logits(logits, self.labels.expand_as(logits))

    def validate(self) -> Validation:
        return validate(self.scorer, self.data)


def validate(scorer: Scorer, data: TrainingData) -> Validation:
    logits, answers = scorer.score(data.vectors, data.valid), data.valid_answers
    accuracy = int((logits.argmax(1) == answers).sum()) / len(answers)
    loss = functional.cross_entropy(logits, answers).item()
    return Validation(accuracy, {"accuracy": accuracy, "loss": loss})
