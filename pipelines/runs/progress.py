"""A training's progress, on the terminal and in the active run."""

import logging
from collections.abc import Iterable
from itertools import chain, groupby

from tqdm import tqdm

from modeling.training.loop import Progress
from pipelines import tracking
from pipelines.runs.journal import MetricJournal

BAR = "{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]"

log = logging.getLogger(__name__)


def track_progress(progresses: Iterable[Progress], journal: MetricJournal) -> None:
    """Run a training to its end. The run gets the curves of earlier attempts too."""
    with tracking.uploading_curves() as uploader:
        remaining = iter(progresses)
        first = next(remaining, None)
        for entry in journal.rewind(first):
            uploader.add(entry.points, entry.step, entry.timestamp)
        if first:
            _show(chain([first], remaining), journal)


def _show(progresses: Iterable[Progress], journal: MetricJournal) -> None:
    for network, reports in groupby(progresses, lambda progress: progress.network):
        label = f"Training the {network} network" if network else "Training"
        with tqdm(desc=label, total=1, bar_format=BAR, smoothing=0) as bar:
            for progress in reports:
                journal.append(progress)
                tracking.log_progress(progress)
                if not bar.n:  # The clock starts here, and a resumed run is part of the way.
                    bar.n = bar.last_print_n = bar.initial = progress.done
                if progress.step:
                    loss = f"{progress.metrics['loss']:.4f}"
                    bar.set_postfix(step=str(progress.step), loss=loss, refresh=False)
                bar.update(progress.done - bar.n)
                if progress.validation:
                    scores = progress.validation.metrics.items()
                    log.info(
                        "Epoch %.1f, step %d: valid %s",
                        progress.metrics["epoch"],
                        progress.step,
                        ", ".join(f"{name} {value:.4f}" for name, value in scores),
                    )
