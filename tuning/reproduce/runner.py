"""Filling the rows: train what they need, then score each model in a child run of its own."""

import json
import logging
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

from pipelines import tracking
from pipelines.cluster.timer import CHECKPOINT_SECONDS
from pipelines.configuration import settings_of
from pipelines.protocols import TaskConfig
from pipelines.runs.job import Job
from pipelines.runs.publish import score_best
from tuning.reproduce.plan import ReproductionPlan
from tuning.reproduce.scores import TAG, ModelScores, ModelSeed, read_scored
from tuning.trials.data import TrialData
from tuning.trials.driver import Driver
from tuning.trials.trial import Trial, TrialStatus, Values

NETWORK = "network"  # A trial's one value.

log = logging.getLogger(__name__)


class TrainingRound:
    """The `TrialSource` of trainings of one task, which run side by side."""

    checkpoint_seconds = CHECKPOINT_SECONDS

    def __init__(
        self, plan: ReproductionPlan, keys: Sequence[ModelSeed], uris: Mapping[str, str]
    ) -> None:
        self.trials = len(keys)
        self.jobs = {key: plan.job(*key, uris) for key in keys}
        bases = {name: plan.job(name, 0, uris).config for name in {name for name, _ in keys}}
        self.configs = {
            key: replace(bases[key[0]], seed=job.settings["seed"]) for key, job in self.jobs.items()
        }
        self.metric: str = self.configs[keys[0]].selection_metrics[0]

    def config(self, values: Values, repeat: int = 0) -> TaskConfig:
        return self.configs[values[NETWORK], repeat]

    def job(self, config: TaskConfig) -> Job:
        return next(self.jobs[key] for key, known in self.configs.items() if known == config)


class ReproductionRunner:
    """Trains and scores a plan's models in the parent run. Test data stays on this machine."""

    def __init__(
        self, plan: ReproductionPlan, driver: Driver, inputs: Mapping[str, Mapping[str, str]]
    ) -> None:
        self.plan, self.driver, self.client = plan, driver, driver.trial_logger.client
        # The digests of what was read when the run began.
        self.inputs = {plan.job(name).config.data_settings: inputs[name] for name in inputs}
        self.scored = read_scored(self.client, driver.trial_logger.parent)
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
        trials = self._train(keys) if keys else {}
        for name, repeat in missing:
            parts = {part: trials[source, repeat] for part, source in models[name].parts.items()}
            if failed := [t for t in parts.values() if t.outcome != TrialStatus.FINISHED]:
                self.failures[name] = str(failed[0].error)
            else:
                self.scored[name, repeat] = self._score(name, repeat, parts)

    def _train(self, keys: Sequence[ModelSeed]) -> dict[ModelSeed, Trial]:
        """Return a trial that has ended for each key. Those of an earlier driver go on."""
        earlier = {(t.values[NETWORK], t.repeat): t for t in self.driver.trial_logger.read_trials()}
        points = list(self.plan.models)
        trials = {
            (name, repeat): earlier.get((name, repeat))
            or Trial(points.index(name), repeat, {NETWORK: name})
            for name, repeat in keys
        }
        source = TrainingRound(self.plan, keys, self._uris)
        data = TrialData(source, self.driver.workers, source.configs.values())
        self.driver.complete(list(trials.values()), data)
        return trials

    def _score(self, name: str, repeat: int, parts: Mapping[str, Trial]) -> ModelScores:
        job = self.plan.job(name, repeat, self._uris)
        title = f"{name}, seed {job.settings['seed']}"
        log.info("Scoring %s.", title)
        trainer = self.driver.scoring_trainer(job, self.inputs.get(job.config.data_settings))
        trained_in = [str(trial.run_id) for trial in parts.values()]
        tags = {"regime": trainer.regime, "trained_in": " ".join(trained_in)}
        with self._checkpoints(parts) as folder:
            if not parts:  # A baseline, which needs no worker.
                list(trainer.prepare().fit(trainer.config, self.driver.workers.device, folder))
            child = self.driver.trial_logger.create_child_run(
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
                with self.driver.storage.download(str(trial.checkpoint)) as fetched:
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
