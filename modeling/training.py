"""The one loop that trains every model that learns by gradient."""

import math
import time
from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import torch
from torch import Tensor, nn, optim

from modeling.checkpoints import Checkpoints, Position
from modeling.devices import mixed_precision
from modeling.errors import UserError, require, require_choice
from modeling.seeds import seed_torch

REPORT_EVERY = 20

OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "rmsprop": partial(optim.RMSprop, alpha=0.9),  # The decay of TensorFlow, which the report used.
    "adam": optim.Adam,
    "adadelta": optim.Adadelta,
    "sgd": optim.SGD,
}

Batch = TypeVar("Batch", bound=Sized)


@dataclass(frozen=True)
class TrainingConfig:
    optimizer: str = "rmsprop"
    learning_rate: float = 0.001
    clip_norm: float = 10.0
    batch_size: int = 100
    epochs: int = 10
    validate_every: int = 280  # The report's 2,000 steps of 100 pairs, in steps of 100 stories.
    keep_checkpoints: int = 3
    patience: int | None = None

    def __post_init__(self) -> None:
        require_choice("training.optimizer", self.optimizer, OPTIMIZERS)
        for key, value in vars(self).items():
            if isinstance(value, int | float):
                require(0 < value < math.inf, f"training.{key} must be above 0, not {value}")


@dataclass(frozen=True)
class Validation:
    score: float  # Higher is better.
    metrics: dict[str, float]


@dataclass(frozen=True)
class Progress:
    step: int
    total_steps: int
    examples: int
    metrics: dict[str, float]
    validation: Validation | None = None


class Objective(Protocol[Batch]):
    """What a task gives the loop."""

    def batches(self, epoch: int) -> Sequence[Batch]:
        """The same whenever asked, and already on the device. A batch's length is its examples."""

    def loss(self, batch: Batch) -> Tensor: ...

    def validate(self) -> Validation: ...


class DivergedError(UserError):
    def __init__(self, step: int) -> None:
        super().__init__(
            f"the loss or its gradient stopped being finite by step {step}; "
            "lower training.learning_rate, and check that the encoder gives finite vectors"
        )


def train(
    network: nn.Module,
    objective: Objective[Batch],
    config: TrainingConfig,
    seed: int,
    checkpoints: Checkpoints,
) -> Iterator[Progress]:
    """Train from the latest checkpoint, if there is one, and leave the best weights in place."""
    optimizer = make_optimizer(network, config)
    position = checkpoints.restore(network, optimizer)
    batches: Sequence[Batch] = ()
    window = _Window()
    while not _finished(position, config):
        if not batches or position.batch == 0:
            batches = objective.batches(position.epoch)
        batch = batches[position.batch]
        seed_torch(seed, "dropout", position.step)
        window.add(*take_step(network, objective, batch, optimizer, config.clip_norm), len(batch))

        position.step += 1
        position.examples += len(batch)
        position.batch = (position.batch + 1) % len(batches)
        position.epoch += position.batch == 0
        validating = position.step % config.validate_every == 0 or position.batch == 0
        if not validating and position.step % REPORT_EVERY:
            continue

        metrics = window.close(position.step)
        metrics["epoch"] = position.epoch + position.batch / len(batches)
        validation = None
        if validating:
            network.eval()
            validation = objective.validate()
            if not all(map(math.isfinite, validation.metrics.values())):
                raise DivergedError(position.step)
            _rank(position, validation.score, config.keep_checkpoints)
            checkpoints.save(position, network, optimizer)
        total_steps = config.epochs * len(batches)
        yield Progress(position.step, total_steps, position.examples, metrics, validation)
        window = _Window()
    network.load_state_dict(checkpoints.weights(position.best[0][1]))
    network.eval()


def make_optimizer(network: nn.Module, config: TrainingConfig) -> optim.Optimizer:
    return OPTIMIZERS[config.optimizer](network.parameters(), lr=config.learning_rate)


def take_step(
    network: nn.Module,
    objective: Objective[Batch],
    batch: Batch,
    optimizer: optim.Optimizer,
    clip_norm: float,
) -> tuple[Tensor, Tensor]:
    """One update. The loss and the gradient's norm stay on the device, so nothing waits for it."""
    network.train()
    optimizer.zero_grad()
    with mixed_precision(next(network.parameters()).device):
        loss = objective.loss(batch)
    loss.backward()
    norm = nn.utils.clip_grad_norm_(network.parameters(), clip_norm)
    optimizer.step()
    return loss.detach(), norm


def _finished(position: Position, config: TrainingConfig) -> bool:
    out_of_patience = position.validations_since_best >= (config.patience or math.inf)
    return position.epoch >= config.epochs or out_of_patience


def _rank(position: Position, score: float, keep: int) -> None:
    """Of equal scores the earlier wins."""
    ranked = sorted([*position.best, (score, position.step)], key=lambda entry: -entry[0])
    position.best = ranked[:keep]
    improved = ranked[0][1] == position.step
    position.validations_since_best = 0 if improved else position.validations_since_best + 1


class _Window:
    """The steps since the last report. Closing it is the loop's one read from the device."""

    def __init__(self) -> None:
        self.values: list[Tensor] = []
        self.examples = 0
        self.started = time.perf_counter()

    def add(self, loss: Tensor, norm: Tensor, examples: int) -> None:
        self.values.append(torch.stack([loss.float(), norm.float()]))
        self.examples += examples

    def close(self, step: int) -> dict[str, float]:
        loss, norm = torch.stack(self.values).mean(0).tolist()
        if not math.isfinite(loss + norm):
            raise DivergedError(step)
        rate = self.examples / (time.perf_counter() - self.started)
        return {"loss": loss, "gradient_norm": norm, "examples_per_second": rate}
