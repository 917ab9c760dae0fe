"""The tasks, by the name that presets and model folders give."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import torch

from modeling.errors import require_choice
from pipelines.cloze.config import ClozeConfig
from pipelines.cloze.diagnostics import diagnose
from pipelines.cloze.predictor import ClozePredictor
from pipelines.cloze.trainer import ClozeTrainer
from pipelines.next.config import RECIPES, NextConfig
from pipelines.next.predictor import NextPredictor
from pipelines.next.trainer import NextTrainer
from pipelines.protocols import Predictor
from pipelines.results import Result
from pipelines.skip_thought.config import SkipThoughtConfig
from pipelines.skip_thought.predictor import SkipThoughtPredictor
from pipelines.skip_thought.trainer import SkipThoughtTrainer
from pipelines.trainer import Trainer


class Ready(NamedTuple):
    """How a task uses a preset with no training."""

    config: Callable[[Any, Collection[str]], Any]  # Returns None for one that needs training.
    load: Callable[[Any, float, torch.device, bool], Predictor]
    settings: tuple[str, ...]  # The sections and keys that it takes, besides the adjustable ones.
    unused: Callable[[Any], list[str]] = lambda _: []


@dataclass(frozen=True)
class Task:
    config: type[Any]
    trainer: type[Trainer]
    predictor: type[Predictor]
    recipes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # The default first.
    adjustable: tuple[str, ...] = ()  # The sections and keys that may change after training.
    diagnose: Callable[[Any, Result], None] = lambda *_: None  # Adds scores that a report needs.
    ready: Ready | None = None


TASKS = {
    "cloze": Task(
        ClozeConfig,
        ClozeTrainer,
        ClozePredictor,
        adjustable=("encoder.int8", "training.precision"),
        diagnose=diagnose,
        ready=Ready(
            ClozeConfig.without_training,
            ClozePredictor.ready,
            ("backbone.name", "backbone.layers", "encoder", "likelihood"),
            attrgetter("unused_settings"),
        ),
    ),
    "next": Task(
        NextConfig,
        NextTrainer,
        NextPredictor,
        RECIPES,
        ("decoding", "scoring", "parser", "corpus.documents"),
        ready=Ready(
            NextConfig.without_training,
            NextPredictor.ready,
            ("backbone.name", "backbone.layers", "system.context", "corpus", "split"),
        ),
    ),
    "skip-thought": Task(
        SkipThoughtConfig,
        SkipThoughtTrainer,
        SkipThoughtPredictor,
        adjustable=("scoring", "corpus.documents"),
    ),
}


def find_task(name: str) -> Task:
    require_choice("the task", name, TASKS)
    return TASKS[name]
