"""Training and decoding beside eole and OpenNMT-py, at the paper's sizes.

    python -m benchmarks.peers.comparison --data CORPUS [--minutes 15] [--environments .peers]

All have the same token numbers, validation pairs and threads, and run in turn. Each is tried with
several settings, and is judged by its best. The peers are installed from PyPI on first use.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.machine import describe, precisions, share
from benchmarks.next_decoding import BEAMS, decoding_operations, sentences_a_second
from benchmarks.next_training import FAST_AND_FULL, fit, new_network
from benchmarks.pairs import Corpus, load_corpus, training_operations
from benchmarks.peers.toolkits import TOOLKITS, Toolkit, Trained, write_corpus
from benchmarks.tables import heading, row
from modeling.seq2seq.network import EncoderDecoder
from modeling.seq2seq.recipes import FAST

CPU = torch.device("cpu")
BATCH_SIZES = (64, 32, 128)
TRIAL_PAIRS = 896
RATES = (0.002, 0.006)
PILOT_SHARE = 1 / 15  # Of the peer's time, for each learning rate.
OUR_SHARES = (1 / 20, 1 / 10, 1 / 5, 1 / 2, 1)  # Of the peer's time, until one is enough.
DECODING_ROWS = (64, 256)


class Trial(NamedTuple):
    toolkit: Toolkit
    precision: str
    batch_size: int
    trained: Trained


def usable(wanted: Sequence[str]) -> list[str]:
    return [one for one in wanted if "bfloat16" not in one or "bfloat16" in precisions(CPU)]


def try_settings(
    wanted: Sequence[str], rate_of: Callable[[str, int], float]
) -> dict[tuple[str, int], float]:
    """Each precision at the first batch size, and then the fastest at the others."""
    first, *others = BATCH_SIZES
    rates = {(precision, first): rate_of(precision, first) for precision in usable(wanted)}
    fastest, _ = max(rates, key=rates.__getitem__)
    return rates | {(fastest, size): rate_of(fastest, size) for size in others}


def training_speed(corpus: Corpus, toolkits: list[Toolkit], seconds: float) -> list[Trial]:
    """The peers' trials, the fastest first."""
    trials: list[Trial] = []
    shares = {}
    work = training_operations(new_network(corpus, "full", CPU), corpus.training)

    def noted(name: str, precision: str, size: int, rate: float) -> float:
        shares[name, precision, size] = share(rate * work, CPU, precision.partition(",")[0])
        return rate

    def peer_rate(toolkit: Toolkit, precision: str, size: int) -> float:
        trained = toolkit.train(precision, size, 0.001, TRIAL_PAIRS // size)
        trials.append(Trial(toolkit, precision, size, trained))
        return noted(toolkit.name, precision, size, trained.tokens_a_second)

    def our_rate(precision: str, size: int) -> float:
        fitted = fit(corpus, FAST_AND_FULL, CPU, seconds, precision, size)
        return noted("thenwhat", precision, size, fitted.tokens_a_second)

    rates = {
        one.name: try_settings(one.training_precisions, partial(peer_rate, one)) for one in toolkits
    }
    rates["thenwhat"] = try_settings(precisions(CPU), our_rate)
    trials.sort(key=lambda trial: -trial.trained.tokens_a_second)
    best = trials[0].trained.tokens_a_second
    heading("Full softmax", "Products", "Batch", "Target tokens a second", "Ratio", "Share")
    for name, tried in rates.items():
        for (precision, size), rate in tried.items():
            reached = shares[name, precision, size]
            row(name, precision, size, f"{rate:,.0f}", f"{rate / best:.2f}", reached)
    return trials


def time_to_perplexity(corpus: Corpus, trials: list[Trial], seconds: float) -> EncoderDecoder:
    """Ours has the `fast` recipe: the adaptive softmax, and a start as the unigram model.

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
    return ours.network


def decoding_speed(
    corpus: Corpus, trials: list[Trial], adaptive: EncoderDecoder, sentences: int
) -> None:
    models = {trial.toolkit: trial.trained.model for trial in trials}
    networks = {"full": new_network(corpus, "full", CPU), "adaptive": adaptive}
    heading("Beam", "Decoder", "Products", "Sentences a second", "Ratio", "Share")
    for beam in BEAMS:
        sources = corpus.training.source[: sentences // beam]
        rows = []
        for toolkit, model in models.items():
            for precision in usable(toolkit.decoding_precisions):
                rate = max(
                    toolkit.sentences_a_second(model, sources, beam, precision, size // beam)
                    for size in DECODING_ROWS
                )
                work = rate * decoding_operations(networks["full"], sources, beam)
                reached = "" if precision == "int8" else share(work, CPU, precision)
                rows.append((toolkit.name, precision, rate, reached))
        best = max(rate for _, _, rate, _ in rows)
        for (output, network), precision in product(networks.items(), precisions(CPU)):
            rate = sentences_a_second(network, sources, beam, precision)
            reached = share(rate * decoding_operations(network, sources, beam), CPU, precision)
            rows.append((f"thenwhat, {output} softmax", precision, rate, reached))
        for name, precision, rate, reached in rows:
            row(beam, name, precision, f"{rate:,.1f}", f"{rate / best:.2f}", reached)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data")
    parser.add_argument("--minutes", type=float, default=15, help="of the peer's training")
    parser.add_argument("--seconds", type=float, default=20, help="for each of our speeds")
    parser.add_argument("--sentences", type=int, default=512, help="to decode greedily")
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
        trials = training_speed(corpus, toolkits, arguments.seconds)
        adaptive = time_to_perplexity(corpus, trials, 60 * arguments.minutes)
        decoding_speed(corpus, trials, adaptive, arguments.sentences)


if __name__ == "__main__":
    main()
