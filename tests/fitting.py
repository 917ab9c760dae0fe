"""Training with no MLflow store, which takes a fraction of a command's time."""

from pipelines.runs.job import plan_job
from tests.support import CPU


def fit(preset, settings, sources, folder):
    """Return the trainer and its best model."""
    trainer = plan_job(preset, settings, sources).trainer(CPU)
    trainer.preprocess()
    list(trainer.prepare().fit(trainer.config, CPU, folder))
    return trainer, next(trainer.kept_checkpoints(folder))[1]
