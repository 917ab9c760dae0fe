"""A sweep on the terminal: a live table or, in a log file, a line for each trial that ends."""

import logging

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from modeling.metrics.intervals import direction
from pipelines.cluster.timer import IntervalTimer
from pipelines.runs.selection import format_cell
from tuning.trials.source import FixedTrials
from tuning.trials.trial import Trial, TrialStatus, format_outcomes, format_value, format_values

STYLES = {TrialStatus.RUNNING: "bold", TrialStatus.PRUNED: "dim", TrialStatus.FAILED: "red"}
OTHER_LINES = 8  # Terminal lines kept for all but the rows.

log = logging.getLogger(__name__)


class Leaderboard:
    def __init__(self, scheduler: FixedTrials) -> None:
        self.scheduler, self.plan = scheduler, scheduler.plan
        self.console = Console(stderr=True)
        self.live = Live(
            console=self.console, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self.timer = IntervalTimer(1)

    def refresh(self) -> None:
        if self.console.is_terminal and self.timer.due():
            self.live.update(self.table(), refresh=True)

    def log_trial_end(self, trial: Trial) -> None:
        if trial.error or not self.console.is_terminal:
            text = trial.error or f"{self._score(trial)} on validation"
            values = format_values(trial.values)
            log.info("Trial %s (%s) %s: %s", trial.name, values, trial.outcome, text)

    def table(self) -> Table:
        trials, total = self.scheduler.trials, self.plan.trials
        tally = format_outcomes([trial.outcome for trial in trials])
        table = Table(box=box.SIMPLE, caption=f"Of up to {total} trials: {tally}")
        for name in ("trial", "state", *(trials[0].values if trials else ()), self.plan.metric):
            table.add_column(Text(name.rpartition(".")[2]), no_wrap=True)
        height = max(self.console.height - OTHER_LINES, 1)
        for trial in sorted(trials, key=self._sort_key)[:height]:
            is_running = trial.outcome == TrialStatus.RUNNING
            state = f"{trial.done:.0%}" if is_running else trial.outcome.value
            cells = trial.name, state, *map(format_value, trial.values.values()), self._score(trial)
            table.add_row(*map(Text, cells), style=STYLES.get(trial.outcome))
        return table

    def _sort_key(self, trial: Trial) -> tuple[bool, bool, float]:
        """Put the running trials first, and then the best."""
        score = direction(self.plan.metric) * trial.metrics.get(self.plan.metric, 0)
        return trial.outcome != TrialStatus.RUNNING, not trial.metrics, -score

    def _score(self, trial: Trial) -> str:
        scores = trial.metrics or trial.last_validation
        name = self.plan.metric if self.plan.metric in scores else next(iter(scores), None)
        if not name:
            return ""
        return format_cell(scores[name]) + ("" if name == self.plan.metric else f" {name}")
