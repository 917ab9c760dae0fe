"""Two recipes for training an encoder-decoder: a fast one, and the paper's."""

from dataclasses import dataclass

from modeling.training.loop import TrainingConfig


@dataclass(frozen=True)
class Recipe:
    output: str
    by_length: bool
    no_repeat: int
    training: TrainingConfig


FAST = Recipe(
    output="adaptive",
    by_length=True,
    no_repeat=3,  # After so short a training, plain greedy decoding often loops.
    training=TrainingConfig(
        optimizer="adam",
        learning_rate=0.006,
        schedule="linear",
        clip_norm=1.0,
        batch_size=64,
        epochs=10,
        steps=3000,
        validate_every=1000,
        precision="mixed",
    ),
)

PAPER = Recipe(
    output="full",
    by_length=False,
    no_repeat=0,
    training=TrainingConfig(
        optimizer="sgd",
        learning_rate=0.1,
        momentum=0.95,
        schedule="plateau",
        clip_norm=5.0,  # The paper names no limit.
        batch_size=10,
        epochs=None,
        steps=300_000,
        validate_every=10_000,
    ),
)
