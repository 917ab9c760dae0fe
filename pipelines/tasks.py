"""The tasks, by the name that presets and model folders give."""

from dataclasses import dataclass
from typing import Any

from modeling.errors import require_choice
from pipelines.cloze.config import ClozeConfig
from pipelines.cloze.predictor import ClozePredictor
from pipelines.cloze.trainer import ClozeTrainer
from pipelines.protocols import Predictor, Trainer


@dataclass(frozen=True)
class Task:
    config: type[Any]
    trainer: type[Trainer]
    predictor: type[Predictor]
    registered_name: str


TASKS = {"cloze": Task(ClozeConfig, ClozeTrainer, ClozePredictor, "story-cloze")}


def find_task(name: str) -> Task:
    require_choice("the task", name, TASKS)
    return TASKS[name]
