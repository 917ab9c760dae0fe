"""Trainings of one task, as trials on the sweep's machinery."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipelines.cluster.pace import CHECKPOINT_SECONDS
from pipelines.job import Job
from pipelines.workers import Workers
from tuning.agenda import Agenda
from tuning.board import Board
from tuning.data import TrialData
from tuning.mirror import Mirror
from tuning.placement import Placement
from tuning.reproduce.plan import Reproduction
from tuning.runner import Runner
from tuning.space import Values
from tuning.storage import Storage
from tuning.trials import Outcome, Trial

NETWORK = "network"  # A trial's one value.

Key = tuple[str, int]  # A model's name, and which of its seeds.


class Round:
    checkpoint_seconds = CHECKPOINT_SECONDS

    def __init__(self, plan: Reproduction, keys: Sequence[Key], uris: Mapping[str, str]) -> None:
        self.plan, self.trials = plan, len(keys)
        self.jobs = {key: plan.job(*key, uris) for key in keys}
        firsts = {name: plan.job(name, 0, uris).config for name in {name for name, _ in keys}}
        self.configs = {
            key: replace(firsts[key[0]], seed=job.settings["seed"])
            for key, job in self.jobs.items()
        }
        self.metric: str = self.configs[keys[0]].selection_metrics[0]

    def config(self, values: Values, repeat: int = 0) -> Any:
        return self.configs[values[NETWORK], repeat]

    def job(self, config: Any) -> Job:
        return next(self.jobs[key] for key, known in self.configs.items() if known == config)

    def run(
        self, mirror: Mirror, storage: Storage, workers: Workers, placement: Placement
    ) -> dict[Key, Trial]:
        """Trials that finished before stay as they are. Failed and damaged ones run again."""
        earlier = {(trial.values[NETWORK], trial.repeat): trial for trial in mirror.read()}
        points = list(self.plan.models)
        trials = {
            (name, repeat): earlier.get((name, repeat))
            or Trial(points.index(name), repeat, {NETWORK: name})
            for name, repeat in self.jobs
        }
        agenda = Agenda(self, trials.values())
        for trial in agenda.trials:
            is_lost = trial.outcome == Outcome.FINISHED and not storage.check_checkpoint(trial)
            if is_lost or trial.outcome == Outcome.FAILED:
                agenda.repeat(trial)
        data = TrialData(self, workers, self.configs.values())
        Runner(agenda, data, mirror, storage, placement.share(self.trials), Board(agenda)).run(None)
        return trials
