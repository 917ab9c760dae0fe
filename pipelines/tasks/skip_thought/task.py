"""The skip-thought task's entry in the registry of tasks."""

from pipelines.task import Task
from pipelines.tasks.skip_thought.config import SkipThoughtConfig
from pipelines.tasks.skip_thought.predictor import SkipThoughtPredictor
from pipelines.tasks.skip_thought.report import skip_thought_sections
from pipelines.tasks.skip_thought.trainer import SkipThoughtTrainer

TASK = Task(
    SkipThoughtConfig,
    SkipThoughtTrainer,
    SkipThoughtPredictor.load,
    skip_thought_sections,
    adjustable=("scoring", "corpus.documents", "columns"),
)
