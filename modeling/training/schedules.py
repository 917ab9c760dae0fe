"""The learning rate over a run, as a factor of the configured one."""

from collections.abc import Callable

from modeling.training.checkpoints import TrainState

WARM_UP = 0.02
PLATEAU_STEPS = 100
PLATEAU_MEMORY = 10
PLATEAU_FACTOR = 0.99


def _linear(state: TrainState, done: float) -> float:
    return max(0.0, min(done / WARM_UP, (1 - done) / (1 - WARM_UP)))


# Each takes the train state and the fraction of the budget that is spent.
SCHEDULES: dict[str, Callable[[TrainState, float], float]] = {
    "constant": lambda state, done: 1.0,
    "linear": _linear,
    "plateau": lambda state, done: PLATEAU_FACTOR**state.plateaus,
}


def count_plateaus(state: TrainState, summed_loss: float) -> None:
    """Count the groups of steps whose loss exceeds the highest of the ten groups before.

    `summed_loss` is that of the steps since the last call, which must not straddle two groups.
    """
    state.group_losses[-1] += summed_loss
    if state.step % PLATEAU_STEPS == 0:
        *before, latest = state.group_losses
        state.plateaus += len(before) == PLATEAU_MEMORY and latest > max(before)
        state.group_losses = [*state.group_losses[-PLATEAU_MEMORY:], 0.0]
