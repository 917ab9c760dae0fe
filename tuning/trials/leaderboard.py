"""A sweep on the terminal: a live table or, in a log file, a line for each trial that ends."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from modeling.metrics.intervals import direction
from pipelines.cluster.timer import IntervalTimer
from pipelines.runs.selection import format_cell
from tuning.trials.source import FixedTrials
from tuning.trials.trial import Trial, TrialStatus, label, shown_value

STYLES = {TrialStatus.RUNNING: "bold", TrialStatus.PRUNED: "dim", TrialStatus.FAILED: "red"}
OTHER_LINES = 8  # Of the terminal, for all but the rows.

log = logging.getLogger(__name__)


class Leaderboard:
    def __init__(self, schedule: FixedTrials) -> None:
        self.schedule, self.plan = schedule, schedule.plan
        self.console = Console(stderr=True)
        self.live = Live(
            console=self.console, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self.timer = IntervalTimer(1)

    @contextmanager
    def showing(self) -> Iterator[None]:
        with self.live:
            yield

    def refresh(self) -> None:
        if self.console.is_terminal and self.timer.due():
            self.live.update(self.table(), refresh=True)

    def announce(self, trial: Trial) -> None:
        if trial.error or not self.console.is_terminal:
            said = trial.error or f"{self._score(trial)} on validation"
            log.info("Trial %s (%s) %s: %s", trial.name, label(trial.values), trial.outcome, said)

    def table(self) -> Table:
        trials, total = self.schedule.trials, self.plan.trials
        counts = Counter(trial.outcome for trial in trials)
        tally = ", ".join(f"{counts[one]} {one}" for one in TrialStatus if counts[one])
        table = Table(box=box.SIMPLE, caption=f"Of up to {total} trials: {tally}")
        for name in ("trial", "state", *(trials[0].values if trials else ()), self.plan.metric):
            table.add_column(Text(name.rpartition(".")[2]), no_wrap=True)
        for trial in sorted(trials, key=self._place)[: max(self.console.height - OTHER_LINES, 1)]:
            state = (
                f"{trial.done:.0%}" if trial.outcome == TrialStatus.RUNNING else trial.outcome.value
            )
            cells = trial.name, state, *map(shown_value, trial.values.values()), self._score(trial)
            table.add_row(*map(Text, cells), style=STYLES.get(trial.outcome))
        return table

    def _place(self, trial: Trial) -> tuple[bool, bool, float]:
        """The running ones first, and then the best."""
        score = direction(self.plan.metric) * trial.metrics.get(self.plan.metric, 0)
        return trial.outcome != TrialStatus.RUNNING, not trial.metrics, -score

    def _score(self, trial: Trial) -> str:
        scores = trial.metrics or trial.watched
        name = self.plan.metric if self.plan.metric in scores else next(iter(scores), None)
        if not name:
            return ""
        return format_cell(scores[name]) + ("" if name == self.plan.metric else f" {name}")
