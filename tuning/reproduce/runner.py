"""Filling the rows: train what they need, then score each model in a child run of its own."""

import json
import logging
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from pipelines import tracking
from pipelines.configuration import settings_of
from pipelines.runs.publish import score_best
from pipelines.runs.resume import inputs_of, require_unchanged
from pipelines.runs.workers import Workers
from pipelines.runs.workspace import Workspace
from tuning.reproduce.plan import ReproductionPlan
from tuning.reproduce.rounds import ModelSeed, TrainingRound
from tuning.reproduce.scores import TAG, ModelScores, read_scored
from tuning.trials.cluster_options import ClusterOptions
from tuning.trials.mlflow_logger import MlflowTrialLogger
from tuning.trials.storage import CheckpointStorage
from tuning.trials.trial import Trial, TrialStatus

log = logging.getLogger(__name__)


class ReproductionRunner:
    """Trains and scores a plan's models in the parent run. Test data stays on this machine."""

    def __init__(
        self,
        plan: ReproductionPlan,
        trial_logger: MlflowTrialLogger,
        workers: Workers,
        cluster_options: ClusterOptions,
        inputs: Mapping[str, Mapping[str, str]],
    ) -> None:
        self.plan, self.workers, self.cluster_options = plan, workers, cluster_options
        self.trial_logger, self.client = trial_logger, trial_logger.client
        # The digests of what was read when the run began.
        self.inputs = {plan.job(name).config.data_settings: inputs[name] for name in inputs}
        run_id = trial_logger.parent.info.run_id
        uri = plan.storage or str(Workspace(run_id).folder)
        self.storage = CheckpointStorage(uri, f"reproduce-{run_id}")
        self.scored = read_scored(self.client, trial_logger.parent)
        self.failures: dict[str, str] = {}  # Why a model has not got all its scores.

    def run(self) -> None:
        self._train_and_score(self.plan.encoders)
        for name in self.plan.row_models:
            for encoder in self.failures.keys() & self.plan.models[name].encoders:
                self.failures[name] = self.failures[encoder]
        self._train_and_score([name for name in self.plan.row_models if name not in self.failures])

    @property
    def _uris(self) -> dict[str, str]:
        return {name: scores.model_uri for (name, _), scores in self.scored.items()}

    def _train_and_score(self, names: Sequence[str]) -> None:
        plan, models = self.plan, self.plan.models
        missing = [
            (name, repeat)
            for name in names
            for repeat in range(models[name].seeds)
            if (name, repeat) not in self.scored
        ]
        # Seed by seed, so that a change in the machine's load slows no one model alone.
        keys = [
            (training, repeat)
            for repeat in sorted({repeat for _, repeat in missing})
            for training in plan.trainings([name for name, seed in missing if seed == repeat])
        ]
        trials: dict[ModelSeed, Trial] = {}
        if keys:
            where = self.trial_logger, self.storage, self.workers, self.cluster_options
            trials = TrainingRound(plan, keys, self._uris).run(*where)
        for name, repeat in missing:
            parts = {part: trials[source, repeat] for part, source in models[name].parts.items()}
            if failed := [t for t in parts.values() if t.outcome != TrialStatus.FINISHED]:
                self.failures[name] = str(failed[0].error)
            else:
                self.scored[name, repeat] = self._score(name, repeat, parts)

    def _score(self, name: str, repeat: int, parts: Mapping[str, Trial]) -> ModelScores:
        job = self.plan.job(name, repeat, self._uris)
        title = f"{name}, seed {job.settings['seed']}"
        log.info("Scoring %s.", title)
        trainer = job.trainer(self.workers.device)
        if before := self.inputs.get(job.config.data_settings):
            require_unchanged(inputs_of(trainer), before, self.trial_logger.parent.info.run_id)
        self.workers.preprocess(trainer)
        trained_in = [str(trial.run_id) for trial in parts.values()]
        tags = {"regime": trainer.regime, "trained_in": " ".join(trained_in)}
        with self._checkpoints(parts) as folder:
            if not parts:  # A baseline, which needs no worker.
                list(trainer.prepare().fit(trainer.config, self.workers.device, folder))
            child = self.trial_logger.create_child_run(
                f"score {title}", job, {TAG: json.dumps([name, repeat])}
            )
            with tracking.open_run(tags, again=child):
                tracking.log_settings(job.task, settings_of(trainer.config))
                tracking.log_datasets(trainer.summary)
                _, result = score_best(trainer, folder, child)
                tracking.log_result(result)
                metrics = {metric for table in self.plan.tables for metric in table.metrics}
                scored = ModelScores.from_result(result, metrics, *self._training_speed(trained_in))
                scored.log()
        return scored

    @contextmanager
    def _checkpoints(self, parts: Mapping[str, Trial]) -> Iterator[Path]:
        """Gather the parts' checkpoints into a folder, as one training would have left them."""
        with tempfile.TemporaryDirectory() as scratch:
            for part, trial in parts.items():
                with self.storage.download(str(trial.checkpoint)) as fetched:
                    shutil.copytree(fetched / part, Path(scratch, part), dirs_exist_ok=True)
            yield Path(scratch)

    def _training_speed(self, run_ids: Sequence[str]) -> tuple[float | None, str | None]:
        """Return the examples a second of a model that has one training, and its hardware."""
        if len(run_ids) != 1:
            return None, None
        (run_id,) = run_ids
        rates = self.client.get_metric_history(run_id, "train/examples_per_second")
        tags = self.client.get_run(run_id).data.tags
        speed = median(rate.value for rate in rates) if rates else None
        return speed, f"{tags['device']}, threads: {tags['threads']}"
