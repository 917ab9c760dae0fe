"""The cloze task's entry in the registry of tasks."""

from pipelines.task import Task
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.diagnostics import diagnose
from pipelines.tasks.cloze.predictor import ClozePredictor
from pipelines.tasks.cloze.report import cloze_sections
from pipelines.tasks.cloze.trainer import ClozeTrainer

TASK = Task(
    ClozeConfig,
    ClozeTrainer,
    ClozePredictor.load,
    cloze_sections,
    adjustable=(
        *("encoder.int8", "backbone.int8", "training.precision", "corpus.language", "columns"),
        "stories.every_step",
    ),
    diagnose=diagnose,
    load_ready=ClozePredictor.load_ready,
    ready_settings=("backbone.name", "backbone.layers", "encoder", "likelihood"),
)
