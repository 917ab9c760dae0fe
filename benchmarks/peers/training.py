"""Training beside eole and OpenNMT-py, at the paper's sizes.

    python -m benchmarks.peers.training --data CORPUS [--minutes 15] [--environments .peers]

All have the same token numbers, validation pairs and threads. Each is tried with several
settings, and then all take turns at their best. The peers are installed from PyPI on first use.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.machine import describe, precisions
from benchmarks.next_training import FAST_AND_FULL, fit, new_network
from benchmarks.pairs import Corpus, load_corpus, training_operations
from benchmarks.peers.toolkits import TOOLKITS, Toolkit, Trained, write_corpus
from benchmarks.tables import heading, row
from benchmarks.turns import CPU, Contender, take_turns
from modeling.seq2seq.recipes import FAST

BATCH_SIZES = (64, 32, 128)
TRIAL_PAIRS = 896
RATES = (0.002, 0.006)
PILOT_SHARE = 1 / 15  # Of the peer's time, for each learning rate.
OUR_SHARES = (1 / 20, 1 / 10, 1 / 5, 1 / 2, 1)  # Of the peer's time, until one is enough.

RateOf = Callable[[str, int], float]  # From a precision and a batch size.


class Trial(NamedTuple):
    toolkit: Toolkit
    precision: str
    batch_size: int
    trained: Trained


def usable(candidates: Sequence[str]) -> list[str]:
    return [name for name in candidates if name.partition(",")[0] in precisions(CPU)]


def try_settings(candidates: Sequence[str], rate_of: RateOf) -> dict[tuple[str, int], float]:
    """Measure each precision at the first batch size, and then the fastest at the others."""
    first, *others = BATCH_SIZES
    rates = {(precision, first): rate_of(precision, first) for precision in usable(candidates)}
    fastest, _ = max(rates, key=rates.__getitem__)
    return rates | {(fastest, size): rate_of(fastest, size) for size in others}


def training_speed(
    corpus: Corpus, toolkits: list[Toolkit], seconds: float, rounds: int
) -> list[Trial]:
    """Print the speeds of training, and return the peers' trials, the fastest first."""
    trials: list[Trial] = []
    work = training_operations(new_network(corpus, "full", CPU), corpus.training)

    def peer_rate(toolkit: Toolkit, precision: str, size: int) -> float:
        trained = toolkit.train(precision, size, 0.001, TRIAL_PAIRS // size)
        trials.append(Trial(toolkit, precision, size, trained))
        return trained.tokens_a_second

    def our_rate(precision: str, size: int) -> float:
        return fit(corpus, FAST_AND_FULL, CPU, seconds, precision, size).tokens_a_second

    def with_best_settings(name: str, candidates: Sequence[str], rate_of: RateOf) -> Contender:
        tried = try_settings(candidates, rate_of)
        for setting, rate in tried.items():
            row(name, *setting, f"{rate:,.0f}")
        precision, size = max(tried, key=tried.__getitem__)
        rate_then = partial(rate_of, precision, size)
        return Contender(f"{name}, batches of {size}", precision, rate_then, work)

    heading("Tried once", "Products", "Batch", "Target tokens a second")
    peers = [
        with_best_settings(kit.name, kit.training_precisions, partial(peer_rate, kit))
        for kit in toolkits
    ]
    ours = with_best_settings("thenwhat", precisions(CPU), our_rate)
    heading("Full softmax", "Products", "Target tokens a second", "Ratio", "Share")
    for cells in take_turns(peers, [ours], rounds):
        row(*cells)
    return sorted(trials, key=lambda trial: -trial.trained.tokens_a_second)


def time_to_perplexity(corpus: Corpus, trials: list[Trial], seconds: float) -> None:
    """Train the fastest peer, and then our `fast` recipe for as long as it needs to match it.

    A rate that falls to zero needs its end in advance, so it is trained afresh each time.
    """
    fastest = trials[0].toolkit, trials[0].precision
    # Small batches learn more in the same time, unless they are much slower.
    toolkit, precision, size, trained = min(
        (
            trial
            for trial in trials
            if trial[:2] == fastest
            and trial.trained.tokens_a_second > 0.8 * trials[0].trained.tokens_a_second
        ),
        key=lambda trial: trial.batch_size,
    )
    heading("Trained", "Learning rate", "Seconds", "Validation perplexity")
    pilots = {}
    for rate in RATES:
        steps = round(PILOT_SHARE * seconds * trained.steps_a_second)
        pilots[rate] = pilot = toolkit.train(precision, size, rate, steps)
        row(f"{toolkit.name}, pilot", rate, f"{pilot.seconds:.0f}", f"{pilot.perplexity:.1f}")
    rate = min(pilots, key=lambda rate: pilots[rate].perplexity)
    peer = toolkit.train(precision, size, rate, round(seconds * pilots[rate].steps_a_second))
    name = f"{toolkit.name}, {precision}, batches of {size}"
    row(name, rate, f"{peer.seconds:.0f}", f"{peer.perplexity:.1f}")
    for part in OUR_SHARES:
        ours = fit(corpus, FAST, CPU, part * peer.seconds, precisions(CPU)[-1])
        figures = f"{ours.seconds:.0f}", f"{ours.perplexity:.1f}"
        row(f"thenwhat, `fast`, {part:.0%} of that time", FAST.training.learning_rate, *figures)
        if ours.perplexity <= peer.perplexity:
            break


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data")
    parser.add_argument("--minutes", type=float, default=15, help="of the peer's training, or 0")
    parser.add_argument("--seconds", type=float, default=20, help="for each of our speeds")
    parser.add_argument("--rounds", type=int, default=3, help="of turns at each speed")
    parser.add_argument("--peers", nargs="+", choices=TOOLKITS, default=list(TOOLKITS))
    parser.add_argument("--environments", type=Path, default=Path(".peers"))
    arguments = parser.parse_args(argv)
    corpus = load_corpus(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        folder, environments = Path(scratch), arguments.environments
        toolkits = [TOOLKITS[name](environments, folder, corpus.words) for name in arguments.peers]
        for toolkit in toolkits:
            toolkit.install()
        write_corpus(corpus, folder)
        print(describe(CPU))
        trials = training_speed(corpus, toolkits, arguments.seconds, arguments.rounds)
        if arguments.minutes:
            time_to_perplexity(corpus, trials, 60 * arguments.minutes)


if __name__ == "__main__":
    main()
